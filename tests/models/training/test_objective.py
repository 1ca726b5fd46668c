import pytest
import torch
from torch import nn

from mr2ct_models.training.batches import PatchBatch, Patches
from mr2ct_models.training.objective import generator_terms
from mr2ct_models.training.recipe import Loss, Stage


class Times(nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def forward(self, image):
        return image * self.factor


def flat(*levels):
    image = torch.tensor(levels).view(-1, 1, 1, 1).expand(-1, 1, 2, 2)
    return Patches(image, torch.ones_like(image))


NETS = nn.ModuleDict(
    {"to_ct": Times(2), "to_mr": Times(3), "discriminator_ct": Times(0.1), "discriminator_mr": Times(0.5)}
)


def terms_of(batch, both_directions=True, **weights):
    stage = Stage(
        steps=1, batch=1, patch=(2, 2), learning_rate=1, both_directions=both_directions, loss=Loss(**weights)
    )
    terms, shown = generator_terms(NETS, batch, stage)
    terms |= {name: each.discriminator_loss() for name, each in shown.items()}
    return {name: float(value) for name, value in terms.items()}


def test_the_compound_loss_by_hand():
    """An MR of 1 makes a CT of 2, which cycles to 9. A CT of 0 makes an MR of 3, which cycles to 6."""
    terms = terms_of(PatchBatch(flat(1.0), flat(0.0), pairs=1), p=1.5, cycle=0.2, adversarial=0.01)
    assert terms == pytest.approx(
        {
            "ct distance": 2**1.5,
            "mr distance": 2**1.5,
            "cycle through ct": 0.2 * 8**1.5,
            "cycle through mr": 0.2 * 6**1.5,
            "ct adversarial": 0.01 * 0.8,
            "mr adversarial": 0.01 * 0.5,
            "ct discriminator": (1 + 0.2) / 2,
            "mr discriminator": (0.5 + 1.5) / 2,
        }
    )


def test_unpaired_patches_are_never_compared_with_each_other():
    assert terms_of(PatchBatch(flat(1.0, 7.0), flat(0.0, -1.0), pairs=1))["ct distance"] == pytest.approx(2)
    assert set(terms_of(PatchBatch(flat(1.0), flat(0.0), pairs=0), cycle=1)) == {"cycle through ct", "cycle through mr"}


def test_bone_can_weigh_more():
    terms = terms_of(PatchBatch(flat(0.0, 0.0), flat(0.1, 1.0), pairs=2), both_directions=False, bone=3)
    assert terms == pytest.approx({"ct distance": (0.1 + 3 * 1.0) / 4})
