"""What every object that mr2ct writes has in common."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydicom import Dataset
from pydicom.uid import generate_uid

from mr2ct.core.version import __version__
from mr2ct.io.dicom.read.source import inherit


def derived_dataset(source: Dataset, sop_class: str, modality: str, series_uid: str) -> Dataset:
    """A new instance in a new series, with the patient, study and frame of reference of `source`."""
    now = datetime.now()
    dataset = inherit(source)
    dataset.SOPClassUID = sop_class
    dataset.SOPInstanceUID = generate_uid(None)
    dataset.Modality = modality
    dataset.SeriesInstanceUID = series_uid
    dataset.SeriesNumber = None
    dataset.InstanceCreationDate = dataset.SeriesDate = now.strftime("%Y%m%d")
    dataset.InstanceCreationTime = dataset.SeriesTime = now.strftime("%H%M%S")
    dataset.Manufacturer = "mr2ct"
    dataset.SoftwareVersions = f"mr2ct {__version__}"
    return dataset


def decimal_string(value: float) -> str:
    """A number as a DS. It has nine significant digits, which always fit the 16 characters."""
    return f"{round(float(value), 9) + 0.0:.9g}"


def decimal_strings(numbers: Iterable[float]) -> list[str]:
    """Each number as a `decimal_string`."""
    return [decimal_string(number) for number in numbers]


def item(**attributes: Any) -> Dataset:
    """A data set from DICOM keywords."""
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def code(value: str, scheme: str, meaning: str) -> Dataset:
    """An item of a code sequence."""
    return item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)


def reference(sop_class: str, sop_instance: str, **attributes: Any) -> Dataset:
    """An item that refers to another instance."""
    return item(ReferencedSOPClassUID=sop_class, ReferencedSOPInstanceUID=sop_instance, **attributes)
