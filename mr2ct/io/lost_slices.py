"""Finds a slice that is blank where tissue runs through it, whichever way the volume was turned or resampled since."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from mr2ct.imaging.signal import foreground_level

_SAMPLES_ACROSS = 28
_BLANK_SHARE = 0.4
_DARK_SHARE = 0.8  # anatomy can darken much from one thick slice to the next, as at the lungs
_DARK_SHARE_IN_PLANE = 0.97  # the plates and rods of a test phantom cross nearly all of it
_SMALLEST_SECTION = 0.1  # of the largest
_TAPER = 0.85
_WIDEST_OBLIQUE_MM = 12
_FLATNESS = 0.75  # voxels
_SHEET_SHARE = 0.6
_SPARED_SHARE = 0.035
_FEWEST_POINTS = 50
_TRIED_PLANES = 1500


@dataclass(frozen=True)
class LostSlice:
    """The array axis that a lost slice lies across, and its index along it. An oblique one has its middle there."""

    axis: int
    index: int


def find_lost_slice(signal: np.ndarray, spacing_mm: Sequence[float]) -> LostSlice | None:
    """Returns a lost slice, if any. `signal` is zero in air and indexed (z, y, x); the spacing runs (x, y, z)."""
    samples = [_sample(signal, axis) for axis in range(3)]
    level = foreground_level(samples[0], 50)
    for axis, sample in enumerate(samples):
        sample /= level
        index = _lost_plane(sample, _DARK_SHARE if axis == 0 else _DARK_SHARE_IN_PLANE)
        if index is None:
            index = _lost_oblique_plane(sample, spacing_mm[2 - axis])
        if index is not None:
            return LostSlice(axis, index)
    return None


def _sample(signal: np.ndarray, axis: int) -> np.ndarray:
    """Every plane across one axis, at about a thousand points."""
    planes = np.moveaxis(signal, axis, 0)
    rows, columns = (max(1, count // _SAMPLES_ACROSS) for count in planes.shape[1:])
    return np.array(planes[:, ::rows, ::columns], np.float32, order="C")


def _lost_plane(sample: np.ndarray, dark_share: float) -> int | None:
    """The first plane at which most of the tissue stops, to go on further along. Tissue has a signal of about 1."""
    flat = sample == sample.min(axis=(1, 2), keepdims=True)
    bright = (sample > 0.5) & ~flat
    areas = bright.sum(axis=(1, 2))
    resumes = np.logical_or.accumulate(bright[::-1])[::-1]
    interrupted = bright[:-1] & resumes[1:]
    blank = (interrupted & flat[1:]).sum(axis=(1, 2))
    dark = (interrupted & (sample[1:] < 0.25 * np.maximum(sample[:-1], 1))).sum(axis=(1, 2))
    mostly_lost = (blank > _BLANK_SHARE * areas[:-1]) | (dark > dark_share * areas[:-1])
    for before in np.flatnonzero(mostly_lost & (areas[:-1] > _SMALLEST_SECTION * areas.max())):
        if not _is_gap_between_limbs(areas, int(before)):
            return int(before) + 1
    return None


def _is_gap_between_limbs(areas: np.ndarray, before: int) -> bool:
    """Whether the tissue tapers towards the gap from both sides, as two legs do. A cut through one body does not."""
    after = before + 1 + int(np.argmax(areas[before + 1 :] > 0.5 * areas[before]))
    if before < 2 or after + 2 >= len(areas):
        return False
    return bool(areas[before] < _TAPER * areas[before - 2] and areas[after] < _TAPER * areas[after + 2])


def _lost_oblique_plane(sample: np.ndarray, step_mm: float) -> int | None:
    """The middle of a thin, dark sheet of even thickness that crosses all the tissue in one plane, at any slant.

    Anatomy has dark sheets too, but that between the hemispheres spares the scalp, and that between two thighs bends.
    """
    reach = max(2, round(_WIDEST_OBLIQUE_MM / 2 / step_mm))
    around = _closed(sample, reach)
    in_tissue = around > 0.5
    dips = _dips(in_tissue & (sample < 0.6 * around))
    plane = _best_plane(dips[:, :3])
    if plane is None:
        return None
    on_plane = dips[np.abs(dips[:, :2] @ plane[:2] + plane[2] - dips[:, 2]) <= _FLATNESS]
    widths = np.bincount(on_plane[:, 3].astype(int), minlength=2)
    evenly_thick = (widths[:-1] + widths[1:]).max()
    rows, columns = np.mgrid[: sample.shape[1], : sample.shape[2]]
    depths = np.rint(plane[0] * rows + plane[1] * columns + plane[2]).astype(int)
    crossed = (depths > 0) & (depths < len(sample) - 1)
    crossed[crossed] = in_tissue[depths[crossed], rows[crossed], columns[crossed]]
    middle = depths[crossed], rows[crossed], columns[crossed]
    # Where two limbs come close, the gap is much smaller than the sections on both its sides.
    sides = [np.clip(depths + offset, 0, len(sample) - 1) for offset in (-3 * reach, 3 * reach)]
    beside = min(in_tissue[side, rows, columns].sum() for side in sides)
    smallest = max(_SMALLEST_SECTION * in_tissue.sum(axis=(1, 2)).max(), _TAPER * beside, _FEWEST_POINTS)
    if crossed.sum() < smallest or evenly_thick < _SHEET_SHARE * crossed.sum():
        return None
    remaining = sample[middle] / around[middle]
    # Interpolation leaves up to half of the signal in a single lost slice. One that was only dim is nowhere black.
    is_black = np.percentile(remaining, 25) < 0.15
    spares_nothing = np.mean(remaining > 0.8) <= _SPARED_SHARE
    return int(np.median(middle[0])) if is_black and spares_nothing else None


def _closed(sample: np.ndarray, reach: int) -> np.ndarray:
    """The signal with every dip along the first axis filled that is at most twice `reach` wide."""
    padded = np.pad(sample, ((2 * reach, 2 * reach), (0, 0), (0, 0)))
    for extreme in (np.maximum, np.minimum):
        length = len(padded) - 2 * reach
        padded = reduce(extreme, (padded[start : start + length] for start in range(2 * reach + 1)))
    return padded


def _dips(dark: np.ndarray) -> np.ndarray:
    """The row, column, middle and width of each run of dark voxels along the first axis."""
    edges = np.argwhere(np.diff(np.moveaxis(dark, 0, -1), prepend=False, append=False))
    starts, stops = edges[::2, 2], edges[1::2, 2]
    return np.column_stack([edges[::2, :2], (starts + stops - 1) / 2, stops - starts])


def _best_plane(points: np.ndarray) -> np.ndarray | None:
    """The a, b and c of the plane depth = a row + b column + c that most points lie on, by random sample consensus."""
    if len(points) < _FEWEST_POINTS:
        return None
    places = np.column_stack([points[:, :2], np.ones(len(points))])
    depths = points[:, 2]
    random = np.random.default_rng(0)
    triples = random.integers(len(points), size=(_TRIED_PLANES, 3))
    triples = triples[np.abs(np.linalg.det(places[triples])) > 20]
    if not len(triples):
        return None
    planes = np.linalg.solve(places[triples], depths[triples, None])[..., 0]
    tested = points[random.integers(len(points), size=150)].astype(np.float32)
    a, b, c = planes.T.astype(np.float32)[..., None]
    support = np.count_nonzero(np.abs(a * tested[:, 0] + b * tested[:, 1] + c - tested[:, 2]) < 1, axis=1)
    plane = planes[support.argmax()]
    for _ in range(3):
        near = np.abs(places @ plane - depths) < 1
        plane = np.linalg.lstsq(places[near], depths[near])[0]
    return plane
