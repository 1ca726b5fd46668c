"""Checks a result against the patient's cone-beam CT, and writes the outcome."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

from mr2ct.core.atomic_files import published_folder, require_free
from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.core.version import __version__
from mr2ct.evaluation.cone_beam.comparison import compare
from mr2ct.evaluation.cone_beam.record import ComparedScans, ConeBeamRecord
from mr2ct.evaluation.cone_beam.report import draw_cone_beam_report
from mr2ct.evaluation.input_ct import InputCt
from mr2ct.io.dicom.read.parts import lenient_values
from mr2ct.io.series import SERIES_OPTION, read_series
from mr2ct.qa.record import QaRecord
from mr2ct.result.files import CONE_BEAM_FILE, REPORT_FILE
from mr2ct.result.reading import conversion_record, read_ct


def check_cbct(
    synthetic: str | PathLike[str],
    cbct: str | PathLike[str],
    output: str | PathLike[str],
    *,
    series: str | None = None,
    synthetic_series: str | None = None,
    settings: Settings | None = None,
) -> ConeBeamRecord:
    """Compares a synthetic CT with a cone-beam CT, and writes `cbct.json` and `report.html` in a new or empty `output`.

    `synthetic` is the output folder of `convert`, or the CT as DICOM or NIfTI. `series` and `synthetic_series` choose
    among several series of the cone-beam and the synthetic input. Disagreement is the record's verdict, not an error.
    """
    require_free(Path(output))
    with _naming("The synthetic CT"):
        planned = read_ct(Path(synthetic), synthetic_series, "--synthetic-series")
        qa = conversion_record(Path(synthetic))
    with _naming("The cone-beam CT"):
        scanned = InputCt.of(read_series(cbct, series, "CT", settings, option=SERIES_OPTION))
    with lenient_values():
        comparison = compare(planned, scanned)
        record = comparison.record.model_copy(update={"origin": _compared_scans(planned, scanned, qa)})
        inputs = [("Synthetic CT", Path(synthetic).name, planned), ("Cone-beam CT", Path(cbct).name, scanned)]
        page = draw_cone_beam_report(record, comparison, inputs)
    with published_folder(Path(output)) as folder:
        (folder / CONE_BEAM_FILE).write_text(record.model_dump_json(indent=2), "utf-8")
        (folder / REPORT_FILE).write_text(page, "utf-8")
    return record


@contextmanager
def _naming(title: str) -> Iterator[None]:
    """Says in a refusal which of the two inputs it is about."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{title} is refused. {error}") from None


def _compared_scans(synthetic: InputCt, cbct: InputCt, qa: QaRecord | None) -> ComparedScans:
    def series_uid(scan: InputCt) -> str | None:
        return str(scan.header.get("SeriesInstanceUID") or "") if scan.header else None

    return ComparedScans(
        software_version=__version__,
        created=datetime.now(UTC),
        synthetic_series_uid=series_uid(synthetic),
        cone_beam_series_uid=series_uid(cbct),
        model_name=qa.provenance.model_name if qa else None,
        model_sha256=qa.provenance.model_sha256 if qa else None,
        synthetic_verdict=qa.verdict if qa else None,
    )
