"""A cohort's outcome, as `cohort.json` holds it, and the verdict on it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from mr2ct.commissioning.cases import CohortCase
from mr2ct.commissioning.statistics import TARGET, Statistic
from mr2ct.core.errors import InputError
from mr2ct.core.strict_model import StrictModel
from mr2ct.core.version import __version__
from mr2ct.dose.analysis.comparison import TARGET_POINTS
from mr2ct.dose.analysis.tolerances import Judgement
from mr2ct.dose.options import DoseOptions
from mr2ct.dose.result import headline, water_leads
from mr2ct.evaluation.traceability import Traceability
from mr2ct.qa.provenance import Provenance

COHORT_FILE = "cohort.json"
CONSTANCY_FILE = "constancy.json"


class CaseOutcome(StrictModel):
    """One case's verdict. `error` says why it could not be compared, and `objections` why it cannot commission."""

    case: CohortCase
    folder: str
    """Relative to the cohort's folder."""
    patient: str | None = None
    """The name of the first case that is of the same patient."""
    error: str | None = None
    objections: list[str] = []
    caveats: list[str] = []
    judgements: list[Judgement] = []
    control_passed: bool | None = None
    """Whether an all-water CT met the same tolerances, in which case they say little about this patient."""
    water_did_better: bool = False
    failed_qa_checks: list[str] = []
    provenance: Provenance | None = None
    traceability: Traceability | None = None

    @property
    def within_tolerances(self) -> bool:
        """Whether it was judged, and met every limit."""
        return bool(self.judgements) and all(each.passed for each in self.judgements)

    @property
    def passed(self) -> bool:
        """Whether it counts towards commissioning."""
        return self.within_tolerances and not self.objections


class Cohort(StrictModel):
    """A cohort's verdict, its cases and the statistics over its patients."""

    schema_version: Literal[1] = 1
    software_version: str = __version__
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    passed: bool
    headline: str = ""
    caveats: list[str] = []
    water_did_better: bool = False
    judgements: list[Judgement]
    commissioning: str = ""
    """How to sign it, or why it cannot be signed."""
    with_dose: bool
    options: DoseOptions
    cases: list[CaseOutcome]
    statistics: list[Statistic]

    @classmethod
    def of(cls, cases: list[CaseOutcome], statistics: list[Statistic], options: DoseOptions) -> "Cohort":
        """Judges the cases and their statistics."""
        judgements = _judge(cases, statistics, options)
        passed = all(each.passed for each in judgements)
        synthetic, water = (
            {each.name: each.mean for each in statistics if each.group == group}
            for group in ("Dose", "Baseline: water")
        )
        leads = water_leads(synthetic, water)
        return cls(
            passed=passed,
            headline=headline(passed, water_did_better=bool(leads)),
            caveats=[*(f"{lead[:-1]}, as a mean." for lead in leads), *options.tolerances.loosened(), *_caveats(cases)],
            water_did_better=bool(leads),
            judgements=judgements,
            with_dose=options.radiation is not None,
            options=options,
            cases=cases,
            statistics=statistics,
        )

    @property
    def patients(self) -> int:
        """How many different patients were compared."""
        return _count_patients(self.cases)


class Constancy(StrictModel):
    """How far each of a cohort's cases has moved since it was commissioned."""

    schema_version: Literal[1] = 1
    software_version: str = __version__
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    passed: bool
    commissioned_version: str
    same_model: bool
    """Whether hash, precision and tiling are the commissioned ones. If not, the record does not cover them."""
    cases: list[CaseOutcome]


def read_cohort(folder: Path) -> Cohort:
    """Reads the output folder of `mr2ct cohort`."""
    try:
        return Cohort.model_validate_json((folder / COHORT_FILE).read_bytes())
    except (OSError, ValidationError):
        raise InputError(f"That folder holds no readable {COHORT_FILE}. Give the output of `mr2ct cohort`.") from None


def find(statistics: Sequence[Statistic], group: str, name: str) -> Statistic | None:
    """The statistic of this name in this group, if there is one."""
    return next((each for each in statistics if (each.group, each.name) == (group, name)), None)


def _count_patients(cases: Sequence[CaseOutcome]) -> int:
    return len({each.patient for each in cases if each.patient})


def _judge(cases: Sequence[CaseOutcome], statistics: Sequence[Statistic], options: DoseOptions) -> list[Judgement]:
    limits = options.tolerances
    judgements = [
        Judgement.of("patients", _count_patients(cases), limits.patients, at_least=True),
        Judgement.of("patients that could not be compared", sum(each.error is not None for each in cases), 0),
    ]
    if limits.mean_mae_hu and (error := find(statistics, "Image", "MAE")):
        judgements.append(Judgement.of("mean MAE, HU", error.mean, limits.mean_mae_hu))
    if options.radiation is None:
        return judgements
    outside = sum(not each.within_tolerances for each in cases if each.error is None)
    judgements.append(Judgement.of("cases that cannot commission", sum(bool(each.objections) for each in cases), 0))
    judgements.append(Judgement.of("patients outside their own tolerances", outside, 0))
    for point in map(str.capitalize, TARGET_POINTS):
        if target := find(statistics, TARGET, point):
            judgements.append(
                Judgement.of(f"mean target {point} difference, %", target.mean, limits.mean_target_percent)
            )
    if organs := find(statistics, "Dose", "largest organ difference"):
        judgements.append(
            Judgement.of("mean of the largest organ difference, %", organs.mean, limits.mean_organ_percent)
        )
    if options.radiation == "photon" and (gamma := find(statistics, "Dose", "gamma 1%/1mm")):
        limit = limits.mean_photon_gamma_1_1_percent
        judgements.append(Judgement.of("mean gamma at 1%/1mm, % passing", gamma.mean, limit, at_least=True))
    return judgements


def _caveats(cases: Sequence[CaseOutcome]) -> list[str]:
    """Each caveat once, with the cases that have it. Those that differ only in their figures count as one."""
    found, names_by_patient = [], defaultdict(list)
    for each in cases:
        names_by_patient[each.patient].append(each.case.name)
    for patient, names in names_by_patient.items():
        if patient and len(names) > 1:
            found.append(f"These cases share a patient ID or an image, and count as one patient: {', '.join(names)}.")
    alike: dict[str, dict[str, str]] = defaultdict(dict)
    for each in cases:
        for caveat in each.caveats:
            alike[re.sub(r"[\d.]+", "", caveat)].setdefault(each.case.name, caveat)
    for by_case in alike.values():
        who = "Every case" if len(by_case) == len(cases) > 1 else ", ".join(by_case)
        name, first = next(iter(by_case.items()))
        found.append(f"{who}: {first}" + (f" (The figures are {name}'s.)" if len(set(by_case.values())) > 1 else ""))
    return found
