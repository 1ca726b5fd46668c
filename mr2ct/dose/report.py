"""One patient's dose comparison as a page."""

from itertools import cycle

import numpy as np

from mr2ct.dose.result import Outcome, Validation
from mr2ct.evaluation.report import ct_panels, profile_charts, profiles
from mr2ct.imaging.grids import resample, values
from mr2ct.reporting.charts import COLOURS, Line, LineChart
from mr2ct.reporting.pages import render
from mr2ct.reporting.panels import panels
from mr2ct.reporting.pictures import HEAT


def validation_report(outcome: Outcome) -> str:
    validation, real, pair = outcome.validation, outcome.doses["real"], outcome.pair
    point_mm = validation.isocentre_mm
    dose = panels(
        values(real),
        resample(outcome.doses["synthetic"], real),
        real,
        point_mm,
        window=(0, 1.1 * validation.prescription_gy),
        difference=0.05 * validation.prescription_gy,
        unit="Gy",
        colours=HEAT,
    )
    return render(
        "validation.html",
        patient=outcome.patient,
        validation=validation,
        dose=dose,
        histograms=_histograms(validation),
        bands=_bands(validation),
        image=validation.image,
        ct=pair and ct_panels(pair, point_mm),
        profiles=pair and profile_charts(profiles(pair, point_mm)),
    )


def _histograms(validation: Validation) -> list[LineChart]:
    """As many charts as it takes to give each structure a colour of its own."""
    charts, doses_gy = [], validation.curve_doses_gy
    for first in range(0, len(validation.structures), len(COLOURS)):
        lines = []
        for each, colour in zip(validation.structures[first:], COLOURS, strict=False):
            lines.append(Line(doses_gy, each.real_curve_percent, colour, each.name))
            lines.append(Line(doses_gy, each.synthetic_curve_percent, colour, style="dashed"))
        charts.append(LineChart.of(lines, "Dose (Gy)", "Volume (%)"))
    return charts


def _bands(validation: Validation) -> dict[str, LineChart]:
    if not validation.robustness:
        return {}
    there_and_back = np.r_[validation.curve_doses_gy, validation.curve_doses_gy[::-1]]
    charts = {}
    for side in ("real", "synthetic"):
        lines = []
        for each, colour in zip(validation.robustness.structures, cycle(COLOURS)):
            band = getattr(each, side)
            outline = band.low_curve_percent + band.high_curve_percent[::-1]
            lines.append(Line(there_and_back, outline, colour, each.name, "band"))
        charts[side] = LineChart.of(lines, f"Dose on the {side} CT (Gy)", "Volume (%)")
    return charts
