import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mr2ct_models.training.augmentation import vary_intensity
from mr2ct_models.training.patches import PatchSource
from mr2ct_models.training.recipe import Augmentation
from mr2ct_models.training.volumes import Volume
from tests.models.training.tiny import CPU


def coordinates(shape, axes=(0,), label=1.0):
    """The channels are a label, a weight of 1, and each voxel's own z, y and x."""
    return Volume("p", np.stack([np.full(shape, label), np.ones(shape), *np.indices(shape)]).astype(np.float16), axes)


@settings(max_examples=30)
@given(st.tuples(*[st.integers(1, 24)] * 3), st.integers(0, 2), st.integers(0, 99))
def test_an_unwarped_patch_is_a_block_of_one_volume(shape, axis, seed):
    torch.manual_seed(seed)
    source = PatchSource([coordinates((9, 9, 9), (axis,), 1), coordinates(shape, (axis,), 2)], CPU)
    order = [axis, *(other for other in range(3) if other != axis)]
    for label, weight, *position in source.draw(6, (3, 8, 12), Augmentation()).numpy():
        inside = weight == 1
        assert inside.any() and len(np.unique(label[inside])) == 1 and not label[~inside].any()
        for step, source_axis in zip(np.indices(weight.shape), order, strict=True):
            assert len(np.unique((position[source_axis] - step)[inside])) == 1


def test_a_warp_turns_all_channels_alike_and_keeps_lengths():
    torch.manual_seed(0)
    patches = PatchSource([coordinates((1, 200, 200))], CPU).draw(20, (8, 8), Augmentation(rotation_degrees=30))
    _, _, _, y, x = patches[(patches[:, 1] > 0.999).flatten(1).all(1)].unbind(1)
    assert torch.hypot(y.diff(dim=2), x.diff(dim=2)).numpy() == pytest.approx(1, abs=1e-3)
    assert 0.3 < y.diff(dim=2).abs().max() <= 0.501


def test_bone_can_be_drawn_more_often():
    volume = coordinates((1, 100, 100))
    volume.channels[0, 0, 50, 50] = 2
    source = PatchSource([volume], CPU)
    torch.manual_seed(0)
    shares = [(source.draw(50, (8, 8), Augmentation(), share)[:, 0] == 2).sum() / 50 for share in (0, 1)]
    assert shares[0] < 0.1 and shares[1] == 1


@pytest.mark.parametrize("change", ["gamma", "bumps", "gain", "bias_field", "blur", "noise"])
def test_each_intensity_change_acts_only_when_asked(change):
    torch.manual_seed(0)
    mr = torch.rand(8, 1, 3, 40, 40)
    varied = vary_intensity(mr, Augmentation(**{change: 0.5}))
    assert torch.equal(vary_intensity(mr, Augmentation()), mr)
    assert (varied - mr).abs().mean() > 0.005 and varied.min() >= 0
