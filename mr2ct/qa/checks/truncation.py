"""Check `truncation`: whether the acquired box cuts the body where beams enter."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.bundle.limits import MeasureName, QaLimits
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.signal import foreground_level
from mr2ct.qa.judge import Reading, judge
from mr2ct.qa.profiles.head.pose import Head
from mr2ct.qa.profiles.head.vault import height_in_vault_mm
from mr2ct.qa.record import Check, SliceRange
from mr2ct.qa.scan import Scan, Voxels

_SAMPLE_MM = 2.0
_BAND_MM = 10.0
_FOREHEAD_MM = 30.0
_SKULL_BASE_MM = 70.0  # below the centre; jaw and neck are not what a head model is for
# A flat cut this wide is about 1.5 mm deep in a head or a thigh.
_GRAZE_MM, _GRAZE_CM2 = 30.0, 10.0
_SIDES = (("right", "left"), ("front", "back"), ("lower end", "upper end"))


@dataclass(frozen=True, eq=False)
class Cut:
    """The tissue on one face of the box. Each point stands for `area_mm2`."""

    outward: np.ndarray
    points_mm: np.ndarray
    area_mm2: float

    @property
    def axis(self) -> int:
        """The LPS axis that the face looks along."""
        return int(np.abs(self.outward).argmax())

    @property
    def side(self) -> str:
        """The face's name, as a side of the patient."""
        return _SIDES[self.axis][int(self.outward[self.axis] > 0)]

    @property
    def area_cm2(self) -> float:
        """The area of the cut."""
        return len(self.points_mm) * self.area_mm2 / 100

    def only(self, kept: np.ndarray) -> "Cut":
        """The part of the cut at the chosen points."""
        return Cut(self.outward, self.points_mm[kept], self.area_mm2)


def check_truncation(
    mr: sitk.Image, scan: Scan, head: Head | None, limits: QaLimits
) -> tuple[Check, SliceRange | None]:
    """Judges the cuts, and finds the longest range of slices that has none. `mr` is as acquired."""
    heights_mm = scan.grid.origin[2] + scan.grid.spacing[2] * np.arange(scan.grid.size[2])
    faces = list(_cuts(mr, scan))
    cuts, beside = _sorted_cuts(faces, scan, head)
    # A face that cuts the vault spoils the slices under the vault too. One that cuts only an ear spoils none.
    spoiling = [face for face, cut in zip(faces, cuts, strict=True) if cut.area_cm2 > _GRAZE_CM2] if head else cuts
    widths_mm = np.array([_widths_mm(cut, heights_mm) for cut in spoiling]).reshape(-1, len(heights_mm))
    whole = (scan.body.sum(axis=(1, 2)) > 0) & (widths_mm <= _GRAZE_MM).all(axis=0)
    if head:
        whole &= heights_mm > head.centre_mm[2] - _SKULL_BASE_MM * head.size
    usable = _longest_run(whole, heights_mm)
    slices = (
        f"Usable slices: z {usable.from_mm:g} to {usable.to_mm:g} mm." if usable else "No range of slices is usable."
    )

    def reading(name: MeasureName, part: str, among: list[Cut]) -> Reading:
        sizes = [cut.area_cm2 if head else _widths_mm(cut, heights_mm).max() for cut in among]
        largest = float(max(sizes, default=0))
        sides = " and ".join(cut.side for cut, size in zip(among, sizes, strict=True) if size >= 0.5 * largest)
        extent = f"{largest:.0f} cm²" if head else f"a width of {largest:.0f} mm"
        complaint = f"The MR cuts {part} at the patient's {sides}, over {extent}: a beam there would miss tissue."
        return Reading(name, largest, f"{complaint} {slices}")

    part = "the cranial vault" if head else "the skin"
    readings = [reading("cut_area_cm2" if head else "cut_width_mm", part, cuts)]
    if beside:
        readings.append(reading("cut_beside_mm", "something beside the body, such as an arm,", beside))
    return judge("truncation", readings, limits, f"The MR takes in all of {part}. {slices}"), usable


def _sorted_cuts(cuts: list[Cut], scan: Scan, head: Head | None) -> tuple[list[Cut], list[Cut]]:
    """Those where beams enter, and those of a smaller part beside it. A limb or a trunk always goes on at its ends."""
    if head:
        return [_in_vault(cut, head) for cut in cuts], []
    cuts = [cut for cut in cuts if cut.axis != 2 and len(cut.points_mm)]
    if not cuts:
        return [], []
    small = _smaller_parts(scan)
    apart = [small.at(cut.points_mm - max(scan.grid.spacing) * cut.outward, order=0) > 0 for cut in cuts]
    return (
        [cut.only(~mask) for cut, mask in zip(cuts, apart, strict=True)],
        [cut.only(mask) for cut, mask in zip(cuts, apart, strict=True) if mask.any()],
    )


def _smaller_parts(scan: Scan) -> Voxels:
    """What is far smaller than the rest of its slice, once parts that only touch are taken apart."""
    section_mm2 = scan.body.sum(axis=(1, 2)).max() * scan.grid.spacing[0] * scan.grid.spacing[1]
    neck = [1, *(width | 1 for width in scan.window(0.2 * np.sqrt(section_mm2))[1:])]
    within_slices = np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0)))
    labels, _ = ndimage.label(ndimage.minimum_filter(scan.body, neck), within_slices)
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0
    areas = sizes[labels]
    small = (areas > 0) & (areas < 0.2 * areas.max(axis=(1, 2), keepdims=True))
    large = ndimage.maximum_filter((areas > 0) & ~small, [1, neck[1] + 4, neck[2] + 4])
    # A slice too thin to have a large part has no small one either.
    return Voxels((~large & large.any(axis=(1, 2), keepdims=True)).view(np.uint8), scan.grid)


def _cuts(mr: sitk.Image, scan: Scan) -> Iterator[Cut]:
    grid, voxels = Grid.of(mr), sitk.GetArrayViewFromImage(mr)
    level = foreground_level(voxels, 50) if scan.signal.min() < scan.signal.max() else 0.0
    body = Voxels(scan.body.view(np.uint8), scan.grid)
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
    """The part of a cut that lies in the vault. In front it counts down to the eyes, since no ear is in the way."""
    lowest_mm = -_FOREHEAD_MM if cut.side == "front" else 0
    inside = height_in_vault_mm(head, *(cut.points_mm - head.centre_mm).T) > lowest_mm
    return cut.only(inside)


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
    if heights_mm[stop - 1] - heights_mm[first] < _BAND_MM:  # only the end of the box, where the band is half empty
        return None
    return SliceRange(from_mm=round(heights_mm[first], 1), to_mm=round(heights_mm[stop - 1], 1))
