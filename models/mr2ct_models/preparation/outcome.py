"""What became of each patient, and when a registration counts as poor."""

from dataclasses import dataclass, field
from typing import Literal

MIN_OUTLINE_DICE = 0.93
MIN_SIMILARITY = 0.15
MIN_SHARE_OF_USUAL_SIMILARITY = 0.7
MIN_OVERLAP = 0.3


@dataclass(frozen=True)
class PairAgreement:
    """How well a registered MR and CT agree: in outline, in content, and in the region that they cover."""

    outline_dice: float
    similarity: float
    overlap: float

    def doubts(self, usual_similarity: float) -> list[str]:
        """What speaks against the pair. `usual_similarity` is the cohort's median, which varies with the site."""
        least_similarity = max(MIN_SIMILARITY, MIN_SHARE_OF_USUAL_SIMILARITY * usual_similarity)
        measures = (
            ("The outlines differ: Dice", self.outline_dice, MIN_OUTLINE_DICE),
            ("The insides differ: similarity", self.similarity, least_similarity),
            ("The scans cover different regions: overlap", self.overlap, MIN_OVERLAP),
        )
        return [f"{what} {value:.3f} is under {limit:.2f}." for what, value, limit in measures if value < limit]


@dataclass(frozen=True)
class Outcome:
    """Where a patient was put, and why. `agreement` is None with one scan. `person` is the Patient ID's pseudonym."""

    patient: str
    placed: Literal["train", "val", "flagged", "refused"]
    note: str = ""
    person: str = field(default="", repr=False)
    agreement: PairAgreement | None = None
    overlay: bytes | None = field(default=None, repr=False)
    kind_of_mr: str | None = None  # such as T2, where the tags say
