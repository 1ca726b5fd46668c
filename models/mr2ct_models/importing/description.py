"""Reads the TOML file that says how an imported graph is to be run."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from mr2ct.bundle.manifest import Description
from mr2ct.core.errors import UsageError, describe
from mr2ct_models.descriptions import read_toml, require_profile

MAX_ENSEMBLE = 16


class ImportDescription(Description):
    """The keys of `model.toml`, and the further graphs of an `ensemble`, which count from the description's folder."""

    ensemble: tuple[str, ...] = Field((), max_length=MAX_ENSEMBLE)

    @model_validator(mode="before")
    @classmethod
    def _with_a_tile(cls, given: Any) -> Any:
        """Adds an empty `network.tile` if there is none: every imported network has one, if only the whole volume."""
        network = given.get("network")
        return given | {"network": {"tile": {}} | network} if isinstance(network, dict) else given

    @model_validator(mode="after")
    def _claims_nothing_unmeasured(self) -> Self:
        if self.accuracy:
            raise ValueError("accuracy is measured with --data, and cannot be stated")
        if "tile_overlap" in self.network.model_fields_set:
            raise ValueError("an imported network states network.tile.overlap, a share, in place of tile_overlap")
        return self


def read_description(path: Path) -> ImportDescription:
    """Reads a description. An unknown key is an error."""
    try:
        return ImportDescription.model_validate(require_profile(read_toml(path, "description"), "qa.profile"))
    except ValidationError as error:
        raise UsageError(f"The description {path.name} is wrong. {describe(error)}") from None
