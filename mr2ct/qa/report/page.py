"""`report.html`: one self-contained page that prints as a chart record."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from mr2ct.bundle.manifest import VIEWS, Manifest
from mr2ct.imaging.grid import Grid, bounding_box
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.io.dicom.read.patient import read_patient
from mr2ct.io.series import Series
from mr2ct.qa.findings import Findings
from mr2ct.qa.record import QaRecord
from mr2ct.qa.regions import COLOURS, Region
from mr2ct.qa.scan import Scan
from mr2ct.reporting.pages import render
from mr2ct.reporting.pictures import HEAT, coloured, data_uri, edge, tinted, windowed
from mr2ct.synthesis.synthesize import Synthesis

CT_WINDOW_HU = (-500, 1300)
SPREAD_WINDOW_HU = (0, 400)
_HISTOGRAM_EDGES_HU = np.arange(-1000, 2001, 25)
_BONE_COLOUR = (255, 170, 40)
_OUTLINE_COLOUR = (0, 220, 110)
# The patient's directions at a picture's top, left and right.
_LETTERS = {"axial": "ARL", "coronal": "SRL", "sagittal": "SAP"}


@dataclass(frozen=True)
class Picture:
    """A picture with its caption, and the letters of the patient's directions."""

    caption: str
    uri: str
    letters: str


def draw_report(qa: QaRecord, mr: Series, synthesis: Synthesis, findings: Findings, model: Manifest) -> str:
    """The report's HTML. Its pictures pass through the first flagged place, or else the body's middle."""
    image = findings.image
    flagged = [*(void.centre_lps_mm for void in qa.signal_voids), *(doubt.centre_lps_mm for doubt in qa.doubts)]
    point_mm = np.array(flagged[0]) if flagged else image.centre_mm
    patient = read_patient(mr.header) if mr.header else None
    footer = f"{patient.name[:64]}  {patient.id[:64]}" if patient else ""
    return render(
        "report.html",
        qa=qa,
        model=model,
        patient=patient,
        footer="".join(f"\\{ord(character):06x}" for character in footer),  # as CSS escapes, so it stays text
        point_mm=point_mm,
        planes=[one for axis in range(3) for one in _plane(synthesis, image.regions, point_mm, axis)],
        radiographs=_radiographs(image.scan),
        histogram=_histogram(image.scan),
        ct_window=CT_WINDOW_HU,
        spread_window=SPREAD_WINDOW_HU,
        heat=HEAT,
    )


def _plane(synthesis: Synthesis, regions: list[Region], point_mm: np.ndarray, axis: int) -> list[Picture]:
    grid, view = Grid.of(synthesis.ct), VIEWS[axis]
    index = int(np.clip(np.round((point_mm - grid.origin) / grid.spacing), 0, np.array(grid.size) - 1)[2 - axis])
    box = tuple(slice(index, index + 1) if one == axis else slice(0, grid.size[2 - one]) for one in range(3))
    mr, hu, body, spread = (
        _upright(sitk.GetArrayViewFromImage(image)[box].squeeze(axis), axis)
        for image in (synthesis.mr, synthesis.ct, synthesis.body, synthesis.uncertainty)
    )
    body = body > 0
    hu = np.where(body, hu, AIR_HU)
    grey = windowed(mr, 0, float(np.percentile(mr[body] if body.any() else mr, 99)))
    overlay = tinted(tinted(grey, 0.75 * np.clip((hu - 150) / 500, 0, 1), _BONE_COLOUR), edge(body), _OUTLINE_COLOUR)
    for region in regions:
        mask = region.on(grid.cropped(box), sitk.GetArrayViewFromImage(synthesis.body)[box] > 0)
        overlay = tinted(overlay, 0.35 * _upright(mask.squeeze(axis), axis), COLOURS[region.name])
    pictures = {
        "MR": grey,
        "synthetic CT": windowed(hu, *CT_WINDOW_HU),
        "overlay": overlay,
        "uncertainty": coloured(windowed(spread * body, *SPREAD_WINDOW_HU)),
    }
    return [
        Picture(f"{view.capitalize()} {name}", data_uri(picture, _pixel_mm(grid, axis), "JPEG"), _LETTERS[view])
        for name, picture in pictures.items()
    ]


def _radiographs(scan: Scan) -> list[Picture]:
    """Parallel rays, with bone weighted up as it is at diagnostic energies."""
    hu = scan.hu[bounding_box(scan.body) or ()]
    attenuation = np.maximum(hu - AIR_HU, 0) + 4 * np.maximum(hu - 100, 0)
    pictures = []
    for axis, caption in ((1, "From the front"), (2, "From the side")):
        shadow = np.pad(_upright(attenuation.sum(axis), axis), 3)
        grey = windowed(shadow, 0.1 * shadow.max(), float(np.percentile(shadow, 99.8)))
        pictures.append(Picture(caption, data_uri(grey, _pixel_mm(scan.grid, axis)), _LETTERS[VIEWS[axis]]))
    return pictures


def _histogram(scan: Scan) -> list[tuple[int, float]]:
    """Each bin's lowest HU and its volume in ml, as a power of ten."""
    edges = _HISTOGRAM_EDGES_HU
    counts, _ = np.histogram(scan.hu[scan.body].clip(edges[0], edges[-1]), len(edges) - 1, (edges[0], edges[-1]))
    return [
        (int(hu), float(np.log10(count * scan.grid.voxel_ml)))
        for hu, count in zip(edges, counts, strict=False)
        if count
    ]


def _upright(plane: np.ndarray, axis: int) -> np.ndarray:
    return plane[::-1] if axis else plane


def _pixel_mm(grid: Grid, axis: int) -> tuple[float, float]:
    height_mm, width_mm = np.delete(grid.spacing[::-1], axis)
    return height_mm, width_mm
