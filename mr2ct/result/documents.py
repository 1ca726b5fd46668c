"""A result's checks as a DICOM Structured Report, and its report's first page as a Secondary Capture.

Importing this module loads highdicom, so only do so when one of them is asked for.
"""

from collections.abc import Iterator
from copy import deepcopy
from os import PathLike
from pathlib import Path

from highdicom import sr
from pydicom import dcmread

from mr2ct.core.atomic_files import published_folder
from mr2ct.core.errors import InputError
from mr2ct.io.dicom.read.parts import lenient_values
from mr2ct.io.dicom.read.patient import read_patient
from mr2ct.io.dicom.write.documents import CONTAINS, Document, concept, container, secondary_capture, structured_report
from mr2ct.io.dicom.write.text import one_line
from mr2ct.qa.record import Check, Measurement, QaRecord
from mr2ct.qa.report.first_page import draw_first_page, verdict_paragraphs
from mr2ct.qa.report.units import words_and_unit
from mr2ct.result.files import CHECKS_DICOM, CT_FOLDER, REPORT_DICOM, ct_files
from mr2ct.result.label import label_of, standing
from mr2ct.result.reading import conversion_record


def write_documents(result: str | PathLike[str], output: str | PathLike[str]) -> None:
    """Writes `checks.dcm` and `report.dcm` of a result into a new or empty folder."""
    qa, slices = conversion_record(Path(result)), ct_files(Path(result))
    if not (qa and slices and slices[0].parent.name == CT_FOLDER):
        raise InputError("Name the output folder of `convert`. Its MR must have been DICOM, and its CT not withheld.")
    with published_folder(Path(output)) as folder:
        for name in (CHECKS_DICOM, REPORT_DICOM):
            (folder / name).write_bytes(document_bytes(name, qa, slices[0]))


def document_bytes(name: str, qa: QaRecord, first_slice: Path) -> bytes:
    """The file `checks.dcm` or `report.dcm`, for a result with this record and CT."""
    written_at = qa.approvals[-1].at if qa.approvals else qa.provenance.created
    with lenient_values():
        ct = dcmread(first_slice, stop_before_pixels=True)
        if name == CHECKS_DICOM:
            document = Document(f"Checks of Synthetic CT ({standing(qa)})", 2, written_at, qa.model_dump_json())
            return structured_report(ct, document, "Synthetic CT QA report", list(_content(qa)))
        picture = draw_first_page(qa, read_patient(deepcopy(ct)))  # reading would decode the name, which must stay raw
        document = Document(f"Report on Synthetic CT ({standing(qa)})", 3, written_at, qa.model_dump_json())
        return secondary_capture(ct, document, picture)


def _content(qa: QaRecord) -> Iterator[sr.ContentItem]:
    yield _code("Verdict", qa.verdict)
    label = label_of(qa)
    for paragraph in (*verdict_paragraphs(qa), *qa.notes, label.comment):
        yield _text("Summary", paragraph)
    yield _text("Derivation", label.derivation)
    yield from map(_check, qa.checks)


def _check(check: Check) -> sr.ContentItem:
    items = [_code("Level", check.level), _text("Finding", check.message), *map(_measurement, check.measurements)]
    return container(check.name, items)


def _measurement(measurement: Measurement) -> sr.ContentItem:
    words, unit = words_and_unit(measurement.name)
    code = sr.CodedConcept(unit.ucum, "UCUM", unit.ucum if unit.text else "no units")
    value = sr.NumContentItem(concept(words), measurement.value, code, relationship_type=CONTAINS)
    return container("Measurement", [value, _code("Level", measurement.level), _text("Limit", measurement.limit)])


def _code(name: str, value: str) -> sr.ContentItem:
    return sr.CodeContentItem(concept(name), concept(value), CONTAINS)


def _text(name: str, text: str) -> sr.ContentItem:
    return sr.TextContentItem(concept(name), one_line(text) or "none", CONTAINS)
