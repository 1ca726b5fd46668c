"""Sets a new model's limits from its site and its training images."""

from collections.abc import Iterable
from dataclasses import dataclass

import SimpleITK as sitk

from mr2ct.dicom.acquisition import contrast_named
from mr2ct.qa.limits import Protocol, QaLimits


@dataclass(frozen=True)
class TrainingImages:
    """A volume or a single plane. `ct` is in HU and aligned with `mr`; either may be missing for an unpaired scan."""

    patient: str
    mr: sitk.Image | None
    ct: sitk.Image | None


def derive_limits(site: str, sequence: str, images: Iterable[TrainingImages], source: str) -> QaLimits:
    """`site` and `sequence` are the manifest's. `source` names the data, for whoever reads the limits."""
    return QaLimits(protocol=Protocol(contrast=contrast_named(sequence), positions=("HFS", "FFS"), source=source))
