import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import mr2ct
import mr2ct_models
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.phantom import head_phantom
from mr2ct.qa.checks.intake import require_volume
from tests.io.dicom.test_vendor_series import READ


@pytest.mark.parametrize("value", [0, 700])
@pytest.mark.parametrize("where", [np.s_[20], np.s_[20:23], np.s_[20, 24:]])
def test_a_blank_slice_is_refused(tmp_path, tiny_bundle, where, value):
    head = head_phantom(4)
    voxels = sitk.GetArrayFromImage(head)
    voxels[where] = value if voxels[where].shape[-2] == 56 else 0
    write_mr_series(Grid.of(head).image(voxels), tmp_path / "mr")
    with pytest.raises(mr2ct.InputError, match="Slice 21 of 45 is blank"):
        mr2ct.convert(tmp_path / "mr", tmp_path / "out", mr2ct_models.load(tiny_bundle))


def test_no_real_series_is_taken_for_blank_but_each_is_once_a_slice_is_lost(data):
    paths = [data / "vendor-series" / f"{name}.zip" for name in READ.split() if "fragments" not in name]
    for pattern in ("head/*.zip", "head/*/mr.nii.gz", "abdomen/mr/*", "limb-pairs/train/*[12]/mr.nii.gz"):
        paths += data.glob(pattern)
    for path in paths:
        image = mr2ct.read_series(path).image
        require_volume(image)
        if "vendor-series" not in path.parts:
            image[:, :, image.GetDepth() // 2] *= 0.1
            with pytest.raises(mr2ct.InputError, match="is blank"):
                require_volume(image)


def reformatted(image, degrees):
    grid = Grid.of(image)
    turn = Rotation.from_rotvec(np.array([0.6, 0.64, 0.48]) * degrees, degrees=True).as_matrix()
    transform = sitk.AffineTransform(turn.ravel().tolist(), (0, 0, 0), grid.corners().mean(axis=0).tolist())
    axial = grid.respaced((1.2, 1.2, 1.2))
    return axial.image(axial.values(image, 0, transform))


@pytest.fixture(scope="module")
def real_head(data):
    return mr2ct.read_series(data / "head/philips-mprage.zip").image


@pytest.mark.parametrize("orientation", ["LPS", "RAS", "SLA"])
@pytest.mark.parametrize("where", [np.s_[50], np.s_[85:88], np.s_[110, 100:]])
def test_a_lost_slice_is_found_after_a_reorientation(real_head, orientation, where):
    voxels = sitk.GetArrayFromImage(real_head)
    voxels[where] = 0
    with pytest.raises(mr2ct.InputError, match="is blank"):
        require_volume(sitk.DICOMOrient(Grid.of(real_head).image(voxels), orientation))


@pytest.mark.parametrize(("degrees", "where"), [(0, np.s_[85]), (12, np.s_[60]), (30, np.s_[110:113])])
def test_a_lost_slice_is_found_after_a_reformat_but_a_dim_one_is_not_refused(real_head, degrees, where):
    voxels = sitk.GetArrayFromImage(real_head)
    voxels[where] *= 0.35
    require_volume(reformatted(Grid.of(real_head).image(voxels), degrees))
    voxels[where] = 0
    with pytest.raises(mr2ct.InputError, match="is blank"):
        require_volume(reformatted(Grid.of(real_head).image(voxels), degrees))


@pytest.mark.parametrize("pixel_mm", [1, 2, 4])
@pytest.mark.parametrize("gap_mm", [0, 3, 9, 40])
def test_the_gap_between_two_legs_is_no_lost_slice(pixel_mm, gap_mm):
    y, x = np.ogrid[-70:70:pixel_mm, -150:150:pixel_mm]
    legs = np.float32(np.hypot(np.abs(x) - 50 - gap_mm / 2, y) < 50) * 500
    image = Grid((*legs.shape[::-1], 30), (pixel_mm, pixel_mm, 4), (0, 0, 0)).image(np.tile(legs, (30, 1, 1)))
    require_volume(image)
    require_volume(sitk.DICOMOrient(image, "PSL"))


@pytest.mark.parametrize(
    ("tags", "name", "level", "words"),
    [
        ({"RescaleSlope": 1, "RescaleIntercept": -100}, "anatomy", "fail", "are negative"),
        ({"RescaleSlope": 1, "RescaleIntercept": 150}, "anatomy", "review", "offset"),
        ({"ImagesInAcquisition": 50}, "truncation", "review", "Only 45 of the 50"),
    ],
)
def test_an_offset_or_a_short_count_never_passes(tmp_path, tiny_bundle, tags, name, level, words):
    mr = write_mr_series(head_phantom(4), tmp_path / "mr", **tags)
    checks = mr2ct.convert(mr, tmp_path / "out", mr2ct_models.load(tiny_bundle), hold=True, report=False).qa.checks
    assert [(check.level, words in check.message) for check in checks if check.name == name] == [(level, True)]
