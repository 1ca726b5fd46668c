"""Finds a head's pose from the MR alone, by matching it to the mean mid-sagittal and coronal planes.

Sinuses lie low in front and the cerebellum low behind, so the match tells up from down and front from back. It cannot
tell left from right.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import permutations, product

import numpy as np
from scipy import ndimage

from mr2ct.bundle.limits import ATLAS_ANGLES, ATLAS_RADII, AtlasPlane, HeadAtlas
from mr2ct.qa.scan import Scan, Voxels, offsets_mm

UPRIGHT_WITHIN_DEG = 64
_CELL_MM = 4.0
_DRAWN_OUT_CELLS = 10
_CENTRE_BELOW_VERTEX_MM = 85.0
_CLEAR_LIKENESS, _CLEAR_LEAD = 0.82, 0.05
_SIDEWAYS_DEG = 14.0 * np.array([(0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)])
_SIZES = (0.7, 1.3)
# Two upright planes say little of a turn about the line that they share, so steps in it are held back.
_DAMPING = 2e-5 * np.diag([1, 1, 1, 1, 1, 30, 1])
# The folds of a brain make a move within the planes look costlier than it is, so those steps are lengthened.
_STRIDES = np.array([1, 1.5, 1.5, 4, 1, 1, 2])

RADII_MM = 8.0 + 6.0 * np.arange(ATLAS_RADII)
_ANGLES = 2 * np.pi * np.arange(ATLAS_ANGLES) / ATLAS_ANGLES
# (radius, angle, 3), towards the head's own left, back and top.
SAGITTAL_MM = RADII_MM[:, None, None] * np.column_stack([0 * _ANGLES, np.cos(_ANGLES), np.sin(_ANGLES)])
CORONAL_MM = SAGITTAL_MM[..., [1, 0, 2]]


@dataclass(frozen=True, eq=False)
class Head:
    """A head's pose. The columns of `axes` point to its own left, back and top. `size` is 1 for the mean head."""

    centre_mm: np.ndarray
    axes: np.ndarray
    size: float = 1.0
    likeness: float = 0.0

    @property
    def tilt_deg(self) -> float:
        """The angle between the head's own axes and the patient's."""
        return float(np.degrees(np.arccos(np.clip((np.trace(self.axes) - 1) / 2, -1, 1))))

    def points_mm(self, own_mm: np.ndarray) -> np.ndarray:
        """Where points lie that are given in the head's own frame."""
        return self.centre_mm + own_mm @ (self.axes.T * self.size)


@dataclass(frozen=True, eq=False)
class Template:
    """Points in the head's own frame, the mean silhouette at each, and weights that sum to 1."""

    points_mm: np.ndarray
    mean: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, *planes: tuple[np.ndarray, AtlasPlane]) -> "Template":
        """The template of some atlas planes, each given with its points."""

        def digits(rows: Iterable[str]) -> np.ndarray:
            return np.array(list("".join(rows)), float) / 9

        points_mm = np.concatenate([points.reshape(-1, 3) for points, _ in planes])
        mean = np.concatenate([digits(plane.mean) for _, plane in planes])
        weight = np.concatenate([digits(plane.weight) for _, plane in planes])
        return cls(points_mm[weight > 0], mean[weight > 0], weight[weight > 0] / weight.sum())

    @cached_property
    def pattern(self) -> np.ndarray:
        """The mean silhouette, standardised."""
        return self.standardised(self.mean)[0]

    def standardised(self, values: np.ndarray) -> tuple[np.ndarray, float]:
        """The values with a weighted mean of 0 and variance of 1, and the deviation that they had."""
        centred = values - self.weight @ values
        deviation = max(float(np.sqrt(self.weight @ centred**2)), 0.01)
        return centred / deviation, deviation

    def judged(self, volume: Voxels, head: Head) -> Head:
        """The pose with its `likeness`: the weighted correlation of the image and the template."""
        values, _ = self.standardised(volume.at(head.points_mm(self.points_mm), order=0))
        return replace(head, likeness=float(self.weight @ (values * self.pattern)))

    def fitted(self, volume: Voxels, head: Head, steps: int) -> Head:
        """The best pose on a path of damped Gauss-Newton steps in shift, turn and size."""
        best, own = replace(head, likeness=-1.0), self.points_mm
        for _ in range(steps):
            points_mm = head.points_mm(own)
            values, deviation = self.standardised(volume.at(points_mm))
            if (likeness := float(self.weight @ (values * self.pattern))) > best.likeness:
                best = replace(head, likeness=likeness)
            slope = volume.slope_at(points_mm) @ head.axes / deviation
            # For one millimetre, one degree and one per cent.
            effects = np.column_stack([slope, np.cross(own, slope) * np.radians(1), (own * slope).sum(axis=1) / 100])
            effects -= self.weight @ effects
            weighted = effects.T * self.weight
            change = np.linalg.solve(weighted @ effects + _DAMPING, weighted @ (self.pattern - values))
            change = np.clip(change * _STRIDES, -12, 12)
            size = min(max(head.size * (1 + change[6] / 100), _SIZES[0]), _SIZES[1])
            head = Head(head.centre_mm + head.axes @ change[:3], head.axes @ rotation(change[3:6]), size)
        return best


def find_head(volume: Voxels, atlas: HeadAtlas) -> tuple[Head, Head]:
    """The best upright pose in a `silhouette`, and the best turned one. What is no head gets a low `likeness`."""
    template = Template.of((SAGITTAL_MM, atlas.sagittal), (CORONAL_MM, atlas.coronal))

    def best_start(centre_mm: np.ndarray, orientations: Iterable[np.ndarray]) -> Head:
        return max((template.judged(volume, Head(centre_mm, axes)) for axes in orientations), key=_merit)

    def climbed(starts: Sequence[Head]) -> list[Head]:
        trials = [template.fitted(volume, start, 5) for start in starts]
        return [starts[0], *trials, template.fitted(volume, max(trials, key=_merit), 6)]

    middle_under = cache(lambda *up: _middle_under(volume, np.array(up)))
    level, *tilts = (rotation(np.array(degrees)) for degrees in product((0, -25, 25), repeat=3))
    nods = [rotation(np.array([degrees, 0, 0])) for degrees in (0, -25, 25)]
    turns = [best_start(middle_under(*axes[:, 2]), (axes @ nod for nod in nods)) for axes in _quarter_turns()]
    turns = sorted(turns, key=_merit, reverse=True)[:4]
    straight = [best_start(middle_under(0, 0, 1), some) for some in ([level], tilts)]
    heads = climbed(straight) + climbed(turns)
    upright, turned = _best_two(heads)
    if upright.likeness < max(_CLEAR_LIKENESS, turned.likeness + _CLEAR_LEAD):
        # The thin skull must nearly match before a climb finds it, so a doubtful head gets a wider search.
        straight += [Head(middle_under(0, 0, 1), rotation(np.array([nod, 0, 0]))) for nod in (-40, -20, 20, 40)]
        for starts in ([upright, *straight], [turned, *turns]):
            heads += climbed(
                [max((template.judged(volume, one) for one in _near(start)), key=_merit) for start in starts]
            )
        for best in _best_two(heads):
            heads += climbed([Head(best.centre_mm, best.axes @ rotation(turn), best.size) for turn in _SIDEWAYS_DEG])
    return _best_two(heads)


def silhouette(scan: Scan) -> Voxels:
    """A coarse image in which tissue is 1 whatever its brightness, so that fat, contrast and shading matter little."""
    coarse = scan.mr.shrunk(_CELL_MM)
    brain = sum(np.square(offset) for offset in offsets_mm(coarse.grid, centre_under(coarse))) < 60**2
    level = max(float(np.percentile(coarse.voxels[brain], 60)), 0.2) if np.any(brain) else 1.0
    tissue = ndimage.gaussian_filter(np.minimum(coarse.voxels / (0.85 * level), 1), 0.6)
    # A scan that ends at the skull base must not look like a head with nothing under it.
    grid, below = coarse.grid, _DRAWN_OUT_CELLS
    grid = replace(
        grid, size=(*grid.size[:2], grid.size[2] + below), origin=tuple(grid.points(np.array([0, 0, -below])))
    )
    return Voxels(np.pad(tissue, ((below, 0), (0, 0), (0, 0)), "edge"), grid)


def centre_under(volume: Voxels) -> np.ndarray:
    """Where the head's centre lies if the highest tissue is its vertex."""
    return _middle_under(volume, np.array([0, 0, 1]))


def rotation(degrees: np.ndarray) -> np.ndarray:
    """The matrix that turns about a vector by its length in degrees."""
    length = float(np.sqrt(degrees @ degrees))
    x, y, z = degrees / (length or 1)
    cross, angle = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]), np.radians(length)
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def _best_two(heads: Sequence[Head]) -> tuple[Head, Head]:
    upright = max((head for head in heads if head.tilt_deg <= UPRIGHT_WITHIN_DEG), key=_merit)
    turned = (head for head in heads if head.tilt_deg > UPRIGHT_WITHIN_DEG)
    return upright, max(turned, key=lambda head: head.likeness)


def _near(head: Head) -> list[Head]:
    shifts_mm = product((0,), (0, -10, 10), (0, -8, 8))
    return [
        Head(head.centre_mm + head.axes @ shift, head.axes, size) for shift in shifts_mm for size in (0.92, 1, 1.09)
    ]


def _merit(head: Head) -> float:
    """A round skull fits almost as well when it is turned a little, so of two near equals the straighter wins."""
    return head.likeness - 0.0007 * min(head.tilt_deg, UPRIGHT_WITHIN_DEG)


def _middle_under(volume: Voxels, up: np.ndarray) -> np.ndarray:
    points_mm = volume.tissue_points_mm
    if not len(points_mm):
        return np.array(volume.grid.origin)
    height_mm = points_mm @ up
    top_mm = np.quantile(height_mm, 0.998)
    cap = height_mm > top_mm - 70
    return points_mm[cap].mean(axis=0) + up * (top_mm - _CENTRE_BELOW_VERTEX_MM - height_mm[cap].mean())


def _quarter_turns() -> list[np.ndarray]:
    """Every way in which a header can swap or reverse axes, but for a left-right mirror."""
    every = (np.eye(3)[:, order] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3))
    return [axes for axes in every if np.linalg.det(axes) > 0 and np.trace(axes) < 3]
