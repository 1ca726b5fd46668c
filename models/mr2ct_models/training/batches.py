"""The batches of one step: real or simulated pairs, back-translated pairs, and unpaired patches."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mr2ct.errors import InputError
from mr2ct.synthesis.manifest import Description
from mr2ct_models.preparation.cases import Case
from mr2ct_models.training.augmentation import vary_intensity, with_texture
from mr2ct_models.training.dataset import load_all
from mr2ct_models.training.networks import AIR
from mr2ct_models.training.patches import PatchSource
from mr2ct_models.training.recipe import Recipe, Stage
from mr2ct_models.training.simulation import simulate_fat_suppressed_t1
from mr2ct_models.training.volumes import Volume, load_ct, load_mr, load_pair, load_tissues

ADDED_FAT_MM = 28.0


class Patches(NamedTuple):
    image: Tensor
    weight: Tensor


class Batch(NamedTuple):
    """The first `pairs` patches of the MR and the CT show the same place; the others have nothing in common."""

    mr: Patches
    ct: Patches
    pairs: int


class Batches:
    def __init__(self, recipe: Recipe, cases: Sequence[Case], device: torch.device) -> None:
        self.augmentation, self.simulated = recipe.augmentation, recipe.data.pairing == "simulated"
        stages = recipe.stages.values()

        def source(load: Callable[[Case, Description], Volume], chosen: list[Case], what: str) -> PatchSource:
            if volumes := load_all(load, chosen, recipe.model):
                return PatchSource(volumes, device)
            raise InputError(f"The recipe needs {what}, and the training data has none.")

        with_ct, with_mr = [case for case in cases if case.ct], [case for case in cases if case.mr]
        if self.simulated:
            self.pairs = source(load_tissues, with_ct, "CTs to simulate MR from")
            if any(stage.added_fat_share for stage in stages):
                self.stout = source(partial(load_tissues, added_fat_mm=ADDED_FAT_MM), with_ct, "CTs")
        elif any(stage.batch for stage in stages):
            self.pairs = source(load_pair, [case for case in cases if case.paired], "pairs of MR and CT")
        if any(stage.unpaired_batch for stage in stages):
            self.unpaired_mr = source(load_mr, with_mr, "MR scans")
            self.unpaired_ct = self.pairs if self.simulated else source(load_ct, with_ct, "CT scans")
        if any(stage.back_translated_batch for stage in stages):
            self.ct_only = source(load_ct, [case for case in with_ct if not case.mr], "CTs without an MR")

    @torch.no_grad()
    def draw(self, stage: Stage, to_mr: nn.Module | None) -> Batch:
        def cut(source: PatchSource, count: int) -> tuple[Tensor, Tensor, Tensor]:
            channels = source.draw(count, stage.patch, self.augmentation, stage.bone_share)
            return channels[:, :1] + AIR, channels[:, 1:2], channels[:, 2:]

        mrs, cts = [], []
        stout = round(stage.batch * stage.added_fat_share) if self.simulated else 0
        for from_stout, count in ((False, stage.batch - stout), (True, stout)):
            if not count:
                continue
            ct, weight, mr = cut(self.stout if from_stout else self.pairs, count)
            if self.simulated:
                mr = simulate_fat_suppressed_t1(mr, stage.weak_suppression_share) * (weight > 0)
            mrs.append((mr, weight))
            cts.append((ct, weight))
        if stage.back_translated_batch:
            assert to_mr
            ct, weight, _ = cut(self.ct_only, stage.back_translated_batch)
            mrs.append((with_texture(to_mr.eval()(ct - AIR)).clamp(min=0), weight))
            cts.append((ct, weight))
        if stage.unpaired_batch:
            _, weight, mr = cut(self.unpaired_mr, stage.unpaired_batch)
            mrs.append((mr, weight))
            cts.append(cut(self.unpaired_ct, stage.unpaired_batch)[:2])
        mr_patches, ct_patches = (Patches(*map(torch.cat, zip(*parts, strict=True))) for parts in (mrs, cts))
        varied = mr_patches._replace(image=vary_intensity(mr_patches.image, self.augmentation))
        return Batch(varied, ct_patches, stage.batch + stage.back_translated_batch)
