"""Where a result came from, as `qa.json` records it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.read.parameters import AcquisitionParameters

BeamType = Literal["photon", "proton"]


class Provenance(BaseModel):
    """The model, the software and the MR behind a CT. The scanner, the protocol and the UIDs are absent for NIfTI.

    `beam_types` are those that the site has commissioned this CT for: none, if no entry of its record covers it.
    """

    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)

    model_name: str
    model_sha256: str
    software_version: str
    onnxruntime_version: str
    device: str
    precision: str
    tiling: str
    created: datetime
    timings_s: dict[str, float]
    source_grid: Grid | None = None
    scanner: str | None = None
    protocol: str | None = None
    parameters: AcquisitionParameters | None = None
    beam_types: list[BeamType] = []
    study_uid: str | None = None
    frame_of_reference_uid: str | None = None
    source_series_uid: str | None = None
    ct_series_uid: str | None = None
