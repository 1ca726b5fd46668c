"""Converts a cohort's MRs again, after an upgrade, and measures how far each result has moved."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

import mr2ct
from mr2ct.commissioning.cases import Case
from mr2ct.commissioning.report import COHORT_FILE, CONSTANCY_FILE, write_constancy
from mr2ct.commissioning.run import Measures, run_cases, synthetic_of
from mr2ct.commissioning.statistics import TARGET
from mr2ct.commissioning.summary import CaseOutcome, Cohort, Constancy, find
from mr2ct.core.errors import InputError, UsageError
from mr2ct.core.progress import Progress
from mr2ct.dose.analysis.comparison import TARGET_POINTS
from mr2ct.dose.analysis.tolerances import Judgement
from mr2ct.evaluation.figures import measure
from mr2ct.evaluation.pair import align
from mr2ct.result.reading import read_ct

DRIFT_HU = 5.0
DRIFT_PATH_MM = 0.3
DRIFT_TARGET_PERCENT = 0.2


def read_cohort(folder: Path) -> Cohort:
    try:
        return Cohort.model_validate_json((folder / COHORT_FILE).read_bytes())
    except (OSError, ValidationError):
        raise InputError(f"That folder holds no readable {COHORT_FILE}. Give the output of `mr2ct cohort`.") from None


def check_constancy(commissioned: Path, output: Path, model: mr2ct.Model, progress: Progress) -> Constancy:
    """Doses from the clinic's own system cannot be repeated here, so those cases are checked by image."""
    cohort = read_cohort(commissioned)
    if (output / COHORT_FILE).exists() or (output / CONSTANCY_FILE).exists():
        raise UsageError(
            "The output holds finished results, which would be reused instead of checked. Name a new folder."
        )
    earlier = [each for each in cohort.cases if each.error is None]
    if not earlier or not all(each.case.mr and each.case.real for each in earlier):
        raise InputError("Constancy converts each MR again, so every case of the cohort needs `mr` and `real`.")
    by_clinic = {each.case.name for each in earlier if each.case.real_dose}
    cleared = dict.fromkeys(("synthetic", "real_dose", "synthetic_dose", "registration"))
    cases = [each.case.model_copy(update=cleared) for each in earlier]

    def with_dose(case: Case) -> bool:
        return cohort.with_dose and case.name not in by_clinic

    outcomes, measured = run_cases(cases, output, cohort.options, model, with_dose, progress)
    for index, (before, now) in enumerate(zip(earlier, outcomes, strict=True)):
        if now.error is None:
            drift = _image_drift(synthetic_of(before, commissioned), synthetic_of(now, output))
            drift += _dose_drift(cohort, now, measured[now.case.name])
            outcomes[index] = now.model_copy(update={"judgements": drift})
    was = {(each.provenance.model_sha256, each.provenance.precision) for each in earlier if each.provenance}
    constancy = Constancy(
        passed=all(each.passed for each in outcomes),
        commissioned_version=cohort.software_version,
        same_model=was == {(model.sha256, model.open().precision)},
        cases=outcomes,
    )
    write_constancy(output, constancy)
    return constancy


def _image_drift(before: Path | None, now: Path | None) -> list[Judgement]:
    assert before and now
    drift = measure(align(read_ct(before), read_ct(now), register=False))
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
