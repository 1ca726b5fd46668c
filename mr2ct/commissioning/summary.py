"""A cohort's outcome, as `cohort.json` holds it, and the verdict on it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from mr2ct.commissioning.cases import Case
from mr2ct.commissioning.statistics import TARGET, Statistic
from mr2ct.core.strict_model import StrictModel
from mr2ct.core.version import __version__
from mr2ct.dose.analysis.comparison import TARGET_POINTS
from mr2ct.dose.analysis.tolerances import Judgement
from mr2ct.dose.options import Options
from mr2ct.qa.provenance import Provenance


class CaseOutcome(StrictModel):
    case: Case
    folder: str
    """Relative to the cohort's folder."""
    error: str | None = None
    judgements: list[Judgement] = Field(default_factory=list)
    control_passed: bool | None = None
    """Whether an all-water CT met the same tolerances, in which case they say little about this patient."""
    failed_qa_checks: list[str] = Field(default_factory=list)
    provenance: Provenance | None = None

    @property
    def passed(self) -> bool:
        return bool(self.judgements) and all(each.passed for each in self.judgements)


class Cohort(StrictModel):
    schema_version: Literal[1] = 1
    software_version: str = __version__
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    passed: bool
    judgements: list[Judgement]
    commissioning: str
    """What was written to the commissioning record, or why nothing was."""
    with_dose: bool
    options: Options
    cases: list[CaseOutcome]
    statistics: list[Statistic]


class Constancy(StrictModel):
    schema_version: Literal[1] = 1
    software_version: str = __version__
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    passed: bool
    commissioned_version: str
    same_model: bool
    """Whether hash and precision are the commissioned ones. If not, the commissioning record does not cover them."""
    cases: list[CaseOutcome]


def find(statistics: Sequence[Statistic], group: str, name: str) -> Statistic | None:
    return next((each for each in statistics if (each.group, each.name) == (group, name)), None)


def judge_cohort(
    cases: Sequence[CaseOutcome], statistics: Sequence[Statistic], options: Options, with_dose: bool
) -> list[Judgement]:
    limits = options.tolerances
    judgements = [
        Judgement.of("patients", len(cases), limits.patients, at_least=True),
        Judgement.of("patients that could not be compared", sum(each.error is not None for each in cases), 0),
    ]
    if limits.mean_mae_hu and (error := find(statistics, "Image", "MAE")):
        judgements.append(Judgement.of("mean MAE, HU", error.mean, limits.mean_mae_hu))
    if not with_dose:
        return judgements
    outside = sum(not each.passed for each in cases if each.error is None)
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
