"""Check `signal-void`: places where the MR has no signal, as around metal. The model can only guess what is there."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from mr2ct.bundle.limits import MeasureName, QaLimits
from mr2ct.imaging.grid import Grid, bounding_box
from mr2ct.imaging.outline import between
from mr2ct.qa.checks.anatomy import Vault
from mr2ct.qa.judge import Reading, judge, measurements, place
from mr2ct.qa.profiles.head.pose import Head
from mr2ct.qa.profiles.head.vault import brain_level, height_in_vault_mm
from mr2ct.qa.record import Check, SignalVoid
from mr2ct.qa.regions import SIGNAL_VOID, MaskRegion, Region
from mr2ct.qa.scan import Scan, Voxels, offsets_mm

_CELL_MM = 4.0
_DARK_BELOW = 0.12
_TISSUE_FROM_HU = -400
_BELOW_VAULT_MM = 6.0
_MOST_VOIDS = 8


@dataclass(frozen=True, eq=False)
class Voids:
    """The flagged voids, and the region that holds them all."""

    listed: list[SignalVoid]
    region: Region | None


@dataclass(frozen=True, eq=False)
class _Sphere:
    """The largest that fits in a dark region. `depth_mm` gives each voxel's distance from that region's edge."""

    name: MeasureName
    index: tuple[int, ...]
    depth_mm: np.ndarray

    @property
    def radius_mm(self) -> float:
        return float(self.depth_mm[self.index])


def check_voids(scan: Scan, acquired: Grid, vault: Vault | None, limits: QaLimits) -> tuple[Check, Voids]:
    """Judges the largest dark spheres, and outlines those that are flagged. `acquired` is the MR's own grid."""
    grid, spheres = _spheres(scan, vault, acquired)
    readings = _readings(grid, spheres)
    sound = "The MR has no signal void larger than sound anatomy makes."
    if in_face := [sphere.radius_mm for sphere in spheres if sphere.name == "face_void_radius_mm"]:
        sound = f"The vault has no large signal void. The largest in the face has a radius of {in_face[0]:.0f} mm."
    check = judge("signal-void", readings, limits, sound)
    listed: list[SignalVoid] = []
    union = np.zeros(grid.size[::-1], bool)
    for sphere, reading in zip(spheres, readings, strict=False):
        flagged = any(one.level != "pass" for one in measurements([reading], limits))
        if flagged and not union[sphere.index] and len(listed) < _MOST_VOIDS:
            mask = _extent(sphere, grid)
            union |= mask
            volume_ml = round(mask.sum() * np.prod(grid.spacing) / 1000, 1)
            centre = _centre(sphere, grid)
            listed.append(SignalVoid(centre_lps_mm=centre, radius_mm=round(sphere.radius_mm, 1), volume_ml=volume_ml))
    largest = {one.name: one for one in sorted(check.measurements, key=lambda one: one.value)}
    check = check.model_copy(update={"measurements": list(largest.values())})
    return check, Voids(listed, MaskRegion(SIGNAL_VOID, Voxels(union, grid)) if listed else None)


def void_readings(scan: Scan) -> list[Reading]:
    """The sizes of the largest dark spheres in a limb or a trunk."""
    return _readings(*_spheres(scan, None))


def _readings(grid: Grid, spheres: list[_Sphere]) -> list[Reading]:
    return [
        Reading(
            sphere.name,
            sphere.radius_mm,
            f"The MR has no signal within {sphere.radius_mm:.0f} mm of {place(_centre(sphere, grid))}, as around metal "
            f"or in a cavity. The CT there is a guess, and may lack tissue: override it in {SIGNAL_VOID}.",
        )
        for sphere in spheres
    ] or [Reading("void_radius_mm", 0.0, "")]


def _spheres(scan: Scan, vault: Vault | None, acquired: Grid | None = None) -> tuple[Grid, list[_Sphere]]:
    """Largest first. Below a vault, sinuses and mastoids are dark too, so they have measures of their own."""
    steps = scan.window(_CELL_MM)
    box = bounding_box(scan.body) or tuple(slice(0, count) for count in scan.body.shape)
    sample = tuple(slice(side.start, side.stop, step) for side, step in zip(box, steps, strict=True))
    coarse = Voxels(scan.signal[box], scan.grid.cropped(box)).shrunk(_CELL_MM)
    grid, signal, body = coarse.grid, coarse.voxels, scan.body[sample]
    dark = signal < _DARK_BELOW * (brain_level(scan, vault.head) if vault else _dull_level(signal[body]))
    spheres = _largest("painted_void_radius_mm", dark & body & (scan.hu[sample] > _TISSUE_FROM_HU), True, grid)
    if not vault:
        spheres += _largest("void_radius_mm", dark & body, True, grid)
    else:
        offsets = offsets_mm(grid, vault.head.centre_mm)
        height_mm = height_in_vault_mm(vault.head, *offsets)
        outside = dark & ~body & (height_mm > -3 * _BELOW_VAULT_MM)
        inside = body.copy()
        inside[outside] = vault.rays.within_hull(grid.points(np.argwhere(outside)[:, ::-1]) - vault.head.centre_mm)
        for sphere in _largest("void_radius_mm", dark & inside, height_mm > -_BELOW_VAULT_MM, grid):
            # Fluid can be as dark as a void, but only metal takes the scalp's signal too.
            covered = vault.rays.covered(_centre(sphere, grid) - vault.head.centre_mm)
            spheres.append(sphere if covered else replace(sphere, name="open_void_radius_mm"))
        enclosed = body | (between(~dark, 2) & (between(~dark, 1) | between(~dark, 0)))
        face, mouth = _face_and_mouth(vault.head, offsets)
        scanned = grid.covered_by(acquired) if acquired else True
        spheres += _largest("face_void_radius_mm", dark & (enclosed | (mouth & scanned)), face, grid)
    return grid, sorted(spheres, key=lambda sphere: -sphere.radius_mm)


def _face_and_mouth(head: Head, offsets: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Where a void of the face may lie, and the part of that in which every head has tissue.

    A large void opens to the lips or a cheek. Then nothing encloses it, and only its place gives it away.
    """
    left, back, up = (sum(one * share for one, share in zip(offsets, axis, strict=True)) for axis in head.axes.T)
    face = (np.abs(left) < 55) & (back > -105) & (back < 0) & (up > -150) & (up < -50)
    mouth = (np.square(left / 45) + np.square((back + 25) / 60) < 1) & (up > -120) & (up < -45)
    return face, mouth


def _dull_level(signal: np.ndarray) -> float:
    """Muscle, not fat: under coil shading, far muscle must not count as dark."""
    lit = signal[signal > 0.1]
    return float(np.percentile(lit, 40)) if len(lit) else 1.0


def _largest(name: MeasureName, dark: np.ndarray, centres: np.ndarray | bool, grid: Grid) -> list[_Sphere]:
    """A few spheres that lie apart from each other."""
    depth_mm = np.zeros(dark.shape, np.float32)
    if box := bounding_box(dark):
        depth_mm[box] = ndimage.distance_transform_edt(np.pad(dark[box], 1), grid.spacing[::-1])[1:-1, 1:-1, 1:-1]
    spheres: list[_Sphere] = []
    left = depth_mm * centres
    while len(spheres) < _MOST_VOIDS and left.max() > 0:
        spheres.append(_Sphere(name, tuple(map(int, np.unravel_index(left.argmax(), left.shape))), depth_mm))
        left[_within(spheres[-1], grid, 2.5)] = 0
    return spheres


def _extent(sphere: _Sphere, grid: Grid) -> np.ndarray:
    """The dark region around a sphere, without the thin dark skull that runs on from it."""
    labels, _ = ndimage.label(sphere.depth_mm > min(1.5 * max(grid.spacing), 0.9 * sphere.radius_mm))
    thick = (labels == labels[sphere.index]) & _within(sphere, grid, 3)
    return ndimage.binary_dilation(thick, iterations=2) & (sphere.depth_mm > 0)


def _within(sphere: _Sphere, grid: Grid, radii: float) -> np.ndarray:
    x, y, z = offsets_mm(grid, np.array(_centre(sphere, grid)))
    return x**2 + y**2 + z**2 < (radii * sphere.radius_mm) ** 2


def _centre(sphere: _Sphere, grid: Grid) -> tuple[float, ...]:
    return tuple(grid.points(np.array(sphere.index[::-1])).round(1).tolist())
