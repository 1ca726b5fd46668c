"""The pencil beam and Monte Carlo against physics, and against each other."""

import numpy as np
import pytest

from mr2ct.core.errors import UsageError
from mr2ct.dose.analysis.ranges import range_shifts_mm
from mr2ct.dose.engines.monte_carlo import MonteCarlo
from mr2ct.dose.engines.pencil_beam import beam_axes
from mr2ct.imaging.calibration import GENERIC_CURVE, Curve
from mr2ct.imaging.grid import Grid, array_of
from tests.dose.phantoms import centroid_mm, pencil_dose, proton_field, tank

DOUBLING = Curve("test", (-1000, 0, 1000), (0.001, 1, 2))


@pytest.mark.parametrize(
    ("slab_hu", "curve", "shift_mm"), [(1000, DOUBLING, -18), (-500, DOUBLING, 9), (1000, GENERIC_CURVE, -9.35)]
)
def test_a_slab_moves_the_range_by_its_water_equivalent_thickness(slab_hu, curve, shift_mm):
    water, slab = (pencil_dose(proton_field(), tank(hu), curve) for hu in (0, slab_hu))
    shifts = range_shifts_mm(water, slab, beam_axes(0, 0))
    assert len(shifts) > 100
    np.testing.assert_allclose(shifts, shift_mm, atol=0.3)


def test_metal_keeps_the_stopping_power_of_the_clinic_s_curve():
    steel = Curve("test", (-1000, 0, 9000), (0.001, 1, 4))
    water, slab = (pencil_dose(proton_field(120), tank(hu, size=(40, 40, 16)), steel) for hu in (3000, 9000))
    assert range_shifts_mm(water, slab, beam_axes(0, 0)).mean() == pytest.approx(-36, abs=0.5)


@pytest.mark.parametrize(
    "field",
    [{}, {"gantry_deg": 60, "couch_deg": 30, "spots": [(15, -9)], "mev": 85}, {"shifter_mm": 30, "mev": 124}],
    ids=["broad", "oblique and off the axis", "range shifter"],
)
def test_monte_carlo_puts_the_same_dose_in_the_same_place(mcsquare, field):
    plan, ct = proton_field(**field).shifted(np.array([4.0, -3.0, 2.0])), tank()
    (simulated,) = MonteCarlo.find(DOUBLING, 20_000).beam_doses(plan, ct)
    simulated, pencil = Grid.of(ct).image(simulated * (array_of(ct) > -500)), pencil_dose(plan, ct)
    assert array_of(simulated).sum() == pytest.approx(array_of(pencil).sum(), rel=0.04)
    np.testing.assert_allclose(centroid_mm(simulated, 0.05), centroid_mm(pencil, 0.05), atol=1.5)


def test_monte_carlo_sees_a_slab_on_the_beam_s_side(mcsquare):
    engine = MonteCarlo.find(DOUBLING, 20_000)
    water, bone = (Grid.of(tank()).image(next(engine.beam_doses(proton_field(), tank(hu)))) for hu in (0, 1000))
    # Bone stops a tenth less than water for each gram.
    assert np.median(range_shifts_mm(water, bone, beam_axes(0, 0))) == pytest.approx(-18 * (2 * 0.9 - 1), abs=1.5)


def test_monte_carlo_without_the_program_says_how_to_get_it(monkeypatch):
    monkeypatch.delenv("MR2CT_MCSQUARE", raising=False)
    with pytest.raises(UsageError, match="make mcsquare"):
        MonteCarlo.find(DOUBLING, 1000)
