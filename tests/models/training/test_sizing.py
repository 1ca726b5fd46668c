import pytest
import SimpleITK as sitk

import mr2ct_models
from mr2ct.core.errors import UsageError
from mr2ct.imaging.grid import Grid
from mr2ct_models.training import sizing
from mr2ct_models.training.recipe_files import read_recipe
from mr2ct_service.cli import main
from tests.models.cohorts import limb

STATED = ["model.site=pelvis", "model.sequence=T1", "model.qa.profile=trunk"]


def sized(folder, *changes):
    recipe = read_recipe("new-site", [*STATED, *changes], data=folder)
    (stage,) = recipe.stages.values()
    model = recipe.model
    return (
        model.preprocessing.spacing_mm,
        len(model.network.views),
        len(recipe.generator.widths),
        stage.patch,
        stage.steps,
    )


def test_the_recipe_follows_the_data_unless_told_otherwise(data, monkeypatch):
    assert sized(data / "brain-planes") == ((1, 1, 1), 3, 6, (160, 160), 50_400)
    assert sized(data / "limb-pairs") == ((1.5, 1.5, 3.27), 1, 5, (80, 80), 13_600)
    told = sized(data / "limb-pairs", "model.preprocessing.spacing_mm=[3,3,3]", "training.steps=7")
    assert told == ((3, 3, 3), 3, 4, (40, 40), 7)
    monkeypatch.setattr(sizing, "MEMORY_BYTES", 2**26)
    assert 2 < sized(data / "limb-pairs")[0][0] < 3.27


def test_it_says_what_it_cannot_know(cohort):
    with pytest.raises(UsageError, match=r"State model\.site and model\.sequence"):
        read_recipe("new-site", data=cohort)
    with pytest.raises(UsageError, match="--data"):
        read_recipe("new-site", STATED)


@pytest.mark.parametrize(
    ("given", "folders", "suffix"),
    [
        ("Task1/pelvis", ["pelvis/1PA001", "pelvis/1PA004", "pelvis/1PC011", "pelvis/overview"], ".nii.gz"),
        ("Task1", ["AB/1ABA005", "AB/1ABB002", "AB/1ABC001", "AB/overviews"], ".mha"),
    ],
    ids=["2023", "2025"],
)
def test_a_synthrad_folder_goes_through_unchanged(given, folders, suffix, tmp_path):
    """Made-up cases, in each challenge's layout and with its dilated mask."""
    *cases, overview = (tmp_path / "Task1" / name for name in folders)
    for seed, folder in enumerate(cases):
        folder.mkdir(parents=True)
        mr, ct, mask = limb(seed)
        images = {"mr": mr, "ct": sitk.Cast(ct, sitk.sitkInt16), "mask": sitk.BinaryDilate(mask, [2, 2, 0])}
        for name, image in images.items():
            sitk.WriteImage(image, folder / f"{name}{suffix}", useCompression=True)
    overview.mkdir()
    (overview / f"{cases[0].name}.png").touch()
    (overview / "parameters.xlsx").touch()

    pairs, run, bundle = (str(tmp_path / name) for name in ("pairs", "run", "ours"))
    assert main(["prepare", str(tmp_path / given), pairs, "--registration", "none"]) == 0
    stated = [f"--set={line}" for line in STATED]
    assert main(["train", "new-site", "--data", pairs, "--output", run, "--steps", "3", *stated]) == 0
    assert main(["export", run, bundle]) == 0
    manifest = mr2ct_models.load(bundle).manifest
    assert manifest.preprocessing.spacing_mm == Grid.of(mr).spacing
    assert (manifest.accuracy.patients, manifest.qa.profile) == (1, "trunk")
