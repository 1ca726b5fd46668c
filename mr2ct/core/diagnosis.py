"""What `mr2ct doctor` reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnosis:
    """One thing that was tried, what was found, and what to do if it is not in order."""

    subject: str
    ok: bool
    finding: str
    advice: str = ""
