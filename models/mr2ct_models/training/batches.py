"""The batches of one step: real or simulated pairs, back-translated and distilled pairs, and unpaired patches."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

import mr2ct_models
from mr2ct.bundle.manifest import Description
from mr2ct.core.errors import InputError
from mr2ct_models.preparation.cases import Case
from mr2ct_models.training.artefacts import as_ghost_in_air, with_artefacts
from mr2ct_models.training.augmentation import vary_intensity, with_texture
from mr2ct_models.training.dataset import load_all
from mr2ct_models.training.networks import AIR
from mr2ct_models.training.noise import chance
from mr2ct_models.training.patches import PatchSource
from mr2ct_models.training.recipe import Recipe, Stage
from mr2ct_models.training.simulation import simulate_fat_suppressed_t1
from mr2ct_models.training.volumes import (
    AIR_WEIGHT,
    Volume,
    load_ct,
    load_distilled,
    load_mr,
    load_pair,
    load_tissues,
    normalised_level,
    with_brain_depth,
)

ADDED_FAT_MM = 28.0
THICK_SLICE_PLANES = 7


class Patches(NamedTuple):
    """Patches of one modality, and how much each voxel counts in the loss."""

    image: Tensor
    weight: Tensor


class PatchBatch(NamedTuple):
    """One step's MR and CT patches. The first `pairs` of each show the same place; the others are unpaired."""

    mr: Patches
    ct: Patches
    pairs: int


class _Cut(NamedTuple):
    """Patches as they leave a `PatchSource`. For a simulation, `mr` holds the tissue maps at first."""

    ct: Tensor
    weight: Tensor
    brain_depth: Tensor
    mr: Tensor


class Batches:
    """Holds a recipe's scans on the device, and draws each step's patches from them."""

    def __init__(self, recipe: Recipe, cases: Sequence[Case], device: torch.device) -> None:
        self.augmentation = recipe.augmentation
        self.simulated = recipe.data.pairing == "simulated"
        self.level = normalised_level(recipe.model)
        stages = recipe.stages.values()
        self.has_brain_depth = any(stage.artefacts.dark_lesions or stage.artefacts.markers for stage in stages)

        def source(load: Callable[[Case, Description], Volume], chosen: list[Case], what: str) -> PatchSource:
            volumes = load_all(load, chosen, recipe.model)
            if not volumes:
                raise InputError(f"The recipe needs {what}, and the training data has none.")
            return PatchSource([*map(with_brain_depth, volumes)] if self.has_brain_depth else volumes, device)

        with_ct = [case for case in cases if case.ct]
        with_mr = [case for case in cases if case.mr]
        if self.simulated:
            self.pairs = source(load_tissues, with_ct, "CTs to simulate MR from")
            if any(stage.added_fat_share for stage in stages):
                self.with_added_fat = source(partial(load_tissues, added_fat_mm=ADDED_FAT_MM), with_ct, "CTs")
        elif any(stage.batch for stage in stages):
            self.pairs = source(load_pair, [case for case in cases if case.paired], "pairs of MR and CT")
        if any(stage.unpaired_batch for stage in stages):
            self.unpaired_mr = source(load_mr, with_mr, "MR scans")
            self.unpaired_ct = self.pairs if self.simulated else source(load_ct, with_ct, "CT scans")
        if any(stage.back_translated_batch for stage in stages):
            self.ct_only = source(load_ct, [case for case in with_ct if not case.mr], "CTs without an MR")
        if recipe.data.teacher and any(stage.distilled_batch for stage in stages):
            load = partial(load_distilled, teacher=mr2ct_models.load(recipe.data.teacher, precision="fp32"))
            self.distilled = source(load, [case for case in with_mr if not case.ct], "MRs without a CT")

    @torch.no_grad()
    def draw(self, stage: Stage, to_mr: nn.Module | None) -> PatchBatch:
        """The patches of one step, augmented."""
        cuts = self._pairs(stage)
        if stage.back_translated_batch:
            assert to_mr
            cuts.append(self._back_translated(stage, to_mr.eval()))
        if stage.distilled_batch:
            cuts.append(self._from_volumes(self.distilled, stage.distilled_batch, stage, lambda cut: cut.mr))
        pairs = sum(len(cut.ct) for cut in cuts)
        ct_sides = [Patches(cut.ct, cut.weight) for cut in cuts]
        if stage.unpaired_batch:
            cuts.append(self._cut(self.unpaired_mr, stage.unpaired_batch, stage, stage.patch))
            ct_sides.append(Patches(*self._cut(self.unpaired_ct, stage.unpaired_batch, stage, stage.patch)[:2]))
        _, weight, brain_depth, mr = map(torch.cat, zip(*cuts, strict=True))
        ct = Patches(*map(torch.cat, zip(*ct_sides, strict=True)))
        if stage.reverse_only:  # here the MR is the answer, which is best left clean
            return PatchBatch(Patches(mr, weight), ct, pairs)
        mr = vary_intensity(mr, self.augmentation)
        if stage.artefacts.ghosts_in_air:
            in_air = chance(mr, stage.artefacts.ghosts_in_air) > 0
            mr = torch.where(in_air, as_ghost_in_air(mr), mr)
            ct = Patches(ct.image.masked_fill(in_air, AIR), ct.weight.masked_fill(in_air, AIR_WEIGHT))
            brain_depth = brain_depth.masked_fill(in_air, 0)
        return PatchBatch(Patches(with_artefacts(mr, brain_depth, stage.artefacts, self.level), weight), ct, pairs)

    def _cut(self, source: PatchSource, count: int, stage: Stage, patch: Sequence[int]) -> _Cut:
        channels = source.draw(count, patch, self.augmentation, stage.bone_share)
        ct, weight = channels[:, :1] + AIR, channels[:, 1:2]
        if self.has_brain_depth:
            return _Cut(ct, weight, channels[:, -1:], channels[:, 2:-1])
        return _Cut(ct, weight, torch.zeros_like(ct), channels[:, 2:])

    def _pairs(self, stage: Stage) -> list[_Cut]:
        """Real pairs, or CTs with the MR that is simulated from them."""
        if not self.simulated:
            return [self._cut(self.pairs, stage.batch, stage, stage.patch)] if stage.batch else []
        added_fat = round(stage.batch * stage.added_fat_share)
        sources = [(self.pairs, stage.batch - added_fat)] if added_fat < stage.batch else []
        if added_fat:
            sources.append((self.with_added_fat, added_fat))
        cuts = []
        for source, count in sources:
            cut = self._cut(source, count, stage, stage.patch)
            mr = simulate_fat_suppressed_t1(cut.mr, stage.weak_suppression_share)
            cuts.append(cut._replace(mr=mr * (cut.weight > 0)))
        return cuts

    def _back_translated(self, stage: Stage, to_mr: nn.Module) -> _Cut:
        cut = self._from_volumes(self.ct_only, stage.back_translated_batch, stage, lambda cut: to_mr(cut.ct - AIR))
        return cut._replace(mr=with_texture(cut.mr, cut.ct))

    def _from_volumes(self, source: PatchSource, count: int, stage: Stage, mr_of: Callable[[_Cut], Tensor]) -> _Cut:
        """Patches of whole volumes. Only these can show a 2D network a thick slice face on: the mean of planes."""
        if len(stage.patch) == 3 or float(torch.rand(())) >= stage.artefacts.thick_slices:
            cut = self._cut(source, count, stage, stage.patch)
            return cut._replace(mr=mr_of(cut))
        slab = self._cut(source, count, stage, (THICK_SLICE_PLANES, *stage.patch))
        planes = [_Cut(*(channel[:, :, index] for channel in slab)) for index in range(THICK_SLICE_PLANES)]
        every_second = planes[int(torch.randint(2, ())) :: 2]
        mr = torch.stack([mr_of(plane) for plane in every_second]).mean(0)
        return planes[THICK_SLICE_PLANES // 2]._replace(mr=mr)
