"""The checks that need only the MR's tags."""

from typing import TYPE_CHECKING

from pydicom import Dataset

from mr2ct.dicom.acquisition import contrast_named, read_acquisition

if TYPE_CHECKING:
    from mr2ct.synthesis.manifest import Description


def other_contrast(header: Dataset, model: "Description") -> str | None:
    """Why a series does not fit a model, if its tags clearly say so. It reads no pixels."""
    found = read_acquisition(header).contrast
    wanted = model.qa.protocol.contrast if model.qa.protocol else contrast_named(model.sequence)
    if found and wanted and found != wanted:
        return f"The tags describe a {found} scan, and the model is for {wanted}."
    return None
