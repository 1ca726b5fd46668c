"""The tags that count a series' images. They alone show that its first or last slices are missing."""

from collections.abc import Sequence

from pydicom import Dataset

from mr2ct.io.dicom.read.parts import Part
from mr2ct.io.dicom.read.tags import PrivateTag, attribute_values

_SLICE_COUNTS = (
    "NumberOfSlices",
    PrivateTag(0x2001, "Philips Imaging DD 001", 0x18),
    PrivateTag(0x0021, "GEMS_RELA_01", 0x4F),
)


def stated_counts(part: Part, series: Sequence[Part], file_count: int) -> list[tuple[int, int]]:
    """Returns (received, stated) for each tag that counts the part's slices, or the images of its whole series."""
    header = part.header or Dataset()
    slice_counts = [count for attribute in _SLICE_COUNTS for count in attribute_values(header, attribute)]
    counts = [
        *((part.size[2], stated) for stated in slice_counts),
        (sum(len(other.frames) for other in series), header.get("ImagesInAcquisition")),
        (file_count, header.get("NumberOfSeriesRelatedInstances")),
    ]
    return [(received, int(stated)) for received, stated in counts if isinstance(stated, int) and stated > 0]
