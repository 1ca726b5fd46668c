"""A plan as the dose engines take it, whoever made it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mr2ct.qa.provenance import BeamType


@dataclass(frozen=True)
class BeamSet:
    """pyRadPlan's beams, with their weights. Their angles are those of a patient head first supine."""

    radiation: BeamType
    beams: tuple[Any, ...]
    description: str
    lateral_reach_mm: float = 50.0
    """How far from a spot's ray, or from a field's edge, dose is calculated."""

    @property
    def isocentre_mm(self) -> np.ndarray:
        """The first beam's isocentre."""
        return self.beams[0].iso_center

    @property
    def is_axial(self) -> bool:
        """Whether every beam's axis lies in an axial plane."""
        return all(abs(beam.couch_angle) < 1 for beam in self.beams)

    def shifted(self, shift_mm: np.ndarray) -> "BeamSet":
        """The same beams, aimed beside their isocentres."""
        beams = (beam.model_copy(update={"iso_center": beam.iso_center + shift_mm}) for beam in self.beams)
        return replace(self, beams=tuple(beams))
