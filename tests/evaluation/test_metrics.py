import numpy as np
import pytest

from mr2ct.evaluation import metrics

REAL, SYNTHETIC = np.array([0, 100, 1000, 30000], np.int16), np.array([10, 70, 900, -30000], np.int16)
MASK = np.array([True, True, True, False])


def test_figures_worked_out_by_hand():
    assert metrics.mean_absolute_error(REAL, SYNTHETIC, MASK) == pytest.approx(140 / 3)
    assert metrics.mean_error(REAL, SYNTHETIC, MASK) == pytest.approx(-40)
    assert metrics.psnr_db(REAL, SYNTHETIC, MASK) == pytest.approx(10 * np.log10(1000**2 / (11_000 / 3)))
    assert metrics.ncc(REAL, 5 - 2 * REAL.astype(float), MASK) == pytest.approx(-1)
    assert metrics.dice(MASK, MASK[::-1]) == pytest.approx(2 / 3)
    assert metrics.mean_error(REAL, SYNTHETIC, ~MASK) == -60_000


def test_undefined_figures_are_none():
    assert (
        metrics.psnr_db(REAL, REAL, MASK)
        is metrics.ncc(REAL, 0 * REAL, MASK)
        is metrics.dice(REAL < 0, REAL < 0)
        is None
    )


@pytest.mark.parametrize("slices", [1, 4, 9])
def test_ssim_of_two_flat_images_of_any_thickness(slices):
    water, c1 = np.zeros((slices, 8, 8)), 40.95**2
    expected = (2 * 1024 * 1536 + c1) / (1024**2 + 1536**2 + c1)
    np.testing.assert_allclose(metrics.ssim_map(water, water + 512), np.full(water.shape, expected), atol=1e-4)


def test_a_cut_face_is_not_skin():
    _, y, x = np.ogrid[:5, -40:41, -40:41]
    wide, narrow = (np.broadcast_to(np.hypot(x, y) < radius, (5, 81, 81)) for radius in (30, 26))
    distance = metrics.outline_distance(wide, narrow, (3, 0.5, 0.5), np.broadcast_to(x < 10, wide.shape))
    assert (distance.mean_mm, distance.max_mm) == pytest.approx((2, 2.2), abs=0.25)


def test_a_face_just_inside_a_cut_is_not_skin_either():
    _, y, x = np.ogrid[:9, -40:41, -40:41]
    whole, within = (np.broadcast_to(each, (9, 81, 81)) for each in (np.hypot(x, y) < 30, x < 10))
    assert metrics.outline_distance(whole, whole & (x < 9), (3, 1, 1), within).mean_mm < 0.05
