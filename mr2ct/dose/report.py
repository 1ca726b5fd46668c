"""One patient's dose comparison as a page."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import SimpleITK as sitk

from mr2ct.dose.analysis.gamma import CUTOFF_PERCENT, JUDGED, gamma_map, searchable
from mr2ct.dose.result import ComparedDoses, Validation
from mr2ct.evaluation.report import ct_pictures
from mr2ct.imaging.grid import Grid, array_of, box_around
from mr2ct.reporting.charts import COLOURS, Line, line_chart
from mr2ct.reporting.pages import render
from mr2ct.reporting.panels import Column, three_planes

DIFFERENCE_WINDOW_PERCENT = 5
LARGEST_GAMMA = 2.0
MOST_HISTOGRAMS = 3 * len(COLOURS)
VIEW_MARGIN_MM = 30.0


def validation_report(compared: ComparedDoses) -> str:
    """The HTML of the report."""
    validation = compared.validation
    names = _most_telling_first(validation)
    return render(
        "validation.html",
        sources=validation.traceability,
        validation=validation,
        planes=_dose_planes(compared, names),
        histograms=_histograms(validation, names[:MOST_HISTOGRAMS]),
        most_histograms=MOST_HISTOGRAMS,
        bands=_bands(validation, names[: len(COLOURS)]),
        image=validation.image,
        ct=compared.cts and ct_pictures(compared.cts.shortened(), validation.isocentre_mm),
    )


def _most_telling_first(validation: Validation) -> list[str]:
    """The names of the target, then of the other structures that are judged, by the size of their differences."""
    target, *others = validation.structures
    others.sort(key=lambda each: (each.role not in ("target", "organ"), -abs(each.difference_percent["dmean"])))
    return [each.name for each in (target, *others)]


def _dose_planes(compared: ComparedDoses, names: Sequence[str]) -> str:
    """Both doses, their difference and gamma, on the anatomy if the CTs are there."""
    real, synthetic, cts = compared.doses["real"], compared.doses["synthetic"], compared.cts
    grid, point_mm = Grid.of(real), compared.validation.isocentre_mm
    prescription_gy = compared.validation.prescription_gy
    real_gy, synthetic_gy = array_of(real), grid.values(synthetic)
    cutoff_gy = CUTOFF_PERCENT / 100 * real_gy.max()
    shown = compared.within & (np.maximum(real_gy, synthetic_gy) >= cutoff_gy)
    in_planes = np.zeros(grid.shape, bool)
    for axis, index in enumerate(grid.nearest_voxel(point_mm)):
        np.moveaxis(in_planes, axis, 0)[index] = True
    gamma = gamma_map(real, searchable(synthetic, real), JUDGED, shown & in_planes, LARGEST_GAMMA)

    def where_shown(values: np.ndarray) -> sitk.Image:
        return grid.image(np.where(shown, values, np.nan).astype(np.float32))

    real_ct, synthetic_ct = (cts.grid.image(cts.real), cts.grid.image(cts.synthetic)) if cts else (None, None)
    doses = 0, max(1.1 * prescription_gy, float(real_gy[shown].max()))
    differences = -DIFFERENCE_WINDOW_PERCENT, DIFFERENCE_WINDOW_PERCENT
    percent = 100 * (synthetic_gy - real_gy) / prescription_gy
    columns = [
        Column("On the real CT (Gy)", where_shown(real_gy), "turbo", doses, real_ct),
        Column("On the synthetic CT (Gy)", where_shown(synthetic_gy), "turbo", doses, synthetic_ct),
        Column("Synthetic − real (%)", where_shown(percent), "RdBu_r", differences, real_ct),
        Column(f"Gamma {JUDGED}", where_shown(gamma), "RdYlGn_r", (0, LARGEST_GAMMA), real_ct),
    ]
    view = grid.cropped(box_around(shown, [int(VIEW_MARGIN_MM / mm) for mm in grid.spacing[::-1]]))
    by_name = {each.name: each for each in compared.structures if each.role in ("target", "organ")}
    in_view = (by_name[name] for name in names if name in by_name)
    crossing = [each for each in in_view if _crosses_a_plane(each.grid, point_mm)]
    return three_planes(columns, view, point_mm, [(each.name, each.mask) for each in crossing])


def _crosses_a_plane(grid: Grid, point_mm: Sequence[float]) -> bool:
    corners_mm = grid.outer_corners()
    return bool(((corners_mm.min(axis=0) <= point_mm) & (corners_mm.max(axis=0) >= point_mm)).any())


def _histograms(validation: Validation, names: Sequence[str]) -> list[str]:
    """As many charts as it takes to give each structure a colour of its own."""
    by_name, doses_gy = {each.name: each for each in validation.structures}, validation.curve_doses_gy
    charts = []
    for first in range(0, len(names), len(COLOURS)):
        lines = []
        for name, colour in zip(names[first:], COLOURS, strict=False):
            lines.append(Line(doses_gy, by_name[name].real_curve_percent, colour, name))
            lines.append(Line(doses_gy, by_name[name].synthetic_curve_percent, colour, style="dashed"))
        charts.append(line_chart(lines, "Dose (Gy)", "Volume (%)"))
    return charts


def _bands(validation: Validation, names: Sequence[str]) -> list[str]:
    if not validation.robustness:
        return []
    there_and_back = np.r_[validation.curve_doses_gy, validation.curve_doses_gy[::-1]]
    shown = [each for each in validation.robustness.structures if each.name in names]
    charts = []
    for side in ("real", "synthetic"):
        lines = []
        for each, colour in zip(shown, cycle(COLOURS)):
            band = getattr(each, side)
            outline = band.low_curve_percent + band.high_curve_percent[::-1]
            lines.append(Line(there_and_back, outline, colour, each.name, "band"))
        charts.append(line_chart(lines, f"Dose on the {side} CT (Gy)", "Volume (%)"))
    return charts
