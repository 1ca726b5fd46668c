"""The compound loss of one batch. Every recipe is a choice of weights for these terms."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mr2ct.imaging.hounsfield import BONE_FROM_HU
from mr2ct_models.training import losses
from mr2ct_models.training.batches import Batch, Patches
from mr2ct_models.training.networks import AIR, HU_PER_UNIT, ClassifierDiscriminator
from mr2ct_models.training.recipe import Loss, Stage
from mr2ct_models.training.volumes import AIR_WEIGHT

Translate = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Contest:
    """What one discriminator is to tell apart."""

    discriminator: nn.Module
    real: Tensor
    made: Tensor

    def verdict(self, images: Tensor, real: bool) -> Tensor:
        classifier = isinstance(self.discriminator, ClassifierDiscriminator)
        loss = losses.cross_entropy_verdict if classifier else losses.absolute_verdict
        return loss(self.discriminator(images), real)

    def discriminator_loss(self) -> Tensor:
        return (self.verdict(self.real, True) + self.verdict(self.made.detach(), False)) / 2


def generator_terms(nets: nn.ModuleDict, batch: Batch, stage: Stage) -> tuple[dict[str, Tensor], dict[str, Contest]]:
    """The weighted terms by name, and what the discriminators learn from afterwards."""
    loss, pairs = stage.loss, batch.pairs
    emphasis = torch.where(batch.ct.image * HU_PER_UNIT > BONE_FROM_HU, loss.bone, 1.0)
    emphasis = torch.where(batch.ct.weight < 1.5 * AIR_WEIGHT, loss.air, emphasis)
    mr, ct = batch.mr, Patches(batch.ct.image, batch.ct.weight * emphasis)

    def to_mr(image: Tensor) -> Tensor:
        return nets["to_mr"](image - AIR)  # so that zero padding is air

    directions: list[tuple[str, Patches, Patches, Translate, Translate, float]] = [
        ("ct", mr, ct, nets["to_ct"], to_mr, AIR),
        ("mr", ct, mr, to_mr, nets["to_ct"], 0.0),
    ]
    terms: dict[str, Tensor] = {}
    contests = {}
    if not stage.both_directions:
        directions = directions[1:] if stage.reverse_only else directions[:1]
    for name, source, target, there, back, background in directions:
        made = there(source.image)
        if pairs:
            paired = Patches(target.image[:pairs], target.weight[:pairs])
            terms |= {f"{name} {term}": value for term, value in _resemblance(made[:pairs], paired, loss).items()}
            if loss.mutual_information:
                information = losses.mutual_information(made[:pairs], *paired)
                terms[f"{name} mutual information"] = -loss.mutual_information * information
        if loss.cycle:
            cycled = _resemblance(back(made), source, loss)
            terms[f"cycle through {name}"] = loss.cycle * torch.stack(list(cycled.values())).sum()
        if loss.adversarial:
            discriminator = nets[f"judge_{name}"]
            real, made = target.image.where(target.weight > 0, background), made.where(source.weight > 0, background)
            if isinstance(discriminator, ClassifierDiscriminator):
                real, made = torch.cat([source.image, real], 1), torch.cat([source.image, made], 1)
            contests[f"{name} discriminator"] = contest = Contest(discriminator, real, made)
            terms[f"{name} adversarial"] = loss.adversarial * contest.verdict(made, True)
    return terms, contests


def _resemblance(made: Tensor, real: Patches, loss: Loss) -> dict[str, Tensor]:
    terms = {"distance": loss.distance * losses.p_distance(made, real.image, real.weight, loss.p)}
    if loss.gradient:
        terms["gradient"] = loss.gradient * losses.gradient_difference(made, *real)
    return terms
