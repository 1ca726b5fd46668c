"""Check `population`: whether the patient's age, by the tags, is one that the model is for."""

from collections.abc import Sequence

from mr2ct.bundle.limits import QaLimits
from mr2ct.qa.judge import NO_LIMITS, Reading, judge
from mr2ct.qa.record import Check

_UNSTATED = "The tags give no age, or only one that an anonymiser wrote."


def check_population(ages_years: Sequence[float], limits: QaLimits) -> Check:
    """Judges each age that the tags give. An unknown age may be a child's, so it passes only a model for every age."""
    limit = limits.measures.get("age_years")
    ages = " and as ".join(dict.fromkeys(map(_in_words, ages_years)))
    stated = f"The tags give the patient's age as {ages}." if ages else _UNSTATED
    if limit is None:
        value = round(min(ages_years), 2) if ages_years else "unknown"
        return Check(name="population", level="review", value=value, limit=None, message=f"{stated} {NO_LIMITS}")
    wanted = f"The model is for ages of {limit} years."
    if ages_years:
        readings = [Reading("age_years", age, f"{stated} {wanted}") for age in dict.fromkeys(ages_years)]
        return judge("population", readings, limits, stated)
    if limit.level(float("nan")) == "pass":  # only a limit without bounds takes what is not a number
        message = f"{stated} The model is for any age."
        return Check(name="population", level="pass", value="unknown", limit=str(limit), message=message)
    message = f"{stated} {wanted} Confirm the age, or export the MR with its birth date or PatientAge."
    return Check(name="population", level="review", value="unknown", limit=str(limit), message=message)


def _in_words(age_years: float) -> str:
    if age_years < 1:
        return "under a year"
    return "1 year" if age_years < 2 else f"{int(age_years)} years"
