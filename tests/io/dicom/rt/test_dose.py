import shutil
import subprocess
import zipfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.imaging.grid import sample
from mr2ct.io.dicom.rt.dose import read_dose
from mr2ct.io.dicom.rt.dose_writing import write_doses
from mr2ct.io.dicom.write.derived import item
from tests.dose.phantoms import drawn
from tests.io.dicom.rt.objects import OTHER_FRAME, of_plan, rtdose


def field(x, y, z):
    return 30 + 0.1 * x + 0.2 * y + 0.3 * z


@pytest.mark.parametrize(
    ("offsets", "orientation"),
    [
        ([0, 2, 4, 6], (1, 1)),
        ([0, -2, -4, -6], (1, 1)),
        ([10, 12, 14, 16], (1, 1)),
        ([0, 1, 2, 6], (1, 1)),
        ([0, 2, 4, 6], (-1, 1)),
        ([0, 2, 4, 6], (-1, -1)),
    ],
    ids=["rising", "falling", "absolute", "uneven", "feet first", "prone"],
)
def test_each_voxel_lands_where_the_standard_puts_it(tmp_path, offsets, orientation):
    along_x, along_y = orientation
    offset, row, column = np.meshgrid(np.subtract(offsets, offsets[0]), np.arange(5), np.arange(6), indexing="ij")
    points = np.stack([-5 + along_x * 2 * column, 7 + along_y * 3 * row, 10 + along_x * along_y * offset], axis=-1)
    dose_gy = field(*np.moveaxis(points, -1, 0))
    path = rtdose(
        tmp_path / "d", dose_gy, (-5, 7, 10), (3, 2), offsets, ImageOrientationPatient=[along_x, 0, 0, 0, along_y, 0]
    )
    np.testing.assert_allclose(sample(read_dose(path).image, points), dose_gy, atol=1e-3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"DoseUnits": "RELATIVE"}, "relative dose"),
        ({"DoseGridScaling": 0}, "zero everywhere"),
        ({"GridFrameOffsetVector": [0, 0, 2]}, "one position for each"),
        ({"Rows": None}, "no dose grid"),
        ({"Modality": "CT"}, "No RTDOSE"),
        ({"DoseGridScaling": None}, "incomplete"),
    ],
)
def test_refusals_name_their_cause(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        read_dose(rtdose(tmp_path / "d", np.ones((3, 3, 3)), **changes))


def test_a_file_cut_anywhere_is_refused(tmp_path):
    whole = rtdose(tmp_path / "d", np.ones((3, 3, 3))).read_bytes()
    for length in range(0, len(whole), 23):
        (tmp_path / "d").write_bytes(whole[:length])
        with pytest.raises(InputError):
            read_dose(tmp_path / "d")


def test_the_plan_dose_is_found_among_beam_doses(data):
    dose = read_dose(data / "rt/dcpt-water-ramp.zip")
    assert (dose.kind, dose.image.GetSize()) == ("EFFECTIVE PLAN", (107, 107, 110))
    assert sitk.GetArrayViewFromImage(dose.image).max() == pytest.approx(2.21, abs=0.005)


@pytest.mark.parametrize("with_plan", [True, False])
def test_a_planning_system_s_beam_doses_add_up_to_its_plan_dose(data, tmp_path, with_plan):
    whole = read_dose(data / "rt/dcpt-water-ramp.zip")
    zipfile.ZipFile(data / "rt/dcpt-water-ramp.zip").extractall(tmp_path)
    (tmp_path / whole.datasets[0].filename).unlink()
    if not with_plan:
        next(tmp_path.glob("ramped*")).unlink()
    summed = read_dose(tmp_path)
    assert (summed.kind, summed.beams, summed.may_lack_beams) == (whole.kind, 2, not with_plan)
    np.testing.assert_allclose(*(sitk.GetArrayFromImage(each.image) for each in (summed, whole)), atol=1e-3)
    if with_plan:
        (tmp_path / summed.datasets[1].filename).unlink()
        with pytest.raises(InputError, match="beam 2 is missing"):
            read_dose(tmp_path)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (of_plan("1.1", 1), "a different beam"),
        (of_plan("1.1") | {"DoseSummationType": "BEAM"}, "a different beam"),
        (of_plan("1.2", 2), "not all of one plan"),
        (of_plan("1.1", 2) | {"DoseType": "EFFECTIVE"}, "not all of one plan"),
    ],
)
def test_beam_doses_that_do_not_make_one_plan_are_not_summed(tmp_path, second, cause):
    rtdose(tmp_path / "a", np.ones((3, 3, 3)), **of_plan("1.1", 1))
    rtdose(tmp_path / "b", np.ones((3, 3, 3)), **second)
    with pytest.raises(InputError, match=cause):
        read_dose(tmp_path)


def test_beam_doses_on_different_grids_are_summed_in_place(tmp_path):
    rtdose(tmp_path / "a", np.ones((3, 3, 3)), **of_plan("1.1", 1))
    rtdose(tmp_path / "b", np.full((3, 3, 3), 2.0), (4, 0, 0), **of_plan("1.1", 2))
    assert sample(read_dose(tmp_path).image, np.array([(x, 2, 2) for x in (0, 4, 8)])).tolist() == [1, 3, 2]


def test_of_two_plans_the_frame_of_reference_or_the_user_chooses(tmp_path):
    rtdose(tmp_path / "a.dcm", np.ones((3, 3, 3)))
    rtdose(tmp_path / "b.dcm", np.ones((3, 3, 3)), FrameOfReferenceUID=OTHER_FRAME)
    assert read_dose(tmp_path, OTHER_FRAME).datasets[0].filename == "b.dcm"
    with pytest.raises(InputError, match=r"a\.dcm, b\.dcm"):
        read_dose(tmp_path)


@pytest.fixture
def written(tmp_path):
    dose = drawn(field, (5, 6, 7), (1 / 3, 2, 3))
    identity = item(
        SpecificCharacterSet="ISO_IR 192", PatientName="山田^太郎", PatientID="7", FrameOfReferenceUID="1.2.9"
    )
    write_doses(tmp_path, {"real": dose, "synthetic": dose}, identity, protons=False)
    return dose, tmp_path / "dose-real.dcm"


def test_a_written_dose_reads_back_in_the_ct_s_frame(written):
    dose, path = written
    back, sibling = read_dose(path), pydicom.dcmread(path.with_name("dose-synthetic.dcm"))
    np.testing.assert_allclose(sitk.GetArrayFromImage(back.image), sitk.GetArrayFromImage(dose), atol=1e-3)
    np.testing.assert_allclose(back.image.GetOrigin() + back.image.GetSpacing(), dose.GetOrigin() + dose.GetSpacing())
    assert (back.frame_of_reference_uid, sibling.PatientName) == ("1.2.9", "山田^太郎")
    assert sibling.StudyInstanceUID == pydicom.dcmread(path).StudyInstanceUID


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dicom3tools")
def test_a_written_dose_is_valid_dicom(written):
    findings = subprocess.run(["dciodvfy", written[1]], capture_output=True, text=True, errors="replace").stderr
    assert "RTDose" in findings
    assert [line for line in findings.splitlines() if line.startswith("Error")] == []
