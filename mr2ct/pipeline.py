"""The main job. Every front door ends in `convert`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from pydicom.uid import generate_uid

from mr2ct.core.atomic_files import published_folder, replace_text, require_free
from mr2ct.core.progress import Progress, Stages
from mr2ct.core.settings import Settings
from mr2ct.evaluation.record import ImageFigures
from mr2ct.io.channels import read_channels
from mr2ct.io.dicom.read.parts import lenient_values
from mr2ct.io.series import Series
from mr2ct.qa.checks.intake import require_volume
from mr2ct.qa.findings import Findings, run_checks
from mr2ct.qa.record import QaRecord, check_names
from mr2ct.qa.site_checks import provenance
from mr2ct.qa.summary import qa_record
from mr2ct.result.files import QA_FILE, REPORT_FILE
from mr2ct.result.reading import read_ct, read_qa
from mr2ct.result.release import require_accepted, restamp_report
from mr2ct.result.writing import write_planning_ct, write_qa, write_uncertainty
from mr2ct.synthesis.model import Model
from mr2ct.synthesis.synthesize import Synthesis, synthesize
from mr2ct.synthesis.tiling import TilingName


@dataclass(frozen=True)
class Conversion:
    """What `convert` read, made and found."""

    qa: QaRecord
    series: Series
    synthesis: Synthesis
    findings: Findings
    model: Model

    @property
    def withheld(self) -> bool:
        """Whether a check failed that nobody has accepted."""
        return self.qa.withheld

    def write_report(self, folder: Path) -> None:
        """Draws `report.html` into a folder."""
        from mr2ct.qa.report.page import draw_report

        with lenient_values():
            page = draw_report(self.qa, self.series, self.synthesis, self.findings, self.model.manifest)
        replace_text(folder / REPORT_FILE, page)
        if (folder / QA_FILE).exists():
            stored = read_qa(folder)
            if stored != self.qa:  # it was released or approved while the report was being drawn
                restamp_report(folder, stored)


def convert(
    path: str | PathLike[str],
    output: str | PathLike[str],
    model: Model,
    *,
    series: str | None = None,
    accept: Iterable[str] = (),
    tiling: TilingName = "fast",
    reference: str | PathLike[str] | None = None,
    reference_series: str | None = None,
    settings: Settings | None = None,
    progress: Progress | None = None,
    hold: bool = False,
    report: bool = True,
) -> Conversion:
    """Makes the CT, its structures, `qa.json`, the uncertainty map and `report.html` in a new or empty `output`.

    If a check fails that `accept` does not name, the CT is left out and `WithheldError` is raised. With `hold`, the CT
    waits for `release` instead. `reference` is a real CT to measure against, and `reference_series` chooses
    among its series.
    """
    output = Path(output)
    accepted = check_names(accept)
    settings = settings or Settings()
    stages = Stages(progress)
    require_free(output)

    stages.start("read")
    mr, channels = read_channels(path, model.manifest.channels, series, settings)
    for image in channels:
        require_volume(image)

    stages.start("synthesize")
    synthesis = synthesize(channels, model, tiling, stages.advance, settings)

    stages.start("check")
    with lenient_values():
        findings = run_checks(mr, synthesis, model, tiling, settings)
        evaluation = _evaluate(synthesis, mr, Path(reference), reference_series, stages) if reference else None
        origin = provenance(mr, findings.acquisition, model, tiling, None, {}, findings.checks)
        qa = qa_record(mr, synthesis, findings, accepted, origin, evaluation)

    stages.start("write")
    conversion = _write(output, Conversion(qa, mr, synthesis, findings, model), hold, settings, stages)
    if report:
        conversion.write_report(output)
    stages.advance(1)
    if not hold:
        require_accepted(qa, accepted)
    return conversion


def _evaluate(synthesis: Synthesis, mr: Series, reference: Path, series: str | None, stages: Stages) -> ImageFigures:
    from mr2ct.evaluation.figures import compare_with_reference  # few jobs need the registration that it loads

    stages.start("evaluate")
    return compare_with_reference(synthesis.patient_ct, mr, read_ct(reference, series, "--reference-series"))


def _write(output: Path, made: Conversion, hold: bool, settings: Settings, stages: Stages) -> Conversion:
    """Writes all but the report. Returns the conversion with the CT's UID and the timings filled in."""
    qa = made.qa
    with lenient_values(), published_folder(output) as folder:
        if hold or not qa.withheld:
            qa = qa.with_provenance(ct_series_uid=generate_uid(None) if made.series.source else None)
            write_planning_ct(folder, made.synthesis, made.series, made.findings.image, qa, settings)
        write_uncertainty(folder, made.findings.image.scan)
        qa = qa.with_provenance(timings_s=stages.timings_s)
        write_qa(folder, qa)
    return replace(made, qa=qa)
