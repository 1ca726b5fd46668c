import numpy as np
import pytest
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.imaging.registration import register
from mr2ct.phantom import head_phantom

POINTS = [(x, y, z) for x in (-40, 40) for y in (-50, 30) for z in (-20, 40)]


def error_mm(found, expected):
    return np.mean([np.linalg.norm(np.subtract(found.TransformPoint(p), expected.TransformPoint(p))) for p in POINTS])


def test_the_visible_male_is_found_a_metre_away(data):
    mr, ct = (sitk.ReadImage(data / f"head/visible-male/{name}.nii.gz") for name in ("mr", "ct"))
    published = sitk.Euler3DTransform((0, -28, 5), 0.0638944, 0.0086325, 0.0218240, (252.796, 271.473, 1173.823))
    assert error_mm(register(mr, ct).transform, published) < 0.7


def test_a_short_scan_is_found_in_a_long_one(data):
    long = sitk.ReadImage(data / "abdomen/ct/kits-00000.nii.gz")
    short = long[:, :, 70:95]
    long.SetOrigin(np.add(long.GetOrigin(), (500, 0, -700)).tolist())
    found = register(short, long)
    assert np.abs(sitk.GetArrayFromImage(found.resample(long, short) - sitk.Cast(short, sitk.sitkFloat32))).mean() < 5
    assert sitk.GetArrayFromImage(found.covered(long, short)).mean() > 0.95


def test_a_deformation_that_no_rigid_motion_explains_is_undone():
    moving = head_phantom(6)
    stretch = sitk.ScaleTransform(3, (1.07, 0.94, 1.0))
    fixed = sitk.Resample(moving, stretch)
    rigid, deformed = (register(fixed, moving, deformable=each) for each in (False, True))
    assert error_mm(deformed.transform, stretch) < 0.6 * error_mm(rigid.transform, stretch)


@pytest.mark.parametrize(("size", "message"), [((20, 20, 20), "blank"), ((20, 20, 1), "4 slices")])
def test_what_cannot_be_registered_is_refused(size, message):
    with pytest.raises(InputError, match=message):
        register(head_phantom(6), sitk.Image(size, sitk.sitkFloat32))
