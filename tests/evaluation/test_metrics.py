import numpy as np
import pytest
from skimage.metrics import structural_similarity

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


def test_ssim_is_that_of_scikit_image():
    real, noise = np.random.default_rng(0).normal(0, 300, (2, 12, 13, 14))
    _, theirs = structural_similarity(real + 1024, real + noise + 1024, data_range=4095, full=True)
    np.testing.assert_allclose(metrics.ssim_map(real, real + noise), theirs, atol=1e-4)


def test_a_cut_face_is_not_skin():
    _, y, x = np.ogrid[:5, -40:41, -40:41]
    wide, narrow = (np.broadcast_to(np.hypot(x, y) < radius, (5, 81, 81)) for radius in (30, 26))
    distance = metrics.outline_distance(wide, narrow, (3, 0.5, 0.5), np.broadcast_to(x < 10, wide.shape))
    assert (distance.mean_mm, distance.max_mm) == pytest.approx((2, 2.2), abs=0.25)


def test_a_face_just_inside_a_cut_is_not_skin_either():
    _, y, x = np.ogrid[:9, -40:41, -40:41]
    whole, within = (np.broadcast_to(each, (9, 81, 81)) for each in (np.hypot(x, y) < 30, x < 10))
    assert metrics.outline_distance(whole, whole & (x < 9), (3, 1, 1), within).mean_mm < 0.05
