"""What a patient and a cohort must meet."""

import tomllib
from pathlib import Path

from pydantic import Field, PositiveFloat, ValidationError

from mr2ct.core.errors import InputError, describe
from mr2ct.core.strict_model import StrictModel
from mr2ct.dose.analysis.comparison import DoseComparison
from mr2ct.dose.analysis.gamma import JUDGED


class Tolerances(StrictModel):
    """The limits for one patient, and for a cohort's means. Dose differences are in percent of the prescription."""

    patient_target_percent: PositiveFloat = 2.0
    patient_organ_percent: PositiveFloat = 5.0
    patient_gamma_2_2_percent: float = Field(95.0, gt=1, le=100)
    patient_range_shift_mm: PositiveFloat = 2.0
    mean_target_percent: PositiveFloat = 0.5
    mean_organ_percent: PositiveFloat = 2.0
    mean_photon_gamma_1_1_percent: float = Field(99.0, gt=1, le=100)
    mean_mae_hu: PositiveFloat | None = None
    patients: int = Field(10, ge=1)

    def loosened(self, prefix: str = "") -> list[str]:
        """A sentence on the limits with this prefix that are looser than the default, if any are."""
        looser = []
        for name, default in Tolerances():
            limit, is_floor = getattr(self, name), "gamma" in name or name == "patients"
            if name.startswith(prefix) and default and (limit < default if is_floor else limit > default):
                looser.append(f"{name} is {limit:g}, not {default:g}")
        return [f"The tolerances are looser than the default: {'; '.join(looser)}."] if looser else []


class Judgement(StrictModel):
    """One figure against its limit."""

    name: str
    value: float
    limit: float
    at_least: bool
    passed: bool

    @classmethod
    def of(cls, name: str, value: float, limit: float, *, at_least: bool = False) -> "Judgement":
        """Judges the size of a value against an upper limit or, with `at_least`, the value against a lower one."""
        passed = value >= limit if at_least else abs(value) <= limit
        return cls(name=name, value=value, limit=limit, at_least=at_least, passed=passed)

    def __str__(self) -> str:
        bound = "at least" if self.at_least else "within"
        return f"{'pass' if self.passed else 'FAIL'}  {self.name}: {round(self.value, 2):g} ({bound} {self.limit:g})"


def read_tolerances(path: Path | None) -> Tolerances:
    """Reads a TOML file of limits. What it leaves out, or no file, keeps the default."""
    if path is None:
        return Tolerances()
    try:
        return Tolerances.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")), strict=True)
    except ValidationError as error:
        raise InputError(
            f"Tolerances: {describe(error)}. The names are {', '.join(Tolerances.model_fields)}."
        ) from None
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"The tolerances cannot be read as TOML in UTF-8: {cause}.") from None


def judge(doses: DoseComparison, tolerances: Tolerances) -> list[Judgement]:
    """Each of one patient's figures against its limit."""
    gamma = doses.gamma_pass_percent[str(JUDGED)]
    judgements = [
        Judgement.of("target dose difference, %", doses.target_difference_percent, tolerances.patient_target_percent),
        Judgement.of("gamma at 2%/2mm, % passing", gamma, tolerances.patient_gamma_2_2_percent, at_least=True),
    ]
    if (organ := doses.organ_difference_percent) is not None:
        judgements.append(Judgement.of("organ dose difference, %", organ, tolerances.patient_organ_percent))
    if shift := doses.range_shift:
        limit = tolerances.patient_range_shift_mm
        judgements.append(Judgement.of("mean absolute range shift, mm", shift.mean_absolute_mm, limit))
    return judgements
