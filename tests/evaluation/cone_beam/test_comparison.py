"""The abdomen's cone-beam CT is real, and those of heads are simulated. `benchmarks/cone_beam.py` has more cases."""

from dataclasses import replace

import numpy as np
import pytest

import mr2ct
from mr2ct.evaluation.cone_beam.comparison import compare
from mr2ct.evaluation.cone_beam.tissue import averaged
from mr2ct.evaluation.input_ct import InputCt
from mr2ct.imaging.grid import Grid, array_of
from tests.evaluation.cone_beam import faults
from tests.evaluation.cone_beam.simulation import Machine, simulate

COARSE = Machine(spacing_mm=(2, 2, 2), length_mm=110, noise=0.015)


def read(path):
    return mr2ct.read_series(path, modality="CT").image


def at_2_mm(ct):
    grid = Grid.of(ct).respaced((2, 2, 2))
    return grid.image(averaged(ct, grid, -1000))


def record_of(ct, cbct):
    return compare(InputCt(ct), InputCt(cbct)).record


def raised(record):
    return {check.name for check in record.checks if check.level != "pass"}


@pytest.fixture(scope="module")
def abdomen(data):
    return [read(data / f"abdomen/{kind}/pancreas-001.nii.gz") for kind in ("ct", "cbct")]


@pytest.fixture(scope="module")
def head(data):
    return at_2_mm(read(data / "head/ct-only/synthrad/1BA012.nii.gz"))


@pytest.fixture(scope="module")
def head_cbct(head):
    return simulate(head, COARSE)[0]


def test_the_real_cone_beam_ct_agrees_with_its_planning_ct_from_another_frame(abdomen):
    ct, cbct = abdomen
    record = record_of(ct, faults.moved(cbct, (0, 0, 3), (250, -80, 400)))
    assert (record.verdict, record.body_part) == ("pass", "trunk")
    # As published, its bone lies 15 mm above the planning CT's.
    np.testing.assert_allclose(record.couch_shift.translation_lps_mm, (-254, 82, -415), atol=3)


@pytest.mark.parametrize(("fault", "check"), [("no spine", "registration"), ("8 mm more skin", "skin")])
def test_a_wrong_abdomen_fails(abdomen, fault, check):
    ct, cbct = abdomen
    record = record_of(faults.OF_A_TRUNK[fault](ct), cbct)
    assert record.verdict == "fail"
    assert check in raised(record)


def test_the_most_similar_other_patient_does_not_pass(data, abdomen):
    assert "registration" in raised(record_of(read(data / "abdomen/ct/kits-00000.nii.gz"), abdomen[1]))


@pytest.mark.parametrize(
    "changes",
    [
        {"shift_mm": (310, -120, 900), "degrees": (-6, 4, 7), "air": 0, "water": 800, "couch_mm": 20, "shading": 0.25},
        {"radius_mm": 90, "isocentre_mm": (15, 15, 0), "padding": -3024, "bone_gain": 1.3, "mask_gap_mm": 0},
        {"noise": 0, "mask_gap_mm": None, "couch_mm": 0, "radius_mm": 110, "isocentre_mm": (0, 25, 0)},
    ],
    ids=["far away on a solid couch", "cut by a small field", "air as clean as the padding"],
)
def test_a_head_agrees_with_itself_and_its_shift_is_found(head, changes):
    machine = replace(COARSE, **changes)
    record = record_of(head, simulate(head, machine)[0])
    assert (record.verdict, record.body_part) == ("pass", "head or limb")
    np.testing.assert_allclose(record.couch_shift.translation_lps_mm, machine.shift_mm, atol=0.5)
    np.testing.assert_allclose(record.couch_shift.rotation_deg, machine.degrees, atol=0.5)


@pytest.mark.parametrize(
    ("fault", "check"),
    [
        ("a false object beside the head", "skin"),
        ("no skull", "registration"),
        ("a hole in the skull", "bone"),
        ("false bone in the brain, 4 ml", "bone"),
        ("false air in the brain, 14 ml", "path-length"),
        ("mirrored", "registration"),
        ("the top 70 mm cut off", "field"),
    ],
)
def test_a_wrong_head_does_not_pass(head, head_cbct, fault, check):
    assert check in raised(record_of(faults.OF_A_HEAD[fault](head), head_cbct))


def test_a_mask_that_stands_off_the_skin_does_not_hide_false_tissue(head):
    cbct, _ = simulate(head, replace(COARSE, mask_gap_mm=4))
    record = record_of(faults.OF_A_HEAD["10 mm of false bolus"](head), cbct)
    assert record.figures.skin_patch_cm2 > 25
    assert "skin" in raised(record)


def test_another_patients_head_fails(data, head_cbct):
    assert record_of(at_2_mm(read(data / "head/ct-only/synthrad/1BA058.nii.gz")), head_cbct).verdict == "fail"


@pytest.mark.parametrize("changes", [{"radius_mm": 45, "isocentre_mm": (0, 10, 30)}, {"length_mm": 44}])
def test_a_field_with_too_little_in_it_does_not_pass(head, changes):
    assert "field" in raised(record_of(head, simulate(head, replace(COARSE, **changes))[0]))


def test_a_ct_is_no_check_on_itself(head):
    assert raised(record_of(head, head)) == {"inputs"}


@pytest.mark.parametrize(
    "fill", [lambda hu: hu * 0, lambda hu: np.where(np.arange(len(hu))[:, None, None] == 20, hu, -1000)]
)
def test_a_blank_image_or_a_single_slice_is_refused(head, head_cbct, fill):
    with pytest.raises(mr2ct.InputError, match="shows no patient"):
        record_of(head, Grid.of(head_cbct).image(fill(array_of(head_cbct))))


def test_a_synthetic_ct_of_air_is_refused(head, head_cbct):
    with pytest.raises(mr2ct.InputError, match="shows no body"):
        record_of(Grid.of(head).image(array_of(head) * 0 - 1000), head_cbct)
