import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mr2ct_models
from mr2ct.core.errors import UsageError
from mr2ct_models.training.recipe_files import read_recipe


def test_a_recipe_extends_another_and_its_paths_count_from_itself(tmp_path):
    text = 'extends = "dense-cycle-gan"\r\ndata.folder = "pairs"\r\n[training]\r\nloss.cycle = 0.7\r\n'
    (tmp_path / "mine.toml").write_bytes(text.encode("utf-8-sig"))
    recipe = read_recipe(tmp_path / "mine.toml", ["training.batch=3", "model.site=pelvis"])
    stage = recipe.stages["main"]
    assert (stage.loss.cycle, stage.loss.p, stage.batch, stage.steps) == (0.7, 1.5, 3, 150_000)
    assert (recipe.data.folder, recipe.model.site) == (tmp_path / "pairs", "pelvis")


def test_a_change_on_the_command_line_reaches_every_stage():
    recipe = read_recipe("limb-t1", ["training.learning_rate=0.5", "stages.cycle.batch=2"])
    assert [(stage.learning_rate, stage.batch) for stage in recipe.stages.values()] == [(0.5, 24), (0.5, 2)]


@settings(max_examples=25)
@given(st.integers(3, 10**6))
def test_steps_are_shared_out_exactly(steps):
    recipe = read_recipe("brain-t1", steps=steps)
    assert recipe.steps == steps and all(stage.steps > stage.warmup_steps for stage in recipe.stages.values())


@pytest.mark.parametrize("name", mr2ct_models.names())
def test_a_shipped_models_recipe_preprocesses_as_the_model_does(name):
    assert read_recipe(name).model.preprocessing == mr2ct_models.load(name).manifest.preprocessing


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("training.bacth = 4", "training.bacth"),
        ("training.learning_rate = 0,001", "line 2"),
        ("training.learning_rate = nan", "finite"),
        ("training.patch = [5, 30, 30]", "multiples of 4"),
        ("training.loss.cycle = 1", "both_directions"),
        ("training.loss.distance = 0", "HU scale"),
        ("training.back_translated_batch = 2", "earlier stage"),
        ("model.site = 'pelvis and femoral heads'", "add model.qa.profile"),
        ("model.preprocessing.normalisation = { kind = 'z-score' }", "takes no percentile"),
        ("model.channels = [{ name = 'a' }, { name = 'b' }]\ntraining.both_directions = true", "plain pairs"),
        ("training = 4", "must be a table"),
        ("data.pairing = 'unpaired'", "batch = 0"),
        ("model.accuracy = { data = 'x', patients = 9, mae_hu = 1 }", "cannot be stated"),
    ],
)
def test_a_mistake_is_named(text, message, tmp_path):
    (tmp_path / "mine.toml").write_text(f'extends = "fcn"\n{text}\n')
    with pytest.raises(UsageError, match=message):
        read_recipe(tmp_path / "mine.toml")


@pytest.mark.parametrize(
    ("changes", "profile"),
    [
        ([], "head"),
        (["model.site=Pelvis"], "trunk"),
        (["model.qa.profile=trunk", "model.site=pelvis and femoral heads"], "trunk"),
    ],
)
def test_a_profile_is_not_inherited_by_another_site(changes, profile):
    assert read_recipe("unet-mae", changes).model.qa.profile == profile


def test_an_unknown_or_circular_recipe_is_refused(tmp_path):
    with pytest.raises(UsageError, match="unet-mi"):
        read_recipe("unet")
    (tmp_path / "mine.toml").write_text('extends = "mine.toml"')
    with pytest.raises(UsageError, match="not itself"):
        read_recipe(tmp_path / "mine.toml")
