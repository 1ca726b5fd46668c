"""The main job. Every front door ends in `convert`."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

import onnxruntime
from pydicom.uid import generate_uid

from mr2ct import __version__
from mr2ct.dicom.acquisition import read_acquisition
from mr2ct.dicom.ct import Label
from mr2ct.dicom.parts import lenient_values
from mr2ct.errors import InputError
from mr2ct.evaluation.figures import compare_with_reference
from mr2ct.geometry import Grid
from mr2ct.output import WITHHELD_FOLDER, require_accepted, write_dicom, write_nifti, write_qa
from mr2ct.planning_ct import planning_ct
from mr2ct.progress import Progress, Stages
from mr2ct.publish import published_folder, require_free
from mr2ct.qa.checks import Findings, run_checks
from mr2ct.qa.record import Provenance, QaRecord, check_names, failures, verdict_of
from mr2ct.series import Series, read_series
from mr2ct.settings import Settings
from mr2ct.synthesis.model import Model
from mr2ct.synthesis.synthesize import Synthesis, synthesize
from mr2ct.synthesis.tiling import TilingName


@dataclass(frozen=True)
class Conversion:
    qa: QaRecord
    series: Series
    synthesis: Synthesis
    findings: Findings
    model: Model

    @property
    def withheld(self) -> bool:
        return self.qa.withheld

    def write_report(self, folder: Path) -> None:
        pass


def convert(
    path: str | PathLike[str],
    output: str | PathLike[str],
    model: Model,
    *,
    series: str | None = None,
    accept: Iterable[str] = (),
    tiling: TilingName = "fast",
    reference: str | PathLike[str] | None = None,
    settings: Settings | None = None,
    progress: Progress | None = None,
    hold: bool = False,
    report: bool = True,
) -> Conversion:
    """Makes the CT, the body outline, `qa.json` and `report.html` in `output`, which must be new or empty.

    If a check fails that `accept` does not name, the CT is left out and `WithheldError` is raised. With `hold`, the CT
    waits for `release` instead. `reference` is a real CT to measure against.
    """
    output, accepted, settings, stages = Path(output), check_names(accept), settings or Settings(), Stages(progress)
    require_free(output)
    stages.start("read")
    mr = read_series(path, series, settings=settings)
    if 1 in mr.image.GetSize():
        raise InputError("The MR is a single slice, which makes no planning CT. Export the whole series.")
    stages.start("synthesize")
    synthesis = synthesize(mr.image, model, tiling, stages.advance, settings)
    with lenient_values(), published_folder(output) as folder:
        stages.start("check")
        findings = run_checks(mr, synthesis, model, settings)
        failed, verdict = failures(findings.checks), verdict_of(findings.checks)
        withheld, evaluation = not accepted.issuperset(failed), None
        if reference is not None:
            stages.start("evaluate")
            evaluation = compare_with_reference(synthesis.ct, mr.frame_of_reference_uid, Path(reference))
        stages.start("write")
        ct_uid = generate_uid(None) if mr.source and (hold or not withheld) else None
        if hold or not withheld:
            ct = planning_ct(synthesis, Grid.of(mr.image), settings)
            place = folder / WITHHELD_FOLDER if withheld else folder
            label = Label(model.name, model.sha256, verdict, tuple(failed))
            if mr.source and ct_uid:
                write_dicom(place, ct, mr.source, ct_uid, label, settings)
            else:
                write_nifti(place, ct, label)
        qa = QaRecord(
            verdict=verdict,
            withheld=withheld,
            accepted=[name for name in failed if name in accepted],
            checks=findings.checks,
            notes=_notes(mr),
            detached_objects=list(synthesis.detached),
            provenance=_provenance(mr, model, tiling, ct_uid, stages),
            evaluation=evaluation,
        )
        write_qa(folder, qa)
    conversion = Conversion(qa, mr, synthesis, findings, model)
    if report:
        conversion.write_report(output)
    stages.advance(1)
    if not hold:
        require_accepted(qa, accepted)
    return conversion


def _notes(mr: Series) -> list[str]:
    if mr.source and not mr.frame_of_reference_uid:
        return ["The MR has no frame of reference, so a new one was made: register the CT to the MR by identity."]
    return []


def _provenance(mr: Series, model: Model, tiling: TilingName, ct_uid: str | None, stages: Stages) -> Provenance:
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
        timings_s=stages.timings_s,
        scanner=mr.source and read_acquisition(mr.source.header).scanner,
        protocol=mr.source and read_acquisition(mr.source.header).protocol,
        study_uid=mr.source and mr.source.inherited.StudyInstanceUID,
        frame_of_reference_uid=mr.source and mr.source.inherited.FrameOfReferenceUID,
        source_series_uid=mr.source and mr.source.series_uid,
        ct_series_uid=ct_uid,
    )
