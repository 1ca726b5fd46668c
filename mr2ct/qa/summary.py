"""Gathers a conversion's findings into `qa.json`."""

from datetime import UTC, datetime

import onnxruntime

from mr2ct import __version__
from mr2ct.dicom.acquisition import Acquisition
from mr2ct.evaluation.record import ImageFigures
from mr2ct.geometry import Grid
from mr2ct.qa.bulk_density import path_lengths
from mr2ct.qa.checks import Findings
from mr2ct.qa.judge import place
from mr2ct.qa.record import Provenance, QaRecord, failures, verdict_of
from mr2ct.series import Series
from mr2ct.synthesis.model import Model
from mr2ct.synthesis.synthesize import Synthesis


def qa_record(
    mr: Series,
    synthesis: Synthesis,
    findings: Findings,
    accepted: set[str],
    origin: Provenance,
    evaluation: ImageFigures | None,
) -> QaRecord:
    failed, image = failures(findings.checks), findings.image
    return QaRecord(
        verdict=verdict_of(findings.checks),
        withheld=not accepted.issuperset(failed),
        accepted=[name for name in failed if name in accepted],
        checks=findings.checks,
        notes=_notes(mr, synthesis),
        detached_objects=list(synthesis.detached),
        usable_slices=image.usable_slices,
        signal_voids=image.voids.listed,
        path_lengths=path_lengths(image.scan, image.centre_mm),
        provenance=origin,
        evaluation=evaluation,
    )


def provenance(
    mr: Series, acquisition: Acquisition, model: Model, tiling: str, ct_uid: str | None, timings_s: dict[str, float]
) -> Provenance:
    session = model.open()
    return Provenance(
        model_name=model.name,
        model_sha256=model.sha256,
        software_version=__version__,
        onnxruntime_version=onnxruntime.__version__,
        device=session.device,
        precision=session.precision,
        tiling=tiling,
        created=datetime.now(UTC),
        timings_s=timings_s,
        source_grid=Grid.of(mr.image),
        scanner=acquisition.scanner,
        protocol=acquisition.protocol,
        study_uid=mr.source and mr.source.inherited.StudyInstanceUID,
        frame_of_reference_uid=mr.source and mr.source.inherited.FrameOfReferenceUID,
        source_series_uid=mr.source and mr.source.series_uid,
        ct_series_uid=ct_uid,
    )


def _notes(mr: Series, synthesis: Synthesis) -> list[str]:
    notes = []
    if mr.source and not mr.frame_of_reference_uid:
        notes.append("The MR has no frame of reference, so a new one was made: register the CT to the MR by identity.")
    if mr.source and not mr.source.patient_id:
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
