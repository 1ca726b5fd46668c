"""`model.toml`: everything that inference must know about a model."""

import hashlib
import json
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError, model_validator

from mr2ct.bundle.channels import Channels
from mr2ct.bundle.limits import QaLimits
from mr2ct.core.errors import ModelError, describe
from mr2ct.core.strict_model import StrictModel

MANIFEST_FILE = "model.toml"

Precision = Literal["fp32", "fp16", "int8"]
View = Literal["axial", "coronal", "sagittal"]
VIEWS: tuple[View, ...] = ("axial", "coronal", "sagittal")  # in the order of the array axes that they cut across
ARRAY_AXES = "SPL"  # our arrays' indices rise towards the patient's superior, posterior and left
OPPOSITE = dict(zip("SPLIAR", "IARSPL", strict=True))

_Percentile = Annotated[float, Field(ge=0, le=100)]
# For each kind of normalisation, the keys that it needs and those that it may have.
_NORMALISATION_KEYS = {
    "percentile": ({"percentile", "target"}, set()),
    "z-score": (set(), {"percentiles", "over", "outside"}),
    "min-max": (set(), {"range", "over", "outside"}),
    "clipped-percentile": ({"percentiles"}, {"range", "over", "outside"}),
}


class Normalisation(StrictModel):
    """How each channel's signal is scaled, on the model's grid.

    `percentile` makes that percentile of the voxels above the mean equal to `target`. The other kinds take their
    statistics `over` the volume (the default), the body or the nonzero voxels, and give the rest the value `outside`,
    if there is one. They clip at `percentiles` first. `range` is what the lowest and highest value become (0 and 1).
    """

    kind: Literal["percentile", "z-score", "min-max", "clipped-percentile"] = "percentile"
    percentile: float | None = Field(None, gt=0, le=100)
    target: PositiveFloat | None = None
    percentiles: tuple[_Percentile, _Percentile] | None = None
    range: tuple[float, float] | None = None
    over: Literal["volume", "body", "nonzero"] | None = None
    outside: float | None = None

    @model_validator(mode="after")
    def _has_the_keys_of_its_kind(self) -> Self:
        needed, optional = _NORMALISATION_KEYS[self.kind]
        stated = {name for name, value in self if value is not None} - {"kind"}
        if missing := needed - stated:
            raise ValueError(f"the kind {self.kind!r} needs {' and '.join(sorted(missing))}")
        if foreign := stated - needed - optional:
            raise ValueError(f"the kind {self.kind!r} takes no {' or '.join(sorted(foreign))}")
        if any(ends and ends[0] >= ends[1] for ends in (self.percentiles, self.range)):
            raise ValueError("percentiles and range run from low to high")
        if self.outside is not None and self.over in (None, "volume"):
            raise ValueError("outside needs over = 'body' or 'nonzero'")
        return self


class Preprocessing(StrictModel):
    """The steps from an MR to the network's input. Without `normalisation`, the network sees the MR's own values."""

    spacing_mm: tuple[PositiveFloat, PositiveFloat, PositiveFloat]  # x, y, z
    n4: bool = False
    crop_to_nonzero: bool = False  # as nnU-Net does; what is cut off becomes air
    normalisation: Normalisation | None = None


class Output(StrictModel):
    """HU = output * `scale_hu` + `offset_hu`. `tensor` picks among a graph's several outputs; else it is the first."""

    scale_hu: PositiveFloat = 1
    offset_hu: float = 0
    tensor: str | None = None


class Tile(StrictModel):
    """The sliding window of an imported network. `size` runs along the graph's own axes, where 0 is the whole axis.

    `layout` names the library whose placement of the tiles, and whose Gaussian, to follow. `padding` is the value
    around a volume that is smaller than the tile.
    """

    size: tuple[Annotated[int, Field(ge=0, le=4096)], ...] = ()
    overlap: float = Field(0.5, ge=0, le=0.9)
    weighting: Literal["gaussian", "uniform"] = "gaussian"
    layout: Literal["nnunet", "monai"] = "nnunet"
    padding: float = 0


class Network(StrictModel):
    """How the graph is run. Triples run (planes, rows, columns), as the network is given them.

    A network with a `tile` runs on all of the volume, exactly as stated. One without runs on the tissue only, in the
    largest tiles that fit the memory: that suits only mr2ct's own networks, which normalise by no tile's statistics.
    """

    dimensions: Literal[2, 3]
    views: tuple[View, ...] = Field(("axial",), min_length=1)
    size_multiple: tuple[PositiveInt, PositiveInt, PositiveInt] = (1, 1, 1)
    # Where a volume outgrows the memory budget, tiles share this many voxels.
    tile_overlap: tuple[NonNegativeInt, ...] = Field((8, 64, 64), min_length=3, max_length=3)
    # With 2, the fast tiling runs every second plane of each view and interpolates the rest.
    plane_step: Literal[1, 2] = 1
    hu_range: tuple[float, float] = (-1024, 3071)
    output: Output = Output()
    tile: Tile | None = None
    # The direction in which each index of the volume rose in training. A 2D view takes its slices out of that volume.
    axes: str = ARRAY_AXES
    # A 2D network may take a slice with its neighbours as channels. Past the volume's ends they repeat, or are padding.
    slices: int = Field(1, ge=1, le=31)
    slices_past_ends: Literal["repeat", "padding"] = "repeat"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.plane_step > 1 and (self.dimensions != 2 or set(self.views) != set(VIEWS)):
            raise ValueError("plane_step needs a 2D network with all three views, which cover each other's gaps")
        if not -1024 <= self.hu_range[0] < self.hu_range[1] <= 32767:
            raise ValueError("hu_range must rise, from no less than -1024 to no more than 32767")
        if len(self.axes) != 3 or not all({letter, OPPOSITE[letter]} & set(self.axes) for letter in ARRAY_AXES):
            raise ValueError("axes takes one each of L or R, P or A, and S or I, such as 'RAS'")
        if self.slices % 2 == 0 or (self.slices > 1 and self.dimensions != 2):
            raise ValueError("slices must be odd, and is for a network with dimensions = 2")
        if not self.tile and (self.axes != ARRAY_AXES or self.slices > 1):
            raise ValueError("axes and slices are for imported networks, which have a tile")
        if self.tile and len(self.tile.size) not in (0, self.dimensions):
            raise ValueError(f"tile.size needs {self.dimensions} numbers")
        if self.tile and (self.plane_step > 1 or (self.dimensions == 3 and self.views != ("axial",))):
            raise ValueError("an imported network takes no plane_step and, in 3D, states axes in place of views")
        return self


class TissueAccuracy(StrictModel):
    """The error in one tissue of the real CT. The bias is synthetic minus real."""

    mae_hu: float
    bias_hu: float


class Accuracy(StrictModel):
    """The error on real pairs that were not trained on."""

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
    channels: Channels = ()  # without any, the model takes one MR
    preprocessing: Preprocessing
    network: Network
    accuracy: Accuracy | None = None
    qa: QaLimits = QaLimits()

    @property
    def channel_count(self) -> int:
        """How many MR images the model takes."""
        return len(self.channels) or 1

    @property
    def smallest_body_share(self) -> float:
        """The share of the largest piece below which another is not body. Beside a head lies no second limb."""
        return 0.25 if self.qa.profile == "head" else 0.0

    @model_validator(mode="after")
    def _empty_space_stays_zero(self) -> Self:
        rule = self.preprocessing.normalisation
        if not self.network.tile and ((rule and rule.kind != "percentile") or self.preprocessing.crop_to_nonzero):
            raise ValueError("crop_to_nonzero and every normalisation but 'percentile' are for imported networks")
        return self


class BundleFile(StrictModel):
    """A file in the bundle's folder."""

    file: str = Field(pattern=r"^\w[\w.-]*$")
    sha256: str


class Graph(BundleFile):
    """The graph of one precision, with the further graphs of an `ensemble`.

    `tolerance_hu` bounds the mean absolute error on the known-answer test; `mae_hu` is on the validation pairs.
    """

    tolerance_hu: PositiveFloat
    mae_hu: float | None = None
    ensemble: tuple[BundleFile, ...] = ()

    @property
    def members(self) -> list[BundleFile]:
        """Every file whose answers are averaged."""
        return [self, *self.ensemble]


class Manifest(Description):
    """A description, and the files that were made for it."""

    format: Literal[1]
    graphs: dict[Precision, Graph]
    known_answer: BundleFile

    @property
    def sha256(self) -> str:
        """The hash of all that shapes the CT: input, preprocessing, network, graphs, and the test that picks a graph.

        Values at their defaults are left out, so that a release which adds a key changes no model's hash.
        """
        shaping = self.model_dump(mode="json", include={"channels", "preprocessing", "network"}, exclude_defaults=True)
        shaping["graphs"] = {
            precision: [*(member.sha256 for member in graph.members), graph.tolerance_hu]
            for precision, graph in self.graphs.items()
        }
        shaping["known_answer"] = self.known_answer.sha256
        if self.smallest_body_share:
            shaping["smallest_body_share"] = self.smallest_body_share
        return hashlib.sha256(json.dumps(shaping, sort_keys=True).encode()).hexdigest()

    @model_validator(mode="after")
    def _has_reference_graph(self) -> Self:
        if "fp32" not in self.graphs:
            raise ValueError("graphs.fp32 is missing")
        return self


def read_manifest(folder: Path) -> Manifest:
    """Reads a bundle's `model.toml`."""
    try:
        return Manifest.model_validate(tomllib.loads((folder / MANIFEST_FILE).read_text("utf-8-sig")))
    except ValidationError as error:
        raise ModelError(f"The bundle's {MANIFEST_FILE} is wrong. {describe(error)}") from None
    except (OSError, ValueError) as error:
        raise ModelError(f"The bundle's {MANIFEST_FILE} cannot be read as UTF-8 TOML: {error}") from None
