import numpy as np
import pytest

from mr2ct.imaging.grid import Grid
from mr2ct.imaging.outline import DetachedObject
from mr2ct.synthesis.markers import with_markers

GRID = Grid((90, 90, 90), (1.0, 1.0, 1.0), (-45.0, -45.0, -45.0))
Z, Y, X = (one - 45 for one in np.indices(GRID.shape, sparse=True))
RADIUS = np.sqrt(X**2 + Y**2 + Z**2)
BODY = RADIUS < 30
TISSUE = np.float32(100 * BODY)


def test_a_marker_that_the_network_left_out_is_found_once_in_its_place():
    mr = TISSUE + 200 * ((X - 35) ** 2 + (Y + 3) ** 2 + (Z - 1) ** 2 < 4**2)
    in_ct_too, only_in_ct = DetachedObject((36.0, -3.0, 1.0), 0.1), DetachedObject((0.0, 40.0, 0.0), 2.0)
    other, marker = with_markers([in_ct_too, only_in_ct], mr, BODY, GRID)
    assert other == only_in_ct
    assert marker.centre_lps_mm == (35, -3, 1)
    assert marker.volume_ml == pytest.approx(0.268, rel=0.1)


def test_noise_ghosts_and_bright_skin_are_no_markers():
    noise = np.abs(np.random.default_rng(0).normal(0, 35, GRID.shape))
    for mr in (
        TISSUE + noise,
        TISSUE + 0.3 * np.roll(TISSUE, 12, 1),
        TISSUE + 200 * (~BODY & (RADIUS < 30.9) & (X > 20)),
    ):
        assert with_markers([], mr, BODY, GRID) == []
