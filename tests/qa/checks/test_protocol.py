from dataclasses import replace

import pytest

import mr2ct
from mr2ct.io.dicom.read.acquisition import Acquisition, read_acquisition
from mr2ct.io.dicom.write.derived import item
from mr2ct.qa.checks.distortion import check_distortion
from mr2ct.qa.checks.position import check_position
from mr2ct.qa.checks.resolution import check_resolution
from mr2ct.qa.checks.sequence import check_sequence, other_contrast
from mr2ct.qa.checks.validation import check_validation
from mr2ct.qa.site_record import SiteRecord, Vouched

SOUND = Acquisition("Maker Model 1", "t1", "3D", "T1", False, 3.0, 1.0, "HFS")
VOUCHED = SiteRecord(vouched=[Vouched(scanner="maker  model 1")])


@pytest.mark.parametrize(
    ("changes", "site", "level"),
    [
        ({}, SiteRecord(), "pass"),
        ({"correction": "2D"}, SiteRecord(), "review"),
        ({"correction": "unknown"}, SiteRecord(), "review"),
        ({"correction": "unknown"}, VOUCHED, "pass"),
        ({"correction": "unknown", "scanner": "Maker Model 2"}, VOUCHED, "review"),
        ({"correction": "none"}, VOUCHED, "fail"),
        ({"correction": "none", "fat_water_shift_mm": 3}, VOUCHED, "fail"),
        ({"fat_water_shift_mm": 3}, VOUCHED, "review"),
    ],
)
def test_distortion(brain, changes, site, level):
    assert check_distortion(replace(SOUND, **changes), site, brain.qa).level == level


@pytest.mark.parametrize(
    "changes", [{"contrast": "T2"}, {"contrast": None}, {"field_strength_t": 7}, {"fat_suppressed": True}]
)
def test_a_sequence_outside_the_range_asks_for_review(limb, changes):
    assert check_sequence(SOUND, limb).level == "pass"
    assert check_sequence(replace(SOUND, **changes), limb).level == "review"


@pytest.mark.parametrize(("position", "level"), [("HFS", "pass"), ("HFP", "review"), (None, "review")])
def test_position(brain, position, level):
    assert check_position(replace(SOUND, position=position), brain.qa).level == level


@pytest.mark.parametrize(("step_mm", "level"), [(2.0000004, "pass"), (2.4, "review"), (5.1, "review"), (5.2, "fail")])
def test_resolution_of_the_brain(brain, step_mm, level):
    assert check_resolution((1, 1, step_mm), brain.qa).level == level
    assert check_resolution((step_mm, 1, 1), brain.qa).level == level


def test_a_model_that_was_never_measured_fails(brain):
    assert check_validation(brain).level == "pass"
    assert check_validation(brain.model_copy(update={"accuracy": None})).level == "fail"


@pytest.mark.parametrize(
    ("tags", "contrast"),
    [
        ({"ScanningSequence": "SE", "RepetitionTime": 500, "EchoTime": 12}, "T1"),
        ({"ScanningSequence": ["GR", "IR"], "RepetitionTime": 2300, "EchoTime": 3, "InversionTime": 900}, "T1"),
        ({"ScanningSequence": "SE", "RepetitionTime": 4000, "EchoTime": 100, "SeriesDescription": "T1"}, "T2"),
        ({"ScanningSequence": "IR", "RepetitionTime": 9000, "EchoTime": 90, "InversionTime": 2500}, "FLAIR"),
        ({"RepetitionTime": 2000, "EchoTime": 9, "InversionTime": 860, "SeriesDescription": "Ax T1 FLAIR"}, "T1"),
        ({"ScanningSequence": "SE", "RepetitionTime": 3000, "EchoTime": 12}, "proton-density"),
        ({"ImageType": ["DERIVED", "PRIMARY", "DIFFUSION", "ADC"]}, "diffusion"),
        ({"SeriesDescription": "t2_tse_tra"}, "T2"),
        ({"SeriesDescription": "spine T12 update"}, None),
    ],
)
def test_the_contrast_is_read_from_timing_before_names(brain, tags, contrast):
    assert read_acquisition(item(**tags)).contrast == contrast
    assert (other_contrast(item(**tags), brain) is None) == (contrast in ("T1", None))


def test_a_real_header(data):
    found = read_acquisition(mr2ct.inspect(data / "head/philips-mprage.zip")[0].header)
    assert (found.scanner, found.contrast, found.position) == ("Philips Ingenia Elition X 45053", "T1", "HFS")
    assert found.fat_water_shift_mm == pytest.approx(3.4 * 127.75 / 271, abs=0.01)
