"""`model.toml`: everything that inference must know about a model."""

import hashlib
import json
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from mr2ct.bundle.limits import QaLimits
from mr2ct.core.errors import ModelError, describe
from mr2ct.core.strict_model import StrictModel

MANIFEST_FILE = "model.toml"

Precision = Literal["fp32", "fp16", "int8"]
View = Literal["axial", "coronal", "sagittal"]
VIEWS: tuple[View, ...] = ("axial", "coronal", "sagittal")  # in the order of the array axes that they cut across


class Normalisation(StrictModel):
    """Scales the MR so that this percentile of its voxels above the mean becomes `target`."""

    percentile: float = Field(gt=0, le=100)
    target: PositiveFloat


class Preprocessing(StrictModel):
    spacing_mm: tuple[PositiveFloat, PositiveFloat, PositiveFloat]  # x, y, z
    n4: bool = False
    normalisation: Normalisation | None = None  # without it, the network sees the MR's own values


class Network(StrictModel):
    """Triples run (planes, rows, columns) of a view."""

    dimensions: Literal[2, 3]
    views: tuple[View, ...] = Field(("axial",), min_length=1)
    size_multiple: tuple[PositiveInt, PositiveInt, PositiveInt] = (1, 1, 1)
    # Where a volume outgrows the memory budget, tiles share this many voxels.
    tile_overlap: tuple[Annotated[int, Field(ge=0)], ...] = Field((8, 64, 64), min_length=3, max_length=3)
    # With 2, the fast tiling runs every second plane of each view and interpolates the rest.
    plane_step: Literal[1, 2] = 1
    hu_range: tuple[float, float] = (-1024, 3071)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.plane_step > 1 and (self.dimensions != 2 or set(self.views) != set(VIEWS)):
            raise ValueError("plane_step needs a 2D network with all three views, which cover each other's gaps")
        if not -1024 <= self.hu_range[0] < self.hu_range[1] <= 32767:
            raise ValueError("hu_range must rise, from no less than -1024 to no more than 32767")
        return self


class TissueAccuracy(StrictModel):
    mae_hu: float
    bias_hu: float


class Accuracy(StrictModel):
    """Measured on real pairs that were not trained on."""

    data: str
    patients: PositiveInt
    mae_hu: float
    tissues: dict[str, TissueAccuracy] = {}


class Description(StrictModel):
    """What a model's maker states. Without `accuracy`, the model was never measured on real pairs of its site."""

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,39}$")
    site: str
    sequence: str
    intended_use: str
    licence: str
    experimental: bool = False
    preprocessing: Preprocessing
    network: Network
    accuracy: Accuracy | None = None
    qa: QaLimits = QaLimits()


class BundleFile(StrictModel):
    file: str = Field(pattern=r"^\w[\w.-]*$")
    sha256: str


class Graph(BundleFile):
    """`tolerance_hu` bounds the mean absolute error on the known-answer test; `mae_hu` is on the validation pairs."""

    tolerance_hu: PositiveFloat
    mae_hu: float | None = None


class Manifest(Description):
    format: Literal[1]
    graphs: dict[Precision, Graph]
    known_answer: BundleFile

    @property
    def sha256(self) -> str:
        """The hash of all that shapes the CT: preprocessing, network, graphs, and the test that picks among them.

        Values at their defaults are left out, so that a release which adds a key changes no model's hash.
        """
        shaping = self.model_dump(mode="json", include={"preprocessing", "network"}, exclude_defaults=True)
        shaping["graphs"] = {form: [graph.sha256, graph.tolerance_hu] for form, graph in self.graphs.items()}
        shaping["known_answer"] = self.known_answer.sha256
        return hashlib.sha256(json.dumps(shaping, sort_keys=True).encode()).hexdigest()

    @model_validator(mode="after")
    def _has_reference_graph(self) -> Self:
        if "fp32" not in self.graphs:
            raise ValueError("graphs.fp32 is missing")
        return self


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate(tomllib.loads((folder / MANIFEST_FILE).read_text("utf-8-sig")))
    except ValidationError as error:
        raise ModelError(f"The bundle's {MANIFEST_FILE} is wrong. {describe(error)}") from None
    except (OSError, ValueError) as error:
        raise ModelError(f"The bundle's {MANIFEST_FILE} cannot be read as UTF-8 TOML: {error}") from None
