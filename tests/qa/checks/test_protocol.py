from dataclasses import replace

import pytest

from mr2ct.io.dicom.read.acquisition import Acquisition
from mr2ct.qa.checks.position import check_position
from mr2ct.qa.checks.resolution import check_resolution
from mr2ct.qa.checks.validation import check_validation

SOUND = Acquisition(scanner="Maker Model 1", correction="3D", fat_water_shift_mm=1.0, position="HFS")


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
