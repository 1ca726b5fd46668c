"""Gathers a conversion's findings into `qa.json`."""

from mr2ct.evaluation.record import ImageFigures
from mr2ct.io.series import Series
from mr2ct.qa.findings import Findings
from mr2ct.qa.judge import place
from mr2ct.qa.path_lengths import path_lengths
from mr2ct.qa.provenance import Provenance
from mr2ct.qa.record import QaRecord, failures, verdict_of
from mr2ct.synthesis.synthesize import Synthesis


def qa_record(
    mr: Series,
    synthesis: Synthesis,
    findings: Findings,
    accepted: set[str],
    origin: Provenance,
    evaluation: ImageFigures | None,
) -> QaRecord:
    """The record of a conversion. `accepted` names the checks whose failure the user takes."""
    failed = failures(findings.checks)
    image = findings.image
    return QaRecord(
        verdict=verdict_of(findings.checks),
        withheld=not accepted.issuperset(failed),
        accepted=[name for name in failed if name in accepted],
        checks=findings.checks,
        notes=_notes(mr, synthesis),
        detached_objects=list(synthesis.detached),
        usable_slices=image.usable_slices,
        signal_voids=image.signal_voids,
        doubts=image.doubts,
        not_validated=image.not_validated,
        path_lengths=path_lengths(image.scan, image.centre_mm),
        provenance=origin,
        evaluation=evaluation,
    )


def _notes(mr: Series, synthesis: Synthesis) -> list[str]:
    notes = []
    if mr.source and not mr.frame_of_reference_uid:
        notes.append("The MR has no frame of reference, so a new one was made: register the CT to the MR by identity.")
    if mr.source and not mr.source.patient.id:
        notes.append("The MR has no patient ID, so the CT has none: check whose it is when you import it.")
    if mr.source and mr.source.dropped:
        notes.append(f"These values are malformed in the MR, and empty in the CT: {', '.join(mr.source.dropped)}.")
    if synthesis.detached:
        largest = synthesis.detached[0]
        notes.append(
            f"Objects apart from the body, such as markers, are air in the CT. Found: {len(synthesis.detached)}, "
            f"the largest {largest.volume_ml:.2g} ml at {place(largest.centre_lps_mm)}."
        )
    return notes
