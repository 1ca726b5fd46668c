"""Runs a cohort. Each case's results appear whole, in a folder named for its inputs, so a second run resumes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import get_args

import mr2ct
from mr2ct.commissioning.cases import Case
from mr2ct.commissioning.record import commission
from mr2ct.commissioning.report import write_cohort
from mr2ct.commissioning.statistics import Measure, dose_measures, image_measures, summarise
from mr2ct.commissioning.summary import CaseOutcome, Cohort, judge_cohort
from mr2ct.core.atomic_files import require_free
from mr2ct.core.errors import InputError, UsageError
from mr2ct.core.progress import Progress
from mr2ct.dose.analysis.tolerances import Tolerances
from mr2ct.dose.options import Options
from mr2ct.dose.patient import VALIDATION_FILE, compare_patient_doses, validate_patient
from mr2ct.dose.result import Validation
from mr2ct.evaluation.pair import DIFFERENT_IDS
from mr2ct.evaluation.record import ImageFigures
from mr2ct.evaluation.report import EVALUATION_FILE, evaluate_to_folder
from mr2ct.qa.record import CheckName, failures
from mr2ct.result.reading import conversion_record

CASES_FOLDER = "cases"
CONVERSION_FOLDER = "conversion"
RESULT_FOLDER = "result"
_MARK = ".mr2ct-cohort"
_COHORT_TOLERANCES = {name for name in Tolerances.model_fields if not name.startswith("patient_")}

Measures = dict[Measure, float | None]


def run_cohort(
    cases: Sequence[Case],
    output: Path,
    options: Options,
    model: mr2ct.Model | None,
    *,
    with_dose: bool,
    record: Path | None,
    progress: Progress,
) -> Cohort:
    """A case that is refused is listed with its cause, and fails the cohort. `record` is the commissioning record."""
    if model is None and any(not (case.synthetic or case.real_dose) for case in cases):
        raise UsageError(
            "Some cases have an MR and no synthetic CT. Name the model to convert them with: --model NAME."
        )
    if not with_dose and any(case.real_dose or case.plan for case in cases):
        raise UsageError("The table names doses or plans. Say which kind they are: --beam photon or --beam proton.")
    outcomes, measured = run_cases(cases, output, options, model, lambda case: with_dose, progress)
    statistics = summarise(measured)
    judgements = judge_cohort(outcomes, statistics, options, with_dose)
    cohort = Cohort(
        passed=all(each.passed for each in judgements),
        judgements=judgements,
        commissioning="",
        with_dose=with_dose,
        options=options,
        cases=outcomes,
        statistics=statistics,
    )
    cohort = cohort.model_copy(update={"commissioning": commission(cohort, output, record)})
    write_cohort(output, cohort)
    return cohort


def run_cases(
    cases: Sequence[Case],
    output: Path,
    options: Options,
    model: mr2ct.Model | None,
    with_dose: Callable[[Case], bool],
    progress: Progress,
) -> tuple[list[CaseOutcome], dict[str, Measures]]:
    if not (output / _MARK).is_file():
        require_free(output)
        output.mkdir(parents=True, exist_ok=True)
        (output / _MARK).touch()
    settings = [mr2ct.__version__, options.model_dump_json(exclude={"tolerances": _COHORT_TOLERANCES})]
    if model:
        settings += [model.sha256, model.open().precision]
    outcomes, measured = [], {}

    def report(index: int, percent: float, stage: str) -> None:
        progress((100 * index + percent) / len(cases), f"case {index + 1} of {len(cases)}: {stage}")

    for index, case in enumerate(cases):
        report(index, 0, "reading")
        folder = f"{CASES_FOLDER}/{case.fingerprint(*settings, str(with_dose(case)))}"
        outcome = CaseOutcome(case=case, folder=folder)
        try:
            outcome, measured[case.name] = _run_case(
                outcome, output, options, model, with_dose(case), partial(report, index)
            )
        except (InputError, UsageError) as error:
            outcome = outcome.model_copy(update={"error": str(error)})
        outcomes.append(outcome)
    progress(100, "done")
    return outcomes, measured


def synthetic_of(outcome: CaseOutcome, output: Path) -> Path | None:
    return outcome.case.synthetic or (output / outcome.folder / CONVERSION_FOLDER if outcome.case.mr else None)


def _run_case(
    outcome: CaseOutcome, output: Path, options: Options, model: mr2ct.Model | None, with_dose: bool, progress: Progress
) -> tuple[CaseOutcome, Measures]:
    case, result, synthetic = outcome.case, output / outcome.folder / RESULT_FOLDER, synthetic_of(outcome, output)
    if synthetic and case.mr and model and not synthetic.exists():
        progress(0, "converting")
        # The comparison with the real CT is what judges this case, so no check withholds it.
        mr2ct.convert(case.mr, synthetic, model, series=case.series, accept=get_args(CheckName))
    patient = case.model_copy(update={"synthetic": synthetic if case.real else None})
    if synthetic and (qa := conversion_record(synthetic)):
        outcome = outcome.model_copy(update={"provenance": qa.provenance, "failed_qa_checks": failures(qa.checks)})

    if not with_dose:
        if not result.exists():
            evaluate_to_folder(patient.read_pair()[0], patient.read_mask(), options.curve, result)
        image = ImageFigures.model_validate_json((result / EVALUATION_FILE).read_bytes())
        _require_one_patient(case, image.notes)
        return outcome, dict(image_measures(image))
    if not result.exists() and case.real_dose:
        compare_patient_doses(patient, options.radiation, options.tolerances, result)
    elif not result.exists():
        validate_patient(patient, options, result, progress)
    validation = Validation.model_validate_json((result / VALIDATION_FILE).read_bytes())
    _require_one_patient(case, [*validation.method, *(validation.image.notes if validation.image else [])])
    control = validation.baselines.get("water")
    outcome = outcome.model_copy(
        update={"judgements": validation.judgements, "control_passed": control and control.passed}
    )
    return outcome, dict([*(image_measures(validation.image) if validation.image else ()), *dose_measures(validation)])


def _require_one_patient(case: Case, notes: Sequence[str]) -> None:
    if DIFFERENT_IDS in notes and not case.ids_differ:
        raise InputError(f"{DIFFERENT_IDS} If they are, put `yes` in this case's column `ids_differ`.")
