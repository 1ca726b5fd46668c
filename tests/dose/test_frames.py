"""A real and a synthetic CT as DICOM, in frames of reference that lie 200 mm apart."""

import json

import numpy as np
import pydicom
import pytest

from mr2ct.io.dicom.rt.dose import read_dose
from mr2ct_service.cli import main
from tests.dose.phantoms import as_dicom, drawn
from tests.dose.test_clinic import DOSE_GY, ORIGIN, RECALCULATED_GY
from tests.io.dicom.rt.objects import FRAME, OTHER_FRAME, photon_plan, registration, rtdose, rtstruct, square

SHIFT_MM = np.array([200, -30, 0])


def egg(x, y, z):
    body, bone = (x / 50) ** 2 + (y / 38) ** 2 + (z / 28) ** 2 < 1, (x - 20) ** 2 + (y + 12) ** 2 + (z - 5) ** 2 < 100
    return np.select([bone, body], [900, 2 * x - y], -1000)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame, shift_mm in (("real", FRAME, 0), ("synthetic", OTHER_FRAME, SHIFT_MM)):
        ct = drawn(egg, (56, 44, 34), 2)
        ct.SetOrigin(np.add(ct.GetOrigin(), shift_mm).tolist())
        as_dicom(ct, tmp_path / name, FrameOfReferenceUID=frame)
    rtstruct(tmp_path / "structures", {("PTV", "PTV"): [square(5, z, *SHIFT_MM[:2]) for z in (-2, 0, 2)]}, OTHER_FRAME)
    return tmp_path


def result_of(command, folder):
    assert main(command.split()) == 0
    return json.loads((folder / "out/validation.json").read_text())


def test_structures_drawn_on_the_synthetic_ct_follow_the_registration(folder):
    photon_plan(folder / "plan")
    result = result_of("validate real synthetic out --beam photon --plan plan --structures structures --grid 3", folder)
    assert result["image"]["registered"]
    assert result["target_difference_percent"] < 0.3
    assert result["structures"][0]["real"]["d95_gy"] > 9.5
    dose = read_dose(folder / "out/dose-synthetic.dcm")
    assert (dose.frame_of_reference_uid, dose.datasets[0].PatientID) == (FRAME, "PHANTOM")
    referenced = dose.datasets[0].ReferencedRTPlanSequence[0].ReferencedSOPInstanceUID
    assert referenced != pydicom.dcmread(folder / "plan").SOPInstanceUID


def test_the_cts_carry_the_clinic_s_dose_into_the_real_frame(folder):
    rtdose(folder / "a", DOSE_GY, ORIGIN)
    rtdose(folder / "b", RECALCULATED_GY, ORIGIN + SHIFT_MM, FrameOfReferenceUID=OTHER_FRAME)
    result = result_of("compare-doses a b out --cts real synthetic --structures structures", folder)
    np.testing.assert_allclose(result["isocentre_mm"], 0, atol=0.3)
    assert result["gamma_pass_percent"]["1%/1mm"] > 99
    assert result["image"]["bone_dice"] > 0.95


def test_the_given_registration_aligns_the_images_as_well_as_the_doses(folder, capsys):
    (folder / "export").mkdir()
    rtdose(folder / "export/a", DOSE_GY, ORIGIN)
    rtdose(folder / "export/b", RECALCULATED_GY, ORIGIN + SHIFT_MM, FrameOfReferenceUID=OTHER_FRAME)
    six_mm_off = np.eye(4)
    six_mm_off[:3, 3] = np.subtract((6, 0, 0), SHIFT_MM)
    registration(folder / "export/reg", six_mm_off)
    assert main("compare-doses export/b export/a out --cts real synthetic".split()) == 3
    assert "swapped" in capsys.readouterr().err
    result = result_of("compare-doses export export out --cts real synthetic --registration export", folder)
    assert (result["passed"], result["image"]["bone_dice"]) == (False, pytest.approx(0.56, abs=0.03))
