"""Does the acquired box cut the body where beams enter?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from mr2ct.geometry import Grid
from mr2ct.qa.head import Head
from mr2ct.qa.judge import Reading, judge
from mr2ct.qa.limits import QaLimits
from mr2ct.qa.record import Check, SliceRange
from mr2ct.qa.scan import Scan, Volume
from mr2ct.qa.vault import height_in_vault_mm
from mr2ct.synthesis.preprocess import foreground_level

_SAMPLE_MM = 2.0
_BAND_MM = 10.0
_FOREHEAD_MM = 30.0
# A flat cut this wide is about 1.5 mm deep in a head or a thigh.
_GRAZE_MM = 30.0
_SIDES = (("right", "left"), ("front", "back"), ("lower end", "upper end"))


@dataclass(frozen=True, eq=False)
class Cut:
    """The tissue on one face of the box. Each point stands for `area_mm2`."""

    outward: np.ndarray
    points_mm: np.ndarray
    area_mm2: float

    @property
    def axis(self) -> int:
        return int(np.abs(self.outward).argmax())

    @property
    def side(self) -> str:
        return _SIDES[self.axis][int(self.outward[self.axis] > 0)]


def check_truncation(
    mr: sitk.Image, scan: Scan, head: Head | None, limits: QaLimits
) -> tuple[Check, SliceRange | None]:
    """Without a head, the ends of the box do not count: a limb or a trunk always goes on beyond them."""
    cuts = [cut for cut in _cuts(mr, scan) if head or cut.axis != 2]
    if head:
        cuts = [_in_vault(cut, head) for cut in cuts]
    heights_mm = scan.grid.origin[2] + scan.grid.spacing[2] * np.arange(scan.grid.size[2])
    widths_mm = np.array([_widths_mm(cut, heights_mm) for cut in cuts]).reshape(-1, len(heights_mm))
    usable = _longest_run(scan.body.any(axis=(1, 2)) & (widths_mm <= _GRAZE_MM).all(axis=0), heights_mm)
    slices = f"Usable slices: z {usable.from_mm:g} to {usable.to_mm:g} mm." if usable else "No slice is whole."

    sizes = [len(cut.points_mm) * cut.area_mm2 / 100 for cut in cuts] if head else widths_mm.max(axis=1).tolist()
    largest = max(sizes, default=0.0)
    sides = " and the ".join(cut.side for cut, size in zip(cuts, sizes, strict=True) if size >= 0.5 * largest)
    part, extent = ("cranial vault", f"{largest:.0f} cm²") if head else ("skin", f"a width of {largest:.0f} mm")
    complaint = f"The MR cuts the {part} at the patient's {sides}, over {extent}: a beam there would miss tissue."
    reading = Reading("cut_area_cm2" if head else "cut_width_mm", largest, f"{complaint} {slices}")
    return judge("truncation", [reading], limits, f"The {part} lies within the MR. {slices}"), usable


def _cuts(mr: sitk.Image, scan: Scan) -> Iterator[Cut]:
    grid, voxels = Grid.of(mr), sitk.GetArrayViewFromImage(mr)
    level = foreground_level(voxels, 50) if scan.signal.min() < scan.signal.max() else 0.0
    body = Volume(scan.body.view(np.uint8), scan.grid)
    steps = np.maximum(np.round(_SAMPLE_MM / np.array(grid.spacing)), 1).astype(int)
    pitch_mm = steps * grid.spacing
    for axis in range(3):
        across = [other for other in (2, 1, 0) if other != axis]
        planes = np.moveaxis(voxels, 2 - axis, 0)[:, :: steps[across[0]], :: steps[across[1]]]
        for sign in (-1, 1):
            # Planes of zeros are padding: the acquired box ends before them.
            last = next((index for index in range(len(planes))[::-sign] if planes[index].any()), 0)
            found = np.argwhere(planes[last] > max(0.25, 2 * scan.noise_floor) * level)
            indices = np.full((len(found), 3), last)
            indices[:, across] = found * steps[across]
            points_mm, outward = grid.points(indices), sign * grid.axes[:, axis]
            # What has wrapped around from the other side is no part of the body here.
            attached = body.at(points_mm - 2 * max(scan.grid.spacing) * outward, order=0) > 0
            yield Cut(outward, points_mm[attached], float(pitch_mm[across].prod()))


def _in_vault(cut: Cut, head: Head) -> Cut:
    """In front, the forehead counts down to the eyes, since no ear is in the way."""
    lowest_mm = -_FOREHEAD_MM if cut.side == "front" else 0
    inside = height_in_vault_mm(head, *(cut.points_mm - head.centre_mm).T) > lowest_mm
    return Cut(cut.outward, cut.points_mm[inside], cut.area_mm2)


def _widths_mm(cut: Cut, heights_mm: np.ndarray) -> np.ndarray:
    """The mean width of the cut in a band around each height."""
    cut_mm = np.sort(cut.points_mm[:, 2])
    below, above = (np.searchsorted(cut_mm, heights_mm + side * _BAND_MM / 2) for side in (-1, 1))
    return (above - below) * cut.area_mm2 / _BAND_MM


def _longest_run(whole: np.ndarray, heights_mm: np.ndarray) -> SliceRange | None:
    runs = np.flatnonzero(np.diff(whole, prepend=False, append=False)).reshape(-1, 2)
    if not len(runs):
        return None
    first, stop = runs[np.diff(runs).argmax()]
    return SliceRange(from_mm=round(heights_mm[first], 1), to_mm=round(heights_mm[stop - 1], 1))
