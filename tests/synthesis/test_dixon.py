import numpy as np
import pytest
import SimpleITK as sitk

from mr2ct.bundle.channels import Channel
from mr2ct.core.errors import InputError
from mr2ct.imaging.grid import Grid
from mr2ct.synthesis.preprocess import channels_on_grid
from tests.models.dixon import WATER_AND_FAT, dixon_of

SPACING_MM = (2, 2, 3)


@pytest.mark.parametrize("pattern", ["limb-pairs/val/*/ct.nii.gz", "head/visible-male/ct.nii.gz"])
def test_swapped_water_and_fat_are_caught_and_sound_ones_pass(pattern, data):
    for path in data.glob(pattern):
        water, fat = dixon_of(sitk.ReadImage(path))
        assert len(channels_on_grid({"fat": fat, "water": water}, WATER_AND_FAT, SPACING_MM)) == 2
        with pytest.raises(InputError, match="swapped in the whole scan"):
            channels_on_grid([fat, water], WATER_AND_FAT, SPACING_MM)


def test_a_swap_on_one_side_or_beside_an_in_phase_image_is_caught(data):
    water, fat = images = dixon_of(sitk.ReadImage(data / "limb-pairs/train/STS_010/ct.nii.gz"))
    voxels = np.array([sitk.GetArrayFromImage(image) for image in images])
    voxels[:, :, :, : water.GetWidth() // 2] = voxels[::-1, :, :, : water.GetWidth() // 2].copy()
    with pytest.raises(InputError, match="swapped"):
        channels_on_grid([Grid.of(water).image(each) for each in voxels], WATER_AND_FAT, SPACING_MM)

    channels = [Channel(name="in-phase"), WATER_AND_FAT[0]]
    assert len(channels_on_grid([water + fat, water], channels, SPACING_MM)) == 2
    with pytest.raises(InputError, match="swapped"):
        channels_on_grid([water + fat, fat], channels, SPACING_MM)


@pytest.mark.parametrize(("given", "cause"), [(lambda mr: mr, "water, fat"), (lambda mr: {"water": mr}, "too: fat")])
def test_a_missing_image_is_refused_by_name(given, cause):
    with pytest.raises(InputError, match=cause):
        channels_on_grid(given(sitk.Image(4, 4, 4, sitk.sitkFloat32)), WATER_AND_FAT, SPACING_MM)
