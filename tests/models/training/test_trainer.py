import pytest
import torch

from mr2ct.core.errors import UsageError
from mr2ct_models.training.batches import Batches
from mr2ct_models.training.dataset import find_split
from mr2ct_models.training.recipe_files import read_recipe, recipe_names
from mr2ct_models.training.trainer import Trainer
from mr2ct_models.training.weights import build_generator, load_weights
from tests.models.training.tiny import CPU, tiny

METHODS = ["dense-cycle-gan", "unet-mi", "brain-t1", "abdomen-t1"]


def run_through(recipe, device):
    trainer, batches = Trainer(recipe, device), Batches(recipe, find_split(recipe).training, device)
    return trainer, [trainer.step(batches) for _ in range(recipe.steps)]


@pytest.mark.parametrize("name", sorted(set(recipe_names()) - {"new-site"}))
def test_every_shipped_recipe_trains_all_of_its_networks(name, cohort):
    recipe = tiny(name, cohort, 5)
    before = Trainer(recipe, CPU).nets
    trainer, steps = run_through(recipe, CPU)
    assert all(value.isfinite() for terms in steps for value in terms.values())
    for key, net in trainer.nets.items():
        assert not torch.equal(next(net.parameters()), next(before[key].parameters())), key


@pytest.mark.parametrize("name", METHODS)
def test_a_step_never_brings_a_value_to_the_host(name, cohort):
    """The meta device holds no values, so anything that would stall a GPU, or that was left on the CPU, raises."""
    _, steps = run_through(tiny(name, cohort, 5), torch.device("meta"))
    assert all(value.is_meta for value in steps[-1].values())


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("name", METHODS[:2])
def test_mixed_precision_gives_nearly_the_same_loss(name, precision, cohort):
    full, mixed = (run_through(tiny(name, cohort, 2, f"precision={each}"), CPU)[1] for each in ("fp32", precision))
    assert 0 < abs(mixed[1]["ct distance"] / full[1]["ct distance"] - 1) < 0.05


def test_fine_tuning_starts_from_the_shipped_weights():
    recipe = read_recipe("limb-fine-tune")
    shipped = load_weights(build_generator(recipe.generator), "limb-t1")
    assert all(map(torch.equal, Trainer(recipe, CPU).nets["to_ct"].parameters(), shipped.parameters()))
    with pytest.raises(UsageError, match="another kind or width"):
        Trainer(recipe.using(None, "brain-t1"), CPU)
    with pytest.raises(UsageError, match="no weights"):
        Trainer(recipe.using(None, "limb-t2"), CPU)
