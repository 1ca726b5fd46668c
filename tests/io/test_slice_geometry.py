"""Planning CTs with uneven steps or gantry tilt. Their HU are linear in position, so a voxel tells its place."""

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.uid import CTImageStorage

import mr2ct
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.write.mr import write_mr_series
from tests.io.dicom.series import edit

COLUMNS, ROWS, PIXEL_MM = 12, 20, (3.0, 4.0)
GRADIENT = np.array([3, 5, 20])
SECTIONS = [5] * 4 + [2.5] * 8 + [5] * 4


def slice_points(z_mm, tilt_deg):
    along_column = np.array([0, np.cos(np.radians(tilt_deg)), np.sin(np.radians(tilt_deg))])
    rows, columns = np.indices((ROWS, COLUMNS))[..., None]
    return (-15, -40, z_mm) + columns * PIXEL_MM[0] * np.array([1, 0, 0]) + rows * PIXEL_MM[1] * along_column


def write_ct(folder, steps_mm, tilt_deg=0, thicknesses_mm=None, modality="CT"):
    positions_mm = np.cumsum([7, *steps_mm])
    grid = Grid((COLUMNS, ROWS, len(positions_mm)), (*PIXEL_MM, 1), (0, 0, 0))
    write_mr_series(grid.image(np.zeros(grid.shape)), folder, Modality=modality, SOPClassUID=CTImageStorage)
    for number, (file, z_mm) in enumerate(zip(sorted(folder.iterdir()), positions_mm, strict=True)):
        points = slice_points(z_mm, tilt_deg)
        edit(
            [file],
            ImagePositionPatient=points[0, 0].round(3).tolist(),
            ImageOrientationPatient=[1, 0, 0, *((points[1, 0] - points[0, 0]) / PIXEL_MM[1]).round(6)],
            SliceThickness=thicknesses_mm and thicknesses_mm[number],
            PixelData=(points @ GRADIENT).round().astype("<i2").tobytes(),
        )
    return folder


def assert_in_place(image, steps_mm, tilt_deg):
    grid = Grid.of(image)
    np.testing.assert_allclose(grid.axes, np.eye(3), atol=1e-5)
    points = grid.points(np.moveaxis(np.indices(grid.shape)[::-1], 0, -1))
    couch_mm = points[..., 2] - (points[..., 1] + 40) * np.tan(np.radians(tilt_deg)) - 7
    scanned = (couch_mm > -0.01) & (couch_mm < sum(steps_mm) + 0.01)
    hu = sitk.GetArrayFromImage(image)
    assert scanned.sum(axis=0).min() >= sum(steps_mm) // grid.spacing[2] - 1
    np.testing.assert_allclose(hu[scanned], (points @ GRADIENT)[scanned], atol=0.6)
    assert (hu[(couch_mm < -3) | (couch_mm > sum(steps_mm) + 3)] == -1000).all()


@pytest.mark.parametrize(
    ("steps_mm", "tilt_deg", "finest_mm"),
    [
        (SECTIONS, 0, 2.5),
        ([5] * 3 + [3.75] + [2.5] * 6 + [3.75] + [5] * 3, 0, 2.5),
        ([3] * 5 + [0.5] + [3] * 5, 0, 3),
        ([5] * 3 + [1] * 9, 0, 1),
        ([2.5] * 12, 12, 2.5),
        ([2.5] * 12, -25, 2.5),
        (SECTIONS, 12, 2.5),
    ],
)
def test_a_ct_is_read_in_place(tmp_path, steps_mm, tilt_deg, finest_mm):
    image = mr2ct.read_series(write_ct(tmp_path, steps_mm, tilt_deg), modality="CT").image
    assert image.GetSpacing()[2] == pytest.approx(finest_mm)
    assert_in_place(image, steps_mm, tilt_deg)


def test_a_short_section_needs_thicker_slices_to_show_that_it_is_no_gap(tmp_path):
    steps_mm = [5, 5] + [2.5] * 6
    write_ct(tmp_path / "thick", steps_mm, thicknesses_mm=[5, 5] + [2.5] * 7)
    assert_in_place(mr2ct.read_series(tmp_path / "thick", modality="CT").image, steps_mm, 0)
    for name, thickness_mm in (("thin", 2.5), ("overlapping", 5)):
        with pytest.raises(mr2ct.InputError, match="missing slice"):
            mr2ct.read_series(write_ct(tmp_path / name, steps_mm, thicknesses_mm=[thickness_mm] * 9), modality="CT")


@pytest.mark.parametrize("lost", [[1], [2], [4], [7], [7, 8, 9], [7, 9], [12], [15]])
@pytest.mark.parametrize("tilt_deg", [0, 12])
def test_a_ct_with_a_real_gap_is_refused(tmp_path, lost, tilt_deg):
    files = sorted(write_ct(tmp_path, SECTIONS, tilt_deg, [5] * 5 + [2.5] * 7 + [5] * 5).iterdir())
    for number in lost:
        files[number].unlink()
    with pytest.raises(mr2ct.InputError, match="missing slice"):
        mr2ct.read_series(tmp_path, modality="CT")


def test_a_section_of_very_wide_steps_is_a_gap(tmp_path):
    with pytest.raises(mr2ct.InputError, match="missing slice"):
        mr2ct.read_series(write_ct(tmp_path, [2.5] * 4 + [15] * 3 + [2.5] * 4), modality="CT")


@pytest.mark.parametrize(
    ("steps_mm", "tilt_deg", "cause"), [(SECTIONS, 0, "missing slice"), ([2.5] * 9, 12, "sheared")]
)
def test_an_mr_must_still_be_even_and_straight(tmp_path, steps_mm, tilt_deg, cause):
    with pytest.raises(mr2ct.InputError, match=cause):
        mr2ct.read_series(write_ct(tmp_path, steps_mm, tilt_deg, modality="MR"))


@pytest.mark.parametrize("shift_mm", [(2, 0, 0), (0, 2, 0)])
def test_a_ct_slice_off_the_line_of_the_couch_is_refused(tmp_path, shift_mm):
    file = sorted(write_ct(tmp_path, [2.5] * 9, 12).iterdir())[-1]
    edit([file], ImagePositionPatient=np.add(pydicom.dcmread(file).ImagePositionPatient, shift_mm).tolist())
    with pytest.raises(mr2ct.InputError, match=r"sheared|missing"):
        mr2ct.read_series(tmp_path, modality="CT")


def test_a_scout_view_is_passed_over(tmp_path):
    scout = sorted(write_ct(tmp_path, [2.5] * 9).iterdir())[-1]
    edit([scout], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], ImageOrientationPatient=[1, 0, 0, 0, 0, -1])
    assert_in_place(mr2ct.read_series(tmp_path, modality="CT").image, [2.5] * 8, 0)


def test_the_limit_of_size_holds_for_the_regular_grid(tmp_path):
    settings = mr2ct.Settings(max_voxels=COLUMNS * ROWS * 20)
    with pytest.raises(mr2ct.LimitError):
        mr2ct.read_series(write_ct(tmp_path, SECTIONS), modality="CT", settings=settings)


def test_a_tilted_ct_that_was_converted_to_nifti(tmp_path):
    points = np.array([slice_points(7 + 2.5 * number, 12) for number in range(13)])
    affine = np.eye(4)
    affine[:3] = np.column_stack([*(points[[0, 0, 1], [0, 1, 0], [1, 0, 0]] - points[0, 0, 0]), points[0, 0, 0]])
    image = nibabel.Nifti1Image((points @ GRADIENT).T, np.diag([-1, -1, 1, 1]) @ affine)
    image.set_qform(image.affine, 1)
    nibabel.save(image, tmp_path / "ct.nii")
    assert_in_place(mr2ct.read_series(tmp_path / "ct.nii", modality="CT").image, [2.5] * 12, 12)
    with pytest.raises(mr2ct.InputError, match="sheared"):
        mr2ct.read_series(tmp_path / "ct.nii")
