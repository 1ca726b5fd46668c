"""How far beyond the training patients' range a limit lies."""

from collections.abc import Callable
from dataclasses import dataclass

from mr2ct.bundle.limits import Limit

# With fewer patients the range itself is a guess, so nothing fails by it alone.
ENOUGH_PATIENTS = 10

_Bound = Callable[[float], float] | float | None


@dataclass(frozen=True)
class Margins:
    """A rule for each bound: a fixed number, or a function of the training patients' lowest or highest value."""

    fail_below: _Bound = None
    review_below: _Bound = None
    review_above: _Bound = None
    fail_above: _Bound = None

    def limit(self, lowest: float, highest: float, source: str, patients: int) -> Limit:
        """The limit for training patients whose values span this range."""

        def bound(rule: _Bound, seen: float, trusted: bool = True) -> float | None:
            if not callable(rule):
                return rule
            return round(rule(seen), 2) if trusted else None

        return Limit(
            fail_below=bound(self.fail_below, lowest, patients >= ENOUGH_PATIENTS),
            review_below=bound(self.review_below, lowest),
            review_above=bound(self.review_above, highest),
            fail_above=bound(self.fail_above, highest, patients >= ENOUGH_PATIENTS),
            source=f"{source}: from {lowest:.3g} to {highest:.3g}, with a margin",
            patients=patients,
        )
