"""Writes the synthetic CT as a classic CT series."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.uid import CTImageStorage

from mr2ct.core.settings import Settings
from mr2ct.core.version import __version__
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.read.source import Source
from mr2ct.io.dicom.write.derived import code, decimal_string, derived_dataset, item, reference
from mr2ct.io.dicom.write.label import Label
from mr2ct.io.dicom.write.slices import write_slices

_SERIES_NUMBER_OFFSET = 5000


@dataclass(frozen=True, eq=False)
class PlanningCt:
    """A CT on the planning grid. `hu` (int16) and `body` are indexed (z, y, x). Outside the body is air."""

    hu: np.ndarray
    body: np.ndarray
    grid: Grid


def write_ct(
    folder: Path,
    ct: PlanningCt,
    source: Source,
    series_uid: str,
    label: Label,
    site: Settings,
    not_validated: np.ndarray | None = None,
) -> list[str]:
    """Writes the series, and returns its instance UIDs from the lowest slice up. `not_validated` is a mask."""
    shared = derived_dataset(source.inherited, CTImageStorage, "CT", series_uid)
    shared.update(
        item(
            ImageType=["DERIVED", "SECONDARY", "AXIAL"],
            SeriesNumber=series_number(source),
            SeriesDescription=label.series_description(CTImageStorage),
            ContentDate=shared.SeriesDate,
            ContentTime=shared.SeriesTime,
            PatientPosition=source.header.get("PatientPosition"),
            DerivationDescription=label.derivation,
            SourceImageSequence=[reference(*instance) for instance in source.instances],
            ContributingEquipmentSequence=[_equipment(label)],
            Manufacturer=site.ct_manufacturer,
            ManufacturerModelName=site.ct_model_name,
            StationName=site.ct_station_name,
            KVP=decimal_string(site.ct_kvp) if site.ct_kvp else None,
            AcquisitionNumber=1,
            RescaleIntercept="0",
            RescaleSlope="1",
            RescaleType="HU",
            WindowCenter="40",
            WindowWidth="400",
            BurnedInAnnotation="NO",
        )
    )
    shared.update(anatomy(source.header))
    if not source.instances:
        del shared.SourceImageSequence
    if source.header.get("LossyImageCompression") == "01":
        shared.LossyImageCompression = "01"
    return write_slices(folder, shared, ct.hu, ct.grid, _comments(label, ct.body, not_validated))


def _comments(label: Label, body: np.ndarray, not_validated: np.ndarray | None) -> list[str]:
    """Each slice's ImageComments."""
    comments = [label.comment] * len(body)
    if not_validated is not None:
        for index in np.flatnonzero(not_validated.any(axis=(1, 2))):
            extent = "this slice" if np.array_equal(not_validated[index], body[index]) else "part of this slice"
            comments[index] += f" NOT VALIDATED: the model is not meant for {extent}. See the structure NOT_VALIDATED."
    return comments


def series_number(source: Source) -> int:
    """The CT's series number, which follows from the MR's."""
    number = source.header.get("SeriesNumber")
    return _SERIES_NUMBER_OFFSET + (int(number) if isinstance(number, int) and 0 <= number < 10**6 else 0)


def _equipment(label: Label) -> Dataset:
    return item(
        PurposeOfReferenceCodeSequence=[code("109100", "DCM", "Synthesizing Equipment")],
        Manufacturer="mr2ct",
        ManufacturerModelName=label.model_name,
        SoftwareVersions=[f"mr2ct {__version__}", label.model_sha256],
        ContributionDescription=label.derivation,
    )


def anatomy(mr: Dataset) -> Dataset:
    """The body part or the side. Laterality may be present only for a paired part, or empty for an unknown one."""
    side, part = mr.get("Laterality"), mr.get("BodyPartExamined")
    if part in ("BRAIN", "HEAD", "SKULL", "ABDOMEN", "LIVER", "PELVIS"):
        return item(BodyPartExamined=part)
    return item(Laterality=side if side in ("L", "R") else None)
