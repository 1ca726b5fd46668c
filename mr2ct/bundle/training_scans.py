"""Fingerprints by which a bundle recognises the scans that it was trained on.

A fingerprint comes from the voxels alone: at scattered points in tissue, whether the image is brighter or darker than
around them. No tag goes into it, so there is no ID to guess, and it is far too sparse to picture anyone. It survives
anonymising, another file format, resampling, bias correction and cropping. Another scan of the same person has another.
"""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.core.errors import ModelError
from mr2ct.imaging.grid import Grid, cell_means

TRAINING_SCANS_FILE = "training-scans.npz"

_POINTS = 2048
_TRIAL_POINTS = 32
_FLAT_MM = 0.01
_REACH_MM = 4.0
_CELL_MM = 1.5
_TISSUE_ABOVE_HU = -300
_FEWEST_SHARED_POINTS = 100
# Other patients' scans agree by up to 0.65. A plane agrees less with its volume, which is smoothed across it too.
_SAME_VOLUME_AGREEMENT, _SAME_PLANE_AGREEMENT = 0.95, 0.85

# `box_mm` is the centre of the tissue and its half-widths, in LPS. A sign is 0 where a point tells nothing.
Fingerprints = np.ndarray
_FINGERPRINT = np.dtype([("modality", "U2"), ("box_mm", np.float32, (2, 3)), ("signs", np.int8, _POINTS)])


def fingerprint_of(image: sitk.Image, modality: str) -> Fingerprints:
    """The fingerprint of one MR or CT, as an array of one. `np.concatenate` joins several."""
    scan = _CoarseScan.of(image, modality)
    box_mm = scan.tissue_box_mm()
    contrast = np.nan_to_num(scan.local_contrast(box_mm[:1], box_mm[1], np.arange(_POINTS))[0])
    # The fainter half is left out, since noise and rounding decide its signs.
    clear = np.abs(contrast) >= np.median(np.abs(contrast[contrast != 0])) if contrast.any() else False
    return np.array([(modality, box_mm, np.sign(contrast) * clear)], _FINGERPRINT)


def matching(image: sitk.Image, modality: str, fingerprints: Fingerprints) -> np.ndarray:
    """For each fingerprint, whether it is of this scan."""
    is_plane = fingerprints["box_mm"][:, 1].min(axis=1) < _FLAT_MM
    needed = np.where(is_plane, _SAME_PLANE_AGREEMENT, _SAME_VOLUME_AGREEMENT)
    return agreement(image, modality, fingerprints) >= needed


def agreement(image: sitk.Image, modality: str, fingerprints: Fingerprints) -> np.ndarray:
    """For each fingerprint, the share of its signs that the scan has too: about a half for another patient's."""
    scan = _CoarseScan.of(image, modality)
    own_centre_mm = scan.tissue_box_mm()[0]
    shares = np.zeros(len(fingerprints))
    for index in np.flatnonzero(fingerprints["modality"] == modality):
        _, (centre_mm, half_widths_mm), signs = fingerprints[index]
        points = np.flatnonzero(signs)
        # A converter may have lost the scan's origin, and a single plane the depth that it was cut at.
        centres_mm = np.array([centre_mm, own_centre_mm, *scan.along_normal_mm(centre_mm, half_widths_mm)])
        trial = points[:_TRIAL_POINTS]
        hits = (np.sign(scan.local_contrast(centres_mm, half_widths_mm, trial)) == signs[trial]).sum(axis=1)
        for contrast in scan.local_contrast(centres_mm[hits.argsort()[-2:]], half_widths_mm, points):
            shared = np.isfinite(contrast)
            if shared.sum() >= max(_FEWEST_SHARED_POINTS, len(points) / 4):
                shares[index] = max(shares[index], np.mean(np.sign(contrast[shared]) == signs[points[shared]]))
    return shares


def read_training_scans(bundle: Path) -> Fingerprints | None:
    """A bundle's fingerprints, or None if it has none."""
    if not (bundle / TRAINING_SCANS_FILE).exists():
        return None
    try:
        with np.load(bundle / TRAINING_SCANS_FILE) as stored:
            return stored["fingerprints"].astype(_FINGERPRINT, casting="equiv")
    except (OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile):
        raise ModelError(f"The bundle's {TRAINING_SCANS_FILE} is damaged. Copy the bundle again.") from None


def write_training_scans(bundle: Path, fingerprints: Sequence[Fingerprints]) -> None:
    """Stores fingerprints in a bundle, once each and sorted, so that their order says nothing of the patients."""
    distinct = sorted({one.tobytes() for one in np.concatenate(fingerprints)})
    np.savez_compressed(bundle / TRAINING_SCANS_FILE, fingerprints=np.frombuffer(b"".join(distinct), _FINGERPRINT))


@dataclass(frozen=True, eq=False)
class _CoarseScan:
    """A smoothed copy of a scan, indexed (z, y, x), and the value above which a voxel is tissue."""

    voxels: np.ndarray
    grid: Grid
    tissue_above: float

    @classmethod
    def of(cls, image: sitk.Image, modality: str) -> "_CoarseScan":
        fine = Grid.of(image)
        cell = np.clip(_CELL_MM / np.array(fine.spacing), 1, fine.size).astype(int)
        voxels = cell_means(sitk.GetArrayViewFromImage(image).astype(np.float32), cell[::-1].tolist())
        spacing_mm = cell * fine.spacing
        grid = Grid(voxels.shape[::-1], tuple(spacing_mm), tuple(fine.points((cell - 1) / 2)), fine.direction)
        voxels = ndimage.gaussian_filter(voxels, 1 / spacing_mm[::-1])
        return cls(voxels, grid, _TISSUE_ABOVE_HU if modality == "CT" else float(voxels.mean()) / 2)

    def tissue_box_mm(self) -> np.ndarray:
        """The centre of the tissue, and half-widths that take in most of it."""
        indices = np.argwhere(self.voxels >= min(self.tissue_above, self.voxels.max()))[:, ::-1]
        points_mm = self.grid.points(indices[:: len(indices) // 200_000 + 1])
        return np.array([points_mm.mean(axis=0), 1.6 * points_mm.std(axis=0)], np.float32)

    def along_normal_mm(self, centre_mm: np.ndarray, half_widths_mm: np.ndarray) -> list[np.ndarray]:
        """A flat box's centre, moved to each depth of the scan. Nothing for a box that is not flat."""
        corners_mm = self.grid.corners()
        return [
            np.where(np.arange(3) == axis, depth_mm, centre_mm)
            for axis in np.flatnonzero(half_widths_mm < _FLAT_MM)
            for depth_mm in np.arange(corners_mm[:, axis].min(), corners_mm[:, axis].max())
        ]

    def local_contrast(self, centres_mm: np.ndarray, half_widths_mm: np.ndarray, points: np.ndarray) -> np.ndarray:
        """How much brighter points of a box are than two beside each, indexed (centre, point). NaN outside tissue."""
        places, directions = (each[points] for each in _scattered_points())
        middles_mm = centres_mm[:, None] + places * half_widths_mm
        directions = directions * (half_widths_mm >= _FLAT_MM)
        steps_mm = _REACH_MM * directions / np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-6)
        points_mm = np.array([middles_mm, middles_mm - steps_mm, middles_mm + steps_mm])
        indices, size = (points_mm - self.grid.origin) @ self.grid.axes / self.grid.spacing, np.array(self.grid.size)
        in_view = (np.abs(indices - (size - 1) / 2) <= size / 2).all(axis=-1)
        values = ndimage.map_coordinates(self.voxels, np.moveaxis(indices, -1, 0)[::-1], order=1, mode="nearest")
        in_tissue = (in_view & (values > self.tissue_above)).all(axis=0)
        return np.where(in_tissue, values[0] - (values[1] + values[2]) / 2, np.nan)


@cache
def _scattered_points() -> tuple[np.ndarray, np.ndarray]:
    """Places and directions in a cube from -1 to 1. They are plain arithmetic, so no library's update changes them."""
    numbers = np.outer(np.arange(1, _POINTS + 1), np.sqrt([2, 3, 5, 7, 11, 13])) % 1 * 2 - 1
    return numbers[:, :3], numbers[:, 3:]
