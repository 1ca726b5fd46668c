"""`artefacts` both ways, and the other checks of the MR alone, on real heads."""

import numpy as np
import pytest
from scipy import ndimage

import mr2ct
from mr2ct.imaging.grid import Grid
from mr2ct.qa.findings import check_image
from tests.qa import cases
from tests.qa import variations as vary

OF_THE_MR = {"noise_floor", "slice_shift_mm", "slice_jump", "double_image", "far_ghost", "blur"}


@pytest.fixture(scope="module")
def philips(data):
    return vary.Subject(mr2ct.read_series(data / cases.HEADS["Philips"]).image)


def raised(image, manifest):
    check = cases.without_network(image, manifest)["artefacts"]
    return {one.name for one in check.measurements if one.level != "pass"} & OF_THE_MR


def moved(head, shift):
    return np.roll(head.voxels, shift, (0, 1, 2))


@pytest.mark.parametrize("change", [lambda head: head.original, vary.shading, vary.contrast_agent, vary.tumour])
def test_a_still_head_passes(philips, brain, change):
    assert raised(change(philips), brain) == set()


@pytest.mark.parametrize(
    ("measure", "spoiled"),
    [
        ("double_image", lambda head: head.voxels + moved(head, (0, 6, 0))),
        ("double_image", lambda head: head.voxels + 0.5 * moved(head, (4, 0, 4))),
        ("far_ghost", lambda head: head.voxels + 0.25 * moved(head, (0, 0, 30))),
        ("blur", lambda head: ndimage.gaussian_filter1d(head.voxels, 3, axis=2)),
        ("slice_jump", lambda head: np.where(head.z > 10, moved(head, (-6, 0, 0)), head.voxels)),
        ("slice_shift_mm", lambda head: np.where(head.z > 10, moved(head, (0, 4, 0)), head.voxels)),
        ("slice_shift_mm", lambda head: np.where(head.x > 20, moved(head, (4, 0, 0)), head.voxels)),
    ],
)
def test_motion_and_ghosts_are_named(philips, brain, measure, spoiled):
    assert measure in raised(philips.made(spoiled(philips)), brain)


@pytest.mark.parametrize(("ghost", "noise", "level"), [(0.05, 0.04, "pass"), (0.4, 0, "review"), (0, 0.2, "review")])
def test_ghosts_and_noise_beside_a_limb_ask_for_review(limb, ghost, noise, level):
    _, y, x = np.indices((20, 80, 120))
    leg = np.hypot(x - 35, y - 40) < 22
    grid = Grid((120, 80, 20), (2.0, 2.0, 2.0), (0.0, 0.0, 0.0))
    real, imaginary = np.random.default_rng(0).normal(0, noise, (2, *leg.shape))
    mr = grid.image(np.float32(100 * np.hypot(leg + ghost * np.roll(leg, 55, 2) + real, imaginary)))
    scan = cases.Scan.of(mr, grid.image(np.where(leg, np.float32(40), -1000)), grid.image(leg), mr * 0)
    assert {check.name: check.level for check in check_image(mr, scan, limb.qa).checks}["artefacts"] == level


@pytest.mark.parametrize(("radius_mm", "level"), [(10, "pass"), (25, "review"), (42, "review")])
def test_metal_at_the_teeth_is_a_void(philips, brain, radius_mm, level):
    molars = philips.distance((25, -50, -100)) < radius_mm
    assert cases.without_network(philips.made(philips.voxels * ~molars), brain)["signal-void"].level == level


@pytest.mark.parametrize(("contrast", "passes"), [("t1", True), ("t2", False), ("pd", False)])
def test_real_t2_and_proton_density_are_told_from_t1(data, brain, contrast, passes):
    image = mr2ct.read_series(data / f"head/contrasts/{contrast}.nii.gz").image
    assert (cases.without_network(image, brain)["anatomy"].level == "pass") == passes


def test_a_huge_closed_cyst_asks_for_review_and_is_not_withheld(philips, brain):
    checks = cases.without_network(vary.tumour(philips, radius_mm=40, core=0.05), brain)
    assert checks["signal-void"].level == "review"
    assert "fail" not in {check.level for check in checks.values()}
