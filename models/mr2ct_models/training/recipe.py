"""What a recipe may say. Reading one is in `recipe_files`."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from mr2ct.bundle.manifest import Description, Output
from mr2ct.core.strict_model import StrictModel

Share = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]
Side = Annotated[int, Field(ge=1, le=1024)]


class Data(StrictModel):
    """Where the scans are. `mr` and `ct` are patterns for more unpaired scans, relative to the folder.

    `teacher` is the model whose answers stand in for the CTs of the MRs that have none.
    """

    folder: Path | None = None
    mr: tuple[str, ...] = ()
    ct: tuple[str, ...] = ()
    pairing: Literal["registered", "unpaired", "simulated"] = "registered"
    teacher: str | None = None


class Generator(StrictModel):
    """The network's kind and size. The 3D kinds take one width, and the 2D kinds one for each level."""

    kind: Literal["dense", "fcn", "residual-unet", "unet"]
    widths: tuple[Side, ...] = Field(min_length=1, max_length=8)
    blocks: int = Field(9, ge=1, le=64)
    start_from: str | None = None

    @property
    def dimensions(self) -> Literal[2, 3]:
        """Whether the kind works on planes or on volumes."""
        return 3 if self.kind in ("dense", "fcn") else 2

    @property
    def size_multiple(self) -> int:
        """What the rows and columns of its input must be a multiple of."""
        return 4 if self.dimensions == 3 else 2 ** (len(self.widths) - 1)

    @model_validator(mode="after")
    def _one_width_in_3d(self) -> Self:
        if self.dimensions == 3 and len(self.widths) != 1:
            raise ValueError(f"the {self.kind} generator takes a single width")
        return self


class Augmentation(StrictModel):
    """The largest of each random change. Scale, gamma, gain and bias field are logarithms; blur is a probability."""

    flip: bool = False
    rotation_degrees: NonNegativeFloat = 0
    scale: Share = 0
    elastic_voxels: NonNegativeFloat = 0
    gamma: Share = 0
    bumps: Share = 0
    gain: Share = 0
    bias_field: Share = 0
    blur: Share = 0
    noise: Share = 0


class Artefacts(StrictModel):
    """The share of MR patches that get each artefact. `dark_lesions` and `markers` are for heads."""

    noise: Share = 0
    ghosts: Share = 0
    ghosts_in_air: Share = 0
    dim_bands: Share = 0
    shading: Share = 0
    motion: Share = 0
    thick_slices: Share = 0
    coarse_voxels: Share = 0
    dark_lesions: Share = 0
    markers: Share = 0


class Loss(StrictModel):
    """Weights of the terms. `cycle` scales the distance and gradient terms of an image cycled back to itself."""

    distance: NonNegativeFloat = 1
    p: float = Field(1, ge=1, le=4)
    gradient: NonNegativeFloat = 0
    mutual_information: NonNegativeFloat = 0
    adversarial: NonNegativeFloat = 0
    cycle: NonNegativeFloat = 0
    bone: PositiveFloat = 1
    air: PositiveFloat = 1

    @model_validator(mode="after")
    def _anchors_the_scale(self) -> Self:
        if not self.distance:
            raise ValueError("distance must be above 0, since no other term fixes the HU scale")
        return self


class Stage(StrictModel):
    """One stretch of training. `batch` counts the paired patches of one process; the other batches come on top."""

    steps: PositiveInt
    batch: int = Field(ge=0, le=4096)
    unpaired_batch: int = Field(0, ge=0, le=4096)
    back_translated_batch: int = Field(0, ge=0, le=4096)
    distilled_batch: int = Field(0, ge=0, le=4096)
    patch: tuple[Side, ...]
    bone_share: Share = 0
    weak_suppression_share: Share = 0
    added_fat_share: Share = 0
    artefacts: Artefacts = Artefacts()
    both_directions: bool = False
    reverse_only: bool = False
    freeze_normalisation: bool = False
    learning_rate: PositiveFloat
    discriminator_learning_rate: PositiveFloat = 2e-4
    schedule: Literal["constant", "linear"] = "constant"
    warmup_steps: int = Field(0, ge=0)
    beta1: Decay = 0.9
    weight_decay: NonNegativeFloat = 0
    average: Decay = 0
    loss: Loss = Loss()

    @property
    def trains_reverse(self) -> bool:
        """Whether this stage trains the CT-to-MR generator."""
        return self.both_directions or self.reverse_only

    def rate_factor(self, step: int) -> float:
        """The share of the learning rates that holds at a step of this stage."""
        falling = 1 - step / self.steps if self.schedule == "linear" else 1.0
        return falling * min(1.0, (step + 1) / (self.warmup_steps + 1))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.loss.cycle and not self.both_directions:
            raise ValueError("a cycle term needs both_directions = true")
        if self.reverse_only and (self.both_directions or self.back_translated_batch or self.loss.adversarial):
            raise ValueError("reverse_only takes neither both_directions, back-translation nor an adversarial term")
        if self.unpaired_batch and not (self.loss.cycle and self.loss.adversarial):
            raise ValueError("unpaired patches teach nothing without a cycle term and an adversarial term")
        if not self.batch + self.unpaired_batch:
            raise ValueError("batch and unpaired_batch are both 0")
        return self


class Recipe(StrictModel):
    """All that decides a run's result, but for the scans."""

    model: Description
    data: Data = Data()
    generator: Generator
    discriminator: Literal["patch", "classifier"] = "patch"
    augmentation: Augmentation = Augmentation()
    stages: dict[str, Stage] = Field(min_length=1)
    seed: int = Field(0, ge=0)
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    compile: bool = False

    @property
    def steps(self) -> int:
        """The steps of all stages."""
        return sum(stage.steps for stage in self.stages.values())

    def using(self, folder: Path | None, start_from: str | None = None) -> Self:
        """The recipe with another data folder or starting model."""
        data = self.data.model_copy(update={"folder": folder.resolve()} if folder else {})
        generator = self.generator.model_copy(update={} if start_from is None else {"start_from": start_from})
        return self.model_copy(update={"data": data, "generator": generator})

    def __str__(self) -> str:
        grid = " × ".join(f"{spacing:g}" for spacing in self.model.preprocessing.spacing_mm)
        last = list(self.stages.values())[-1]
        return (
            f"{self.generator.kind} of widths {list(self.generator.widths)}, {', '.join(self.model.network.views)}, "
            f"at {grid} mm; {self.steps} steps of {last.batch} patches of {' × '.join(map(str, last.patch))}."
        )

    def _learns_from_pairs_alone(self) -> bool:
        plain_data = self.data == Data(folder=self.data.folder)
        return plain_data and self.discriminator == "patch" and not any(s.trains_reverse for s in self.stages.values())

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        generator = self.generator
        if self.model.accuracy:
            raise ValueError("model.accuracy is measured by `mr2ct export`, and cannot be stated")
        if self.model.network.dimensions != generator.dimensions:
            raise ValueError(f"the {generator.kind} generator needs model.network.dimensions = {generator.dimensions}")
        if self.model.network.tile or self.model.network.output != Output():
            raise ValueError("model.network.tile and output are for imported networks")
        if self.model.channel_count > 1 and not self._learns_from_pairs_alone():
            raise ValueError(
                "several channels need plain pairs: no reverse direction, further scans, teacher or classifier"
            )
        if not self.model.preprocessing.normalisation:
            raise ValueError("model.preprocessing.normalisation is missing")
        if self.discriminator == "classifier":
            if generator.dimensions != 2 or len({stage.patch for stage in self.stages.values()}) > 1:
                raise ValueError("the classifier discriminator needs a 2D generator and one patch size")
            if any(stage.loss.adversarial and stage.batch < 2 for stage in self.stages.values()):
                raise ValueError("the classifier discriminator needs a batch of 2 or more, for its batch norm")
        return self

    @model_validator(mode="after")
    def _stages_fit(self) -> Self:
        generator, multiple = self.generator, self.generator.size_multiple
        reverse_trained = False
        for name, stage in self.stages.items():
            if len(stage.patch) != generator.dimensions or any(n % multiple or n == multiple for n in stage.patch[-2:]):
                raise ValueError(
                    f"stage {name}: patch needs {generator.dimensions} sizes, the last two of them multiples of "
                    f"{multiple} from {2 * multiple} up"
                )
            if self.data.pairing == "unpaired" and stage.batch:
                raise ValueError(f"stage {name}: unpaired data needs batch = 0 and an unpaired_batch")
            if stage.back_translated_batch and not reverse_trained:
                raise ValueError(
                    f"stage {name}: back-translation needs an earlier stage with both_directions or reverse_only"
                )
            if stage.distilled_batch and not self.data.teacher:
                raise ValueError(f"stage {name}: distilled_batch needs data.teacher")
            reverse_trained |= stage.trains_reverse
        return self
