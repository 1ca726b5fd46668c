"""What a site may set, as `MR2CT_*` environment variables."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from mr2ct.core.errors import UsageError, describe

Device = Literal["auto", "cpu", "cuda"]


def _plain(text: str) -> str:
    """Requires plain ASCII, since the text is written in whichever character set the MR uses."""
    if not (text.isascii() and text.isprintable()) or "\\" in text:
        raise ValueError("use plain ASCII, without accents or a backslash")
    return text


_DicomText = Annotated[str, AfterValidator(_plain)]


class Settings(BaseSettings):
    """The settings of the library. A keyword overrides its environment variable."""

    model_config = SettingsConfigDict(env_prefix="MR2CT_", env_ignore_empty=True)

    device: Device = "auto"
    models_dir: Path | None = None
    commissioning_record: Path | None = None  # a TOML file, or a folder of them
    tile_memory_mb: int = Field(512, ge=16)

    ct_manufacturer: _DicomText = Field("mr2ct", max_length=64)
    ct_model_name: _DicomText = Field("mr2ct synthetic CT", max_length=64)
    ct_station_name: _DicomText = Field("MR2CT", max_length=16)
    ct_kvp: float | None = Field(None, gt=0, le=1000)
    ct_field_of_view_mm: float | None = Field(None, gt=0, le=1000)
    ct_slice_spacing_mm: float | None = Field(None, ge=0.5, le=10)

    max_unpacked_bytes: int = Field(16 * 2**30, gt=0)
    max_files: int = Field(100_000, gt=0)
    max_voxels: int = Field(600_000_000, gt=0)

    def __init__(self, **values: Any) -> None:
        for name in os.environ:  # a misspelt one would silently change the CT
            if name.startswith("MR2CT_CT_") and name.removeprefix("MR2CT_").lower() not in Settings.model_fields:
                known = ", ".join(f"MR2CT_{one.upper()}" for one in Settings.model_fields if one.startswith("ct_"))
                raise UsageError(f"There is no setting {name}. The CT's settings are: {known}.")
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise UsageError(f"A setting is wrong (MR2CT_ and its name in capitals). {describe(error)}") from None
