"""`ct-anatomy` both ways, on real CTs as they are and with a fault drawn into them."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import mr2ct_models
from mr2ct.bundle.limits import QaLimits
from mr2ct.qa.checks.ct_anatomy import check_ct_anatomy
from mr2ct.qa.doubts import locate_doubts
from mr2ct.qa.judge import NO_LIMITS
from mr2ct.qa.profiles.head.layers import Layers
from mr2ct.qa.scan import offsets_mm
from tests.qa.cases import real_ct_scan, real_ct_vault

# Places in the head's own frame: to its left, back and top.
IN_BRAIN, ON_SIDE, ON_TOP = (25, 10, 35), (62, 15, 52), (0, 15, 88)


@pytest.fixture(scope="module")
def vault(data, brain):
    return real_ct_vault(data / "head/ct-only/unc-cthead.nii.gz", brain.qa)


def near(scan, point_mm, radius_mm):
    return sum(np.square(offset) for offset in offsets_mm(scan.grid, point_mm)) < radius_mm**2


def from_skin_mm(scan):
    return ndimage.distance_transform_edt(~scan.body, scan.grid.spacing[::-1])


def painted(scan, voxels, hu):
    changed = np.where(voxels, np.float32(hu), scan.hu)
    return replace(scan, hu=changed, mean_hu=changed, body=scan.body | voxels)


def bone_in_brain(scan, point_mm):
    return painted(scan, near(scan, point_mm, 10), 600)


def air_in_brain(scan, point_mm):
    return painted(scan, near(scan, point_mm, 10), -900)


def hole_in_skull(scan, point_mm):
    return painted(scan, near(scan, point_mm, 25) & (scan.hu > 100), 40)


def bolus(scan, point_mm):
    return painted(scan, near(scan, point_mm, 30) & (from_skin_mm(scan) < 7) & (scan.hu < -100), 0)


def floating_pad(scan, point_mm):
    return painted(scan, near(scan, point_mm, 35) & (np.abs(from_skin_mm(scan) - 12) < 3), 0)


def flagged(check):
    return {one.name for one in check.measurements if one.level != "pass"}


def test_a_real_skull_passes(vault, brain):
    check, _ = check_ct_anatomy(vault.scan, vault, brain.qa)
    assert (check.level, flagged(check)) == ("pass", set())


@pytest.mark.parametrize(
    ("fault", "own_mm", "measure"),
    [
        (bone_in_brain, IN_BRAIN, "bone_in_brain_ml"),
        (air_in_brain, IN_BRAIN, "air_in_brain_ml"),
        (hole_in_skull, ON_SIDE, "skull_departure"),
        (hole_in_skull, ON_TOP, "skull_departure"),
        (bolus, ON_SIDE, "scalp_departure"),
        (bolus, ON_TOP, "scalp_departure"),
        (floating_pad, ON_SIDE, "air_under_skin_cm2"),
    ],
)
def test_a_fault_asks_for_review_and_is_outlined_where_it_is(vault, brain, fault, own_mm, measure):
    point_mm = vault.head.points_mm(np.array(own_mm))
    scan = fault(vault.scan, point_mm)
    check, readings = check_ct_anatomy(scan, Layers.of(scan, vault.head), brain.qa)
    assert check.level == "review"
    doubts, region = locate_doubts([(check, readings)], scan)
    (doubt,) = [one for one in doubts if one.measure == measure]
    assert np.linalg.norm(doubt.centre_lps_mm - point_mm) < 20
    changed = np.abs(scan.hu - vault.scan.hu) > 300
    assert region.on(scan.grid, scan.body)[changed].mean() > 0.6


def test_a_real_craniectomy_asks_for_review(data, brain):
    vault = real_ct_vault(data / "head/ct-only/synthrad/1BA058.nii.gz", brain.qa)
    check, readings = check_ct_anatomy(vault.scan, vault, brain.qa)
    assert check.level == "review"
    (doubt,) = [one for one in locate_doubts([(check, readings)], vault.scan)[0] if one.measure == "skull_departure"]
    assert doubt.centre_lps_mm[0] > vault.head.centre_mm[0] + 30  # on the patient's left


def test_a_model_without_these_limits_asks_for_review(vault):
    check, _ = check_ct_anatomy(vault.scan, vault, QaLimits())
    assert (check.level, check.message) == ("review", NO_LIMITS)


@pytest.fixture(scope="module")
def trunk(data):
    return real_ct_scan(sitk.ReadImage(data / "abdomen/ct/crlm-1004.nii.gz", sitk.sitkFloat32))


def trunk_flags(scan):
    return flagged(check_ct_anatomy(scan, None, mr2ct_models.load("abdomen-t1").manifest.qa)[0])


def test_a_real_trunk_passes_with_its_lungs_and_bowel(trunk):
    assert trunk_flags(trunk) == set()


def test_gas_in_the_spine_is_flagged(trunk):
    bone = ndimage.uniform_filter((trunk.hu > 120).astype(np.float32), trunk.window(35))
    spine_mm = trunk.grid.points(np.array(np.unravel_index(bone.argmax(), bone.shape))[::-1])
    assert trunk_flags(painted(trunk, near(trunk, spine_mm, 8), -800)) == {"gas_in_bone_ml"}


def test_a_bolus_on_a_trunk_is_flagged(trunk):
    middle = trunk.body.shape[0] // 2
    row, column = max(np.argwhere(trunk.body[middle]), key=lambda one: one[1])
    slab = near(trunk, trunk.grid.points([column, row, middle]), 60) & ~trunk.body & (from_skin_mm(trunk) < 11)
    assert "object_on_skin_ml" in trunk_flags(painted(trunk, slab, 0))
