import numpy as np
import pytest
import SimpleITK as sitk
from monai import transforms

import mr2ct
import mr2ct_models
from mr2ct.bundle.manifest import Network, Normalisation, Preprocessing, Tile
from mr2ct.synthesis.normalisation import normalise
from tests.bundles import identity_bundle
from tests.models.cohorts import GRID, limb

MR, _, MASK = limb(0)
SIGNAL, BODY = sitk.GetArrayFromImage(MR), sitk.GetArrayFromImage(MASK) > 0


@pytest.mark.parametrize(
    ("rule", "theirs"),
    [
        ({"kind": "z-score"}, transforms.NormalizeIntensity()),
        ({"kind": "z-score", "over": "nonzero", "outside": 0}, transforms.NormalizeIntensity(nonzero=True)),
        ({"kind": "min-max"}, transforms.ScaleIntensity()),
        ({"kind": "min-max", "range": (-1, 1)}, transforms.ScaleIntensity(-1, 1)),
        (
            {"kind": "clipped-percentile", "percentiles": (60, 98)},
            transforms.ScaleIntensityRangePercentiles(60, 98, 0, 1, clip=True),
        ),
    ],
)
def test_each_kind_gives_what_monai_gives(rule, theirs):
    masked = GRID.image(SIGNAL * BODY)
    ours = normalise(masked, masked, Normalisation(**rule))
    assert ours.dtype == np.float32
    np.testing.assert_allclose(ours, theirs(SIGNAL[None] * BODY)[0], atol=1e-5)


def test_statistics_over_the_body_leave_the_air_out():
    scaled = normalise(MR, MR, Normalisation(kind="z-score", over="body"))
    assert (scaled[BODY].mean(), scaled[BODY].std()) == pytest.approx((0, 1), abs=0.05)
    assert scaled[0, 0, 0] < -1.5
    assert normalise(MR, MR, Normalisation(kind="z-score", over="body", outside=0))[0, 0, 0] == 0


def test_a_blank_mr_is_refused():
    with pytest.raises(mr2ct.InputError, match="blank"):
        normalise(MR * 0, MR * 0, Normalisation(kind="z-score", over="nonzero"))


def test_a_border_of_zeros_is_cropped_before_the_statistics_and_becomes_air(tmp_path):
    steps = Preprocessing(spacing_mm=GRID.spacing, crop_to_nonzero=True, normalisation=Normalisation(kind="z-score"))
    bundle = identity_bundle(tmp_path / "ours", preprocessing=steps, network=Network(dimensions=3, tile=Tile()))
    ct = mr2ct.synthesize(sitk.ConstantPad(MR, (5, 0, 0), (0, 3, 0)), mr2ct_models.load(bundle)).ct
    expected = np.pad((SIGNAL - SIGNAL.mean()) / SIGNAL.std(), [(0, 0), (0, 3), (5, 0)], constant_values=-1000)
    np.testing.assert_allclose(sitk.GetArrayFromImage(ct), expected, atol=1e-5)
