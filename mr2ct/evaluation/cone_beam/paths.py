"""Compares water-equivalent path lengths, with the cone-beam CT reduced to classes of tissue."""

from dataclasses import dataclass

import numpy as np

from mr2ct.evaluation.cone_beam.bone import BONE_EXCESS_HU
from mr2ct.evaluation.cone_beam.pair import AlignedPair
from mr2ct.imaging.calibration import GENERIC_CURVE
from mr2ct.imaging.grid import sample
from mr2ct.imaging.hounsfield import AIR_HU

SOFT_TISSUE_HU, SPONGY_BONE_HU, DENSE_BONE_HU = 25, 350, 1000
_DENSE_EXCESS_HU = 550
_RAYS = 600
_STEP_MM = 1.0
_SHORTEST_MM = 30.0


@dataclass(frozen=True, eq=False)
class Paths:
    """Water-equivalent lengths of rays from one point to the skin, or to the edge of what can be compared."""

    synthetic_mm: np.ndarray
    cone_beam_mm: np.ndarray


def tissue_classes_hu(pair: AlignedPair) -> np.ndarray:
    """Returns the cone-beam CT with one value each for air, soft tissue, spongy bone and dense bone."""
    excess_hu = np.where(pair.cone_beam.bone_field, pair.cone_beam.excess_hu, 0)
    classes = [~pair.seen, excess_hu >= _DENSE_EXCESS_HU, excess_hu >= BONE_EXCESS_HU]
    return np.select(classes, [AIR_HU, DENSE_BONE_HU, SPONGY_BONE_HU], SOFT_TISSUE_HU).astype(np.float32)


def compare_paths(pair: AlignedPair) -> Paths:
    """Casts rays evenly in all directions from the middle of the tissue that is compared."""
    grid = pair.grid
    tissue = np.argwhere(pair.seen & pair.region)
    if not len(tissue):
        return Paths(np.empty(0), np.empty(0))
    middle = tissue[np.linalg.norm(tissue - tissue.mean(axis=0), axis=1).argmin()]
    point_mm = grid.points(middle[::-1])
    reach_mm = np.linalg.norm(grid.corners() - point_mm, axis=1).max()
    points = point_mm + _directions()[:, None] * np.arange(_STEP_MM / 2, reach_mm, _STEP_MM)[:, None]
    counted = np.logical_and.accumulate(sample(grid.image(pair.region), points) > 0.5, axis=1)
    kept = counted.sum(axis=1) * _STEP_MM >= _SHORTEST_MM

    def lengths_mm(hu: np.ndarray) -> np.ndarray:
        return (sample(grid.image(GENERIC_CURVE(hu)), points[kept]) * counted[kept]).sum(axis=1) * _STEP_MM

    return Paths(lengths_mm(np.where(pair.body, pair.hu, AIR_HU)), lengths_mm(tissue_classes_hu(pair)))


def _directions() -> np.ndarray:
    """Unit vectors on a Fibonacci spiral."""
    z = np.linspace(-1, 1, 2 * _RAYS + 1)[1::2]
    angle = np.pi * (3 - np.sqrt(5)) * np.arange(_RAYS)
    return np.column_stack([np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z])
