"""Runs a cohort. Each case's results appear whole, in a folder named for its inputs, so a second run resumes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

from mr2ct.commissioning import screening
from mr2ct.commissioning.cases import CohortCase
from mr2ct.commissioning.report import write_cohort
from mr2ct.commissioning.signing import how_to_sign
from mr2ct.commissioning.statistics import Measure, dose_measures, image_measures, summarise
from mr2ct.commissioning.summary import CaseOutcome, Cohort
from mr2ct.core.atomic_files import require_free
from mr2ct.core.errors import InputError, UsageError
from mr2ct.core.progress import Progress
from mr2ct.core.settings import Settings
from mr2ct.core.version import __version__
from mr2ct.dose.analysis.tolerances import Tolerances
from mr2ct.dose.inputs import Inputs
from mr2ct.dose.options import DoseOptions
from mr2ct.dose.patient import VALIDATION_FILE, compare_patient_doses, evaluate_patient, validate_patient
from mr2ct.dose.result import Validation
from mr2ct.evaluation.figures import SAME_IMAGE
from mr2ct.evaluation.report import EVALUATION_FILE, Evaluation
from mr2ct.evaluation.traceability import DIFFERENT_IDS
from mr2ct.pipeline import convert
from mr2ct.qa.record import CheckName
from mr2ct.synthesis.model import Model

CASES_FOLDER = "cases"
CONVERSION_FOLDER = "conversion"
RESULT_FOLDER = "result"
_MARK = ".mr2ct-cohort"
_COHORT_TOLERANCES = {name for name in Tolerances.model_fields if not name.startswith("patient_")}
_CT_SETTINGS = {name for name in Settings.model_fields if name.startswith("ct_")}

Measures = dict[Measure, float | None]


@dataclass(frozen=True)
class CaseRunner:
    """Compares cases in a cohort's folder. `model` converts those that have no synthetic CT."""

    output: Path
    model: Model | None
    find_model: screening.FindModel

    def run_all(
        self, cases: Sequence[tuple[CohortCase, DoseOptions]], progress: Progress
    ) -> tuple[list[CaseOutcome], dict[str, Measures]]:
        """Each case's outcome, and the measures of those that could be compared, by their names."""
        if not (self.output / _MARK).is_file():
            require_free(self.output)
            self.output.mkdir(parents=True, exist_ok=True)
            (self.output / _MARK).touch()

        def report(index: int, percent: float, stage: str) -> None:
            progress((100 * index + percent) / len(cases), f"case {index + 1} of {len(cases)}: {stage}")

        outcomes, measured = [], {}
        for index, (case, options) in enumerate(cases):
            report(index, 0, "reading")
            outcome = CaseOutcome(case=case, folder=f"{CASES_FOLDER}/{case.fingerprint(*self._settings(options))}")
            try:
                outcome, measured[case.name] = self._run(outcome, options, partial(report, index))
            except (InputError, UsageError) as error:
                outcome = outcome.model_copy(update={"error": str(error)})
            outcomes.append(outcome)
        progress(100, "done")
        return outcomes, measured

    def _settings(self, options: DoseOptions) -> list[str]:
        """Everything but its files that a case's result depends on."""
        settings = [__version__, options.model_dump_json(exclude={"tolerances": _COHORT_TOLERANCES})]
        if self.model:
            settings += [
                self.model.sha256,
                self.model.open().precision,
                Settings().model_dump_json(include=_CT_SETTINGS),
            ]
        return settings

    def _run(self, outcome: CaseOutcome, options: DoseOptions, progress: Progress) -> tuple[CaseOutcome, Measures]:
        case, synthetic = outcome.case, synthetic_of(outcome, self.output)
        if synthetic and case.mr and self.model and not synthetic.exists():
            progress(0, "converting")
            # A CT that fails a check cannot commission, but its figures show whether the check was right.
            convert(case.mr, synthetic, self.model, series=case.series, accept=get_args(CheckName))
        inputs = Inputs(case.model_copy(update={"synthetic": synthetic}))
        provenance = screening.conversion_of(inputs)
        caveats = screening.training_caveats(inputs, lambda name: self.model or self.find_model(name))
        result = _compare(inputs, options, self.output / outcome.folder / RESULT_FOLDER, progress)
        caveats += result.caveats if isinstance(result, Validation) else result.notes
        if DIFFERENT_IDS in caveats and not case.ids_differ:
            raise InputError(f"{DIFFERENT_IDS} If they are, put `yes` in this case's column `ids_differ`.")
        found = {
            "provenance": provenance,
            "traceability": result.traceability,
            "failed_qa_checks": inputs.origin.failed_checks if inputs.origin else [],
            "objections": [
                *screening.objections(inputs, self.model),
                *(each for each in caveats if each == SAME_IMAGE),
            ],
            "caveats": [each for each in caveats if each not in options.tolerances.loosened("patient_")],
        }
        if isinstance(result, Evaluation):
            return outcome.model_copy(update=found), dict(image_measures(result))
        water = result.baselines.get("water")
        judged = {
            "judgements": result.judgements,
            "control_passed": water and water.passed,
            "water_did_better": result.water_did_better,
        }
        measures = [*(image_measures(result.image) if result.image else ()), *dose_measures(result)]
        return outcome.model_copy(update=found | judged), dict(measures)


def run_cohort(cases: Sequence[CohortCase], options: DoseOptions, runner: CaseRunner, progress: Progress) -> Cohort:
    """Compares every case, and writes the cohort's report. A case that is refused is listed, and fails the cohort."""
    if runner.model is None and any(not (case.synthetic or case.real_dose) for case in cases):
        raise UsageError(
            "Some cases have an MR and no synthetic CT. Name the model to convert them with: --model NAME."
        )
    if options.radiation is None and any(case.real_dose or case.plan for case in cases):
        raise UsageError("The table names doses or plans. Say which kind they are: --beam photon or --beam proton.")
    outcomes, measured = runner.run_all([(case, options) for case in cases], progress)
    compared = {each.case.name: each.traceability for each in outcomes if each.traceability}
    names = list(compared)
    numbers = screening.patient_numbers(list(compared.values()))
    patient_of = {name: names[number] for name, number in zip(names, numbers, strict=True)}
    outcomes = [each.model_copy(update={"patient": patient_of.get(each.case.name)}) for each in outcomes]
    cohort = Cohort.of(outcomes, summarise(measured, patient_of), options)
    cohort = cohort.model_copy(update={"commissioning": how_to_sign(cohort, runner.output)})
    write_cohort(runner.output, cohort)
    return cohort


def synthetic_of(outcome: CaseOutcome, output: Path) -> Path | None:
    """A case's synthetic CT: the one that its row names, or the one that the cohort makes from its MR."""
    return outcome.case.synthetic or (output / outcome.folder / CONVERSION_FOLDER if outcome.case.mr else None)


def _compare(inputs: Inputs, options: DoseOptions, folder: Path, progress: Progress) -> Validation | Evaluation:
    """The comparison that an earlier run left in the folder, or a new one."""
    if options.radiation is None:
        if folder.exists():
            return Evaluation.model_validate_json((folder / EVALUATION_FILE).read_bytes())
        return evaluate_patient(inputs, options.curve, folder)
    if folder.exists():
        return Validation.model_validate_json((folder / VALIDATION_FILE).read_bytes())
    if inputs.files.real_dose:
        return compare_patient_doses(inputs, options, folder)
    return validate_patient(inputs, options, folder, progress)
