import numpy as np
import pytest

from mr2ct.imaging.grid import Grid, array_of
from mr2ct.imaging.outline import body_outline, outline_without_supports
from tests.dose.phantoms import drawn

PARTS = {
    "trunk": lambda x, y: np.hypot(x, y) < 40,
    "arm": lambda x, y: np.hypot(x - 65, y) < 15,
    "couch": lambda x, y: abs(y - 60) < 8,
    "marker": lambda x, y: np.hypot(x + 60, y) < 4,
}


def ct_of(*names):
    ct = drawn(
        lambda x, y, z: np.where(np.any([PARTS[name](x, y) for name in names], axis=0), 0, -1000), (90, 80, 30), 2
    )
    return array_of(ct), Grid.of(ct)


@pytest.mark.parametrize(("share", "kept"), [(0, ("trunk", "arm")), (0.25, ("trunk",))])
def test_small_parts_are_detached(share, kept):
    body, detached = body_outline(*ct_of("trunk", "arm", "marker"), smallest_share=share)
    assert np.array_equal(body, ct_of(*kept)[0] == 0)
    assert (len(detached), detached[-1].centre_lps_mm) == (3 - len(kept), (-60, 0, 0))


def test_a_solid_couch_is_a_support_and_an_arm_is_not():
    assert np.array_equal(outline_without_supports(*ct_of(*PARTS)), ct_of("trunk", "arm")[0] == 0)
