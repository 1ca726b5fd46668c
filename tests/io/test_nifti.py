import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import mr2ct
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.outline import fill_holes
from mr2ct.io.nifti import save_nifti
from mr2ct.phantom import head_phantom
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


def saved(folder, voxels, affine=None, **fields):
    image = nibabel.Nifti1Image(voxels.T, None)
    for set_form in (image.set_sform, image.set_qform):
        set_form(np.diag([4, 4, 4, 1]) if affine is None else affine, 1)
    nibabel.save(image, folder / "mr.nii")
    with (folder / "mr.nii").open("r+b") as file:
        header = nibabel.Nifti1Header.from_fileobj(file)
        for name, value in fields.items():
            header[name] = value
        file.seek(0)
        file.write(header.binaryblock)
    return folder / "mr.nii"


@pytest.mark.parametrize(
    "fields",
    [
        {"quatern_d": np.sqrt(1 + 6e-7)},
        {"quatern_d": np.sqrt(1 + 6e-7), "sform_code": 0},
        {"quatern_d": np.sqrt(1 - 6e-7)},
        {"quatern_d": 7},
        {"quatern_d": np.nan},
        {"xyzt_units": 255},
    ],
)
def test_a_rounded_or_useless_quaternion_does_not_hide_a_sound_header(tmp_path, fields):
    path = saved(tmp_path, np.ones((2, 300, 300), np.float32), np.diag([-2, -2, 3, 1]), **fields)
    assert Grid.of(mr2ct.read_series(path).image) == Grid((300, 300, 2), (2, 2, 3), (0, 0, 0))


def test_a_useless_quaternion_alone_is_refused(tmp_path):
    with pytest.raises(mr2ct.InputError, match="no orientation"):
        mr2ct.read_series(saved(tmp_path, np.ones((4, 4, 4)), quatern_d=7, sform_code=0))


def test_a_single_slice_keeps_its_thickness_and_scaling_is_applied(tmp_path):
    image = mr2ct.read_series(saved(tmp_path, np.ones((1, 4, 4), np.int16), scl_slope=2, scl_inter=5)).image
    assert (image.GetSpacing(), image[0, 0, 0]) == ((4, 4, 4), 7)


@pytest.fixture(scope="module")
def head():
    voxels = sitk.GetArrayFromImage(head_phantom(4))
    return voxels, fill_holes(voxels > 100)


@pytest.mark.parametrize(("modality", "air"), [("MR", 0), ("CT", -1000)])
def test_nan_outside_the_body_is_air(tmp_path, head, modality, air):
    voxels, body = head
    scattered = ~body & (np.random.default_rng(0).random(body.shape) < 0.02)
    for missing in (~body, scattered):
        image = mr2ct.read_series(saved(tmp_path, np.where(missing, np.nan, voxels + air)), modality=modality).image
        np.testing.assert_array_equal(sitk.GetArrayViewFromImage(image), np.where(missing, 0, voxels) + air)


@pytest.mark.parametrize(
    "where",
    [np.s_[30, 28, 18], np.s_[28:32, 24:30, 14:20], np.s_[30], np.s_[:, 30], np.s_[..., 15:18]],
)
@pytest.mark.parametrize("masked", [False, True])
def test_nan_inside_the_body_is_refused(tmp_path, head, where, masked):
    voxels = np.where(head[1] | (not masked), head[0], np.nan)
    voxels[where] = np.nan
    with pytest.raises(mr2ct.InputError, match="inside the body"):
        mr2ct.read_series(saved(tmp_path, voxels))
