"""A plan under sampled setup and range errors, on both CTs."""

from collections.abc import Callable, Sequence

import numpy as np
import SimpleITK as sitk

from mr2ct.core.strict_model import StrictModel
from mr2ct.dose.analysis.dvh import Dvh
from mr2ct.dose.engines import pencil_beam
from mr2ct.dose.engines.beam_set import BeamSet
from mr2ct.dose.engines.grid import covering
from mr2ct.dose.structures.roi import Roi
from mr2ct.imaging.grid import Grid

SETUP_SD_MM = 1.2
RANGE_SD = 0.016
KEPT_FRACTION = 0.9
POINTS = ("d95_gy", "d5_gy", "d2_gy", "dmean_gy")
SEED = 0


class Band(StrictModel):
    """The spread of one structure's dose over the scenarios, on one CT."""

    nominal: dict[str, float]
    worst: dict[str, float]
    """Of the scenarios kept: the lowest D95, and the highest D5, D2 and Dmean."""
    low_curve_percent: list[float]
    high_curve_percent: list[float]


class StructureBands(StrictModel):
    """One structure's bands on both CTs."""

    name: str
    real: Band
    synthetic: Band


class Robustness(StrictModel):
    """The bands of each structure. Each CT sees the same scenarios, and drops the tenth with the lowest target D95."""

    scenarios: int
    kept: int
    setup_sd_mm: float = SETUP_SD_MM
    range_sd_percent: float = 100 * RANGE_SD
    structures: list[StructureBands]


def sample_scenarios(count: int) -> np.ndarray:
    """Rows of (x, y, z shift in mm, relative range error). The first row is the nominal case, which is not counted."""
    errors = np.random.default_rng(SEED).normal(0, [SETUP_SD_MM] * 3 + [RANGE_SD], (count, 4))
    return np.vstack([np.zeros(4), errors])


def robustness(
    plan: BeamSet,
    scale: float,
    densities: Sequence[sitk.Image],
    structures: Sequence[Roi],
    levels_gy: np.ndarray,
    count: int,
    done: Callable[[float], None],
) -> Robustness:
    """Calculates `count` scenarios on the real and the synthetic CT's `densities`. `done` hears the share finished."""
    grid = Grid.of(densities[0])
    region = covering([each.mask for each in structures], grid, 2 * grid.spacing[0])
    scenarios, kept = sample_scenarios(count), round(KEPT_FRACTION * count)
    rows = []
    for number, (*shift_mm, range_error) in enumerate(scenarios):
        done(number / len(scenarios))
        scaled = [density * (1 + range_error) for density in densities]
        doses = scale * np.sum(list(pencil_beam.doses(plan.shifted(np.array(shift_mm)), scaled, region)), axis=0)
        rows.append([[_summary(Dvh.of(grid.image(dose), each), levels_gy) for each in structures] for dose in doses])
    bands = []
    for table in np.swapaxes(rows, 0, 1):  # for each CT: (scenario, structure, figure)
        best = 1 + np.argsort(table[1:, 0, 0])[-kept:]
        bands.append([_band(table[0, index], table[best, index]) for index in range(len(structures))])
    paired = zip(structures, *bands, strict=True)
    return Robustness(
        scenarios=count,
        kept=kept,
        structures=[StructureBands(name=each.name, real=real, synthetic=other) for each, real, other in paired],
    )


def _summary(dvh: Dvh, levels_gy: np.ndarray) -> np.ndarray:
    points = dvh.points()
    return np.r_[[getattr(points, name) for name in POINTS], dvh.percent_receiving(levels_gy).round(2)]


def _band(nominal: np.ndarray, kept: np.ndarray) -> Band:
    low, high, count = kept.min(axis=0), kept.max(axis=0), len(POINTS)
    return Band(
        nominal=dict(zip(POINTS, nominal[:count], strict=True)),
        worst=dict(zip(POINTS, [low[0], *high[1:count]], strict=True)),
        low_curve_percent=low[count:].tolist(),
        high_curve_percent=high[count:].tolist(),
    )
