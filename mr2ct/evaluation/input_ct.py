"""A real or synthetic CT as it was read, before the two are aligned."""

from dataclasses import dataclass

import SimpleITK as sitk
from pydicom import Dataset

from mr2ct.imaging.grid import Grid
from mr2ct.io.series import Series


@dataclass(frozen=True)
class InputCt:
    """A CT's image in HU, and what is known about where it lies."""

    image: sitk.Image
    frame_of_reference_uid: str | None = None
    header: Dataset | None = None
    """The first slice's, if the CT is DICOM."""
    field: Grid | None = None
    """The MR's box, if the image was padded with air beyond it."""

    @classmethod
    def of(cls, series: Series, field: Grid | None = None) -> "InputCt":
        """The CT in a series."""
        return cls(series.image, series.frame_of_reference_uid, series.header, field)
