"""Each figure over the patients of a cohort."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import stats

from mr2ct.core.strict_model import StrictModel
from mr2ct.dose.analysis.comparison import DoseComparison
from mr2ct.dose.result import Validation
from mr2ct.evaluation.record import ImageFigures

Kind = Literal["lower is better", "higher is better", "difference"]

TARGET = "Target"
DEFORMED = "After deformable registration"
ORGAN_POINTS = ("dmean", "d10", "d2", "dmax")


@dataclass(frozen=True)
class Measure:
    """One figure that is gathered over the cases."""

    group: str
    name: str
    unit: str
    kind: Kind


class Statistic(StrictModel):
    """One figure over the patients, each of whom counts once, by the mean of their cases.

    The p-values are two-sided and paired, real against synthetic, and only a difference has them.
    """

    group: str
    name: str
    unit: str
    patients: int
    mean: float
    sd: float | None
    worst_case: str
    worst_value: float
    p_t_test: float | None
    p_wilcoxon: float | None
    values: dict[str, float]
    """By the name of the case."""


Measured = Iterator[tuple[Measure, float | None]]


def image_measures(image: ImageFigures) -> Measured:
    """The figures of an image comparison."""
    yield Measure("Image", "MAE", "HU", "lower is better"), image.mae_hu
    yield Measure("Image", "mean error", "HU", "difference"), image.mean_error_hu
    yield Measure("Image", "PSNR", "dB", "higher is better"), image.psnr_db
    for name, value in (("SSIM", image.ssim), ("NCC", image.ncc), ("bone Dice", image.bone_dice)):
        yield Measure("Image", name, "", "higher is better"), value
    outline = image.outline_distance
    yield Measure("Image", "outline distance", "mm", "lower is better"), outline.mean_mm if outline else None
    yield Measure("Image", "path length", "mm", "difference"), image.path_length_difference.mean_mm
    for name, tissue in image.tissues.items():
        yield Measure("Tissues", f"{name} MAE", "HU", "lower is better"), tissue.mae_hu
        yield Measure("Tissues", f"{name} mean error", "HU", "difference"), tissue.mean_error_hu
    if after := image.deformed:
        yield Measure(DEFORMED, "MAE", "HU", "lower is better"), after.mae_hu
        yield Measure(DEFORMED, "path length", "mm", "difference"), after.path_length_difference.mean_mm
        yield Measure(DEFORMED, "largest shift", "mm", "lower is better"), after.largest_shift_mm


def dose_measures(validation: Validation) -> Measured:
    """The figures of a dose comparison."""
    target, *others = validation.structures
    for point, percent in target.difference_percent.items():
        yield Measure(TARGET, point.capitalize(), "%", "difference"), percent
    for organ in (each for each in others if each.role == "organ"):
        for point in ORGAN_POINTS:
            yield (
                Measure("Organs", f"{organ.name} {point.capitalize()}", "%", "difference"),
                organ.difference_percent[point],
            )
        yield Measure("Organs", f"{organ.name} V15", "cm³", "difference"), organ.synthetic.v15_cc - organ.real.v15_cc
        yield Measure("Organs", f"{organ.name} V20", "cm³", "difference"), organ.synthetic.v20_cc - organ.real.v20_cc
    yield from _summary_measures("Dose", validation)
    for name, baseline in validation.baselines.items():
        yield Measure(f"Baseline: {name}", "MAE", "HU", "lower is better"), baseline.mae_hu
        yield from _summary_measures(f"Baseline: {name}", baseline.doses)
    if validation.deformed:
        yield from _summary_measures(DEFORMED, validation.deformed)
    if validation.monte_carlo:
        yield from _summary_measures("Monte Carlo", validation.monte_carlo.doses)
        yield from _summary_measures("Monte Carlo noise", validation.monte_carlo.noise)
    for index, bands in enumerate(validation.robustness.structures if validation.robustness else []):
        for point, real_gy in bands.real.worst.items():
            name = f"{bands.name if index else TARGET} {point.removesuffix('_gy').capitalize()}"
            percent = 100 * (bands.synthetic.worst[point] - real_gy) / validation.prescription_gy
            yield Measure("Worst scenario", name, "%", "difference"), percent


def _summary_measures(group: str, doses: DoseComparison) -> Measured:
    yield Measure(group, "largest target difference", "%", "lower is better"), doses.target_difference_percent
    yield Measure(group, "largest organ difference", "%", "lower is better"), doses.organ_difference_percent
    for plane, rates in (("gamma", doses.gamma_pass_percent), ("coronal gamma", doses.coronal_gamma_pass_percent)):
        for criterion, percent in rates.items():
            yield Measure(group, f"{plane} {criterion}", "% passing", "higher is better"), percent
    if doses.range_shift:
        yield Measure(group, "range shift", "mm", "difference"), doses.range_shift.mean_mm
        yield Measure(group, "absolute range shift", "mm", "lower is better"), doses.range_shift.mean_absolute_mm


def summarise(measured: Mapping[str, Mapping[Measure, float | None]], patient_of: Mapping[str, str]) -> list[Statistic]:
    """The statistics of each case's measures. Both arguments go by the case's name."""
    by_measure: dict[Measure, dict[str, float]] = defaultdict(dict)
    for case, measures in measured.items():
        for measure, value in measures.items():
            if value is not None:
                by_measure[measure][case] = value
    groups = list(dict.fromkeys(measure.group for measure in by_measure))
    return [
        _statistic(each, by_measure[each], patient_of)
        for each in sorted(by_measure, key=lambda each: groups.index(each.group))
    ]


def _statistic(measure: Measure, by_case: dict[str, float], patient_of: Mapping[str, str]) -> Statistic:
    by_patient = defaultdict(list)
    for case, value in by_case.items():
        by_patient[patient_of[case]].append(value)
    values = np.array([np.mean(each) for each in by_patient.values()])
    cases = np.array(list(by_case.values()))
    badness = {"lower is better": cases, "higher is better": -cases, "difference": np.abs(cases)}[measure.kind]
    testable = measure.kind == "difference" and np.ptp(values) > 1e-9
    return Statistic(
        group=measure.group,
        name=measure.name,
        unit=measure.unit,
        patients=len(values),
        mean=values.mean(),
        sd=values.std(ddof=1) if len(values) > 1 else None,
        worst_case=list(by_case)[badness.argmax()],
        worst_value=cases[badness.argmax()],
        p_t_test=stats.ttest_1samp(values, 0).pvalue if testable else None,
        p_wilcoxon=stats.wilcoxon(values).pvalue if testable else None,
        values=by_case,
    )
