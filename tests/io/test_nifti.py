import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import mr2ct
from mr2ct.imaging.grid import Grid
from mr2ct.io.nifti import save_nifti
from tests.io.dicom.series import assert_same_volume, noise_image

OBLIQUE = Rotation.from_euler("xyz", (20, 70, -35), degrees=True).as_matrix()


@pytest.mark.parametrize("axes", [OBLIQUE, OBLIQUE * (1, -1, 1)], ids=["right-handed", "left-handed"])
@pytest.mark.parametrize("name", ["mr.nii", "mr.nii.gz"])
def test_agrees_with_itk_both_ways(tmp_path, axes, name):
    image, path = noise_image(tuple(axes.ravel())), tmp_path / name
    save_nifti(path, sitk.GetArrayFromImage(image), Grid.of(image), "test")
    assert_same_volume(sitk.ReadImage(path), image)
    sitk.WriteImage(image, path)
    assert_same_volume(mr2ct.read_series(path.rename(tmp_path / "upload")).image, image)


@pytest.mark.parametrize(
    ("voxels", "sform", "qform", "cause"),
    [
        (np.ones((4, 4, 4)), None, None, "no orientation"),
        (np.ones((4, 4, 4)), np.eye(4), np.diag([-1, 1, 1, 1]), "qform and sform"),
        (np.ones((4, 4, 4)), np.eye(4) + 0.2 * np.eye(4, k=1), None, "sheared"),
        (np.ones((4, 4, 4, 2)), np.eye(4), None, "several volumes"),
        (np.full((4, 4, 4), np.nan), np.eye(4), None, "not finite"),
    ],
)
def test_ambiguous_files_are_refused(tmp_path, voxels, sform, qform, cause):
    image = nibabel.Nifti1Image(voxels, None)
    image.set_sform(sform, int(sform is not None))
    image.set_qform(qform, int(qform is not None))
    nibabel.save(image, tmp_path / "mr.nii.gz")
    with pytest.raises(mr2ct.InputError, match=cause):
        mr2ct.read_series(tmp_path / "mr.nii.gz")


@pytest.mark.parametrize("name", ["mr.nii", "mr.nii.gz"])
def test_a_truncated_file_is_not_padded_with_zeros(tmp_path, name):
    sitk.WriteImage(noise_image(size=(30, 30, 30)), tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-500])
    with pytest.raises(mr2ct.InputError, match="truncated"):
        mr2ct.read_series(tmp_path / name)
