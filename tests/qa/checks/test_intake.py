import numpy as np
import pytest
import SimpleITK as sitk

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
    paths = [data / "vendor-series" / f"{name}.zip" for name in READ.split()]
    for pattern in ("head/*.zip", "head/*/mr.nii.gz", "abdomen/mr/*", "limb-pairs/train/*/mr.nii.gz"):
        paths += data.glob(pattern)
    for path in paths:
        image = mr2ct.read_series(path).image
        require_volume(image)
        if "vendor-series" not in path.parts:
            image[:, :, image.GetDepth() // 2] *= 0.1
            with pytest.raises(mr2ct.InputError, match="is blank"):
                require_volume(image)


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
