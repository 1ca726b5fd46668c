"""Converts a cohort's MRs again, after an upgrade, and measures how far each result has moved."""

from collections.abc import Iterator
from pathlib import Path

from mr2ct.commissioning.report import write_constancy
from mr2ct.commissioning.run import CaseRunner, Measures, synthetic_of
from mr2ct.commissioning.statistics import TARGET
from mr2ct.commissioning.summary import COHORT_FILE, CONSTANCY_FILE, CaseOutcome, Cohort, Constancy, find, read_cohort
from mr2ct.core.errors import InputError, UsageError
from mr2ct.core.progress import Progress
from mr2ct.dose.analysis.comparison import TARGET_POINTS
from mr2ct.dose.analysis.tolerances import Judgement
from mr2ct.dose.inputs import Inputs, PatientFiles
from mr2ct.evaluation.figures import measure
from mr2ct.synthesis.model import Model

DRIFT_HU = 5.0
DRIFT_PATH_MM = 0.3
DRIFT_TARGET_PERCENT = 0.2


def check_constancy(commissioned: Path, output: Path, model: Model, progress: Progress) -> Constancy:
    """Runs a cohort's cases again with `model`. The clinic's own doses cannot be repeated, so those go by image."""
    cohort = read_cohort(commissioned)
    if (output / COHORT_FILE).exists() or (output / CONSTANCY_FILE).exists():
        raise UsageError(
            "The output holds finished results, which would be reused instead of checked. Name a new folder."
        )
    earlier = [each for each in cohort.cases if each.error is None]
    if not earlier or not all(each.case.mr and each.case.real for each in earlier):
        raise InputError("Constancy converts each MR again, so every case of the cohort needs `mr` and `real`.")
    images_only = cohort.options.model_copy(update={"radiation": None})
    cleared = dict.fromkeys(("synthetic", "synthetic_series", "real_dose", "synthetic_dose"))
    cases = [
        (
            each.case.model_copy(update=cleared),
            cohort.options if cohort.with_dose and not each.case.real_dose else images_only,
        )
        for each in earlier
    ]
    outcomes, measured = CaseRunner(output, model, lambda name: model).run_all(cases, progress)
    for index, (before, now) in enumerate(zip(earlier, outcomes, strict=True)):
        if now.error is None:
            drift = _image_drift(before, synthetic_of(before, commissioned), synthetic_of(now, output))
            drift += _dose_drift(cohort, now, measured[now.case.name])
            outcomes[index] = now.model_copy(update={"judgements": drift})
    constancy = Constancy(
        passed=all(each.passed for each in outcomes),
        commissioned_version=cohort.software_version,
        same_model=_ways_of_running(earlier) == _ways_of_running(outcomes),
        cases=outcomes,
    )
    write_constancy(output, constancy)
    return constancy


def _ways_of_running(cases: list[CaseOutcome]) -> set[tuple[str, str, str]]:
    conversions = [each.provenance for each in cases if each.provenance]
    return {(each.model_sha256, each.precision, each.tiling) for each in conversions}


def _image_drift(earlier: CaseOutcome, before: Path | None, now: Path | None) -> list[Judgement]:
    files = PatientFiles(real=before, real_series=earlier.case.synthetic_series, synthetic=now, register_scans=False)
    drift = measure(Inputs(files).aligned)
    return [
        Judgement.of("mean absolute change, HU", drift.mae_hu, DRIFT_HU),
        Judgement.of(
            "mean absolute change of path length, mm", drift.path_length_difference.mean_absolute_mm, DRIFT_PATH_MM
        ),
    ]


def _dose_drift(cohort: Cohort, outcome: CaseOutcome, measures: Measures) -> Iterator[Judgement]:
    for each, percent in measures.items():
        before = find(cohort.statistics, each.group, each.name)
        if each.group == TARGET and each.name.lower() in TARGET_POINTS and before and percent is not None:
            change = percent - before.values[outcome.case.name]
            yield Judgement.of(f"change of the target's {each.name} difference, %", change, DRIFT_TARGET_PERCENT)
