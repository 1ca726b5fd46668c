"""A seeded part of `benchmarks.trial`, through the shipped network, on a head that no limit was set on."""

import numpy as np
import pytest
import SimpleITK as sitk

import mr2ct
import mr2ct_models
from benchmarks.trial.cases import HEALTHY, cases_of, dealt_faults, heads
from benchmarks.trial.faults import FAULTS, spoil
from benchmarks.trial.subject import Subject
from benchmarks.trial.truth import Truth
from mr2ct.imaging.grid import Grid
from mr2ct.qa.record import verdict_of

WRONG = [("bolus", 0.7), ("two positions", 0.6)]
RIGHT = [("dim band", 0.6)]


@pytest.fixture(scope="module")
def cases(data):
    return {
        case.kind: case for case in cases_of(heads(data, "report")[0], WRONG + RIGHT, mr2ct_models.load("brain-t1"))
    }


@pytest.fixture(scope="module")
def real_ct(data):
    ct = sitk.ReadImage(data / "head/visible-male/ct_on_mr.nii.gz", sitk.sitkFloat32)
    return ct, Truth(ct)


def test_a_healthy_head_passes(cases, brain):
    assert verdict_of(cases[HEALTHY].checks(brain.qa)) == "pass"


@pytest.mark.parametrize("kind", dict(WRONG))
def test_a_wrong_ct_is_flagged_and_not_withheld(cases, brain, kind):
    assert cases[kind].errors.material
    assert verdict_of(cases[kind].checks(brain.qa)) == "review"


@pytest.mark.parametrize("kind", dict(RIGHT))
def test_the_network_sees_through(cases, kind):
    assert not cases[kind].errors.material


def test_the_halves_share_no_head_and_each_kind_is_dealt_at_every_strength(data):
    assert not set(heads(data, "report")) & set(heads(data, "tuning"))
    dealt = [fault for faults in dealt_faults(23, 4, None, 0) for fault in faults]
    for kind in FAULTS:
        strengths = sorted(strength for name, strength in dealt if name == kind)
        assert np.allclose(strengths, [0.125, 0.375, 0.625, 0.875], atol=0.126)


def test_every_fault_changes_the_mr_and_its_seed_repeats_it(data, real_ct):
    mr = sitk.BinShrink(
        Grid.of(real_ct[0]).resample(mr2ct.read_series(data / "head/visible-male/mr.nii.gz").image), [2] * 3
    )
    head = Subject(mr, real_ct[0])
    for kind in set(FAULTS) - {"metal at teeth"}:  # this scan ends above them
        spoiled = sitk.GetArrayFromImage(spoil(head, kind, 0.8, 1))
        assert np.count_nonzero(np.abs(spoiled - head.mr) > 0.05 * head.white) > 100, kind
    assert np.array_equal(*(sitk.GetArrayFromImage(spoil(head, "noise", 0.5, 1)) for _ in range(2)))


@pytest.mark.parametrize(("radius_mm", "material"), [(6, False), (11, True)])
def test_the_truth_measures_bone_in_the_brain(real_ct, radius_mm, material):
    ct, truth = real_ct
    z, y, x = np.indices(truth.hu.shape, sparse=True)
    middle = truth.middle + np.array([15, 0, 25])
    ball = (z - middle[0]) ** 2 + (y - middle[1]) ** 2 + (x - middle[2]) ** 2 < radius_mm**2
    errors = truth.errors(Grid.of(ct).image(np.where(ball, np.float32(300), truth.hu)))
    assert errors.bone_in_brain_ml == pytest.approx(4.19e-3 * radius_mm**3, rel=0.15)
    assert errors.material == material
