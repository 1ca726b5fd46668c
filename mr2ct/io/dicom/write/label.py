"""What the CT and its structure set say about where they came from and how far they can be trusted."""

from dataclasses import dataclass
from pathlib import Path

from pydicom import dcmread
from pydicom.uid import RTStructureSetStorage

from mr2ct.io.dicom.write.encoding import encode_elements, write_file
from mr2ct.io.dicom.write.text import spelt_for

_LONGEST_DESCRIPTION = 64
_LONGEST_COMMENT_BYTES = {"ImageComments": 10240, "StructureSetDescription": 1024}
_BEFORE_APPROVALS = " | "


@dataclass(frozen=True)
class Label:
    """The texts of the headers. All are ASCII but `approvals`, which only `relabel` writes."""

    model_name: str
    model_sha256: str
    title: str
    derivation: str
    comment: str
    approvals: str = ""

    def series_description(self, sop_class: str) -> str:
        """The CT's SeriesDescription, or its structure set's."""
        prefix = "Outline of " if sop_class == RTStructureSetStorage else ""
        return (prefix + self.title)[:_LONGEST_DESCRIPTION]


def relabel(path: Path, new_path: Path, label: Label) -> None:
    """Copies a slice or a structure set with the label's description, and its approvals after the file's own comment.

    Nothing else changes. The UIDs stay, since the images are the same: so a plan on an earlier copy stays valid, and
    a system that gets both copies cannot hold two slices at one position.
    """
    dataset = dcmread(path)
    dataset.SeriesDescription = label.series_description(dataset.SOPClassUID)
    keyword = "StructureSetDescription" if dataset.SOPClassUID == RTStructureSetStorage else "ImageComments"
    if label.approvals:
        comment = dataset[keyword].value.partition(_BEFORE_APPROVALS)[0] + _BEFORE_APPROVALS
        room_bytes = _LONGEST_COMMENT_BYTES[keyword] - len(comment) - 8  # an escape sequence may come between
        dataset[keyword].value = comment + spelt_for(dataset, label.approvals, room_bytes)
    syntax = dataset.file_meta.TransferSyntaxUID
    write_file(new_path, dataset.SOPClassUID, dataset.SOPInstanceUID, syntax, encode_elements(dataset, syntax))
