"""The compound loss of one batch. Every recipe is a choice of weights for these terms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mr2ct.imaging.hounsfield import BONE_FROM_HU
from mr2ct_models.training import losses
from mr2ct_models.training.batches import PatchBatch, Patches
from mr2ct_models.training.networks import AIR, HU_PER_UNIT, ClassifierDiscriminator
from mr2ct_models.training.recipe import Loss, Stage
from mr2ct_models.training.volumes import AIR_WEIGHT


@dataclass(frozen=True)
class DiscriminatorBatch:
    """A discriminator, with the real and the generated patches that it is to tell apart."""

    discriminator: nn.Module
    real: Tensor
    generated: Tensor

    def adversarial_loss(self, images: Tensor, real: bool) -> Tensor:
        """How far the discriminator is from calling these images real, or generated."""
        is_classifier = isinstance(self.discriminator, ClassifierDiscriminator)
        loss = losses.cross_entropy_adversarial if is_classifier else losses.l1_adversarial
        return loss(self.discriminator(images), real)

    def discriminator_loss(self) -> Tensor:
        """The loss that trains the discriminator."""
        return (self.adversarial_loss(self.real, True) + self.adversarial_loss(self.generated.detach(), False)) / 2


class _Direction(NamedTuple):
    """One way of translating: MR to CT, or CT to MR. `modality` and `background` are the target's."""

    modality: str
    source: Patches
    target: Patches
    forward: Callable[[Tensor], Tensor]
    backward: Callable[[Tensor], Tensor]
    background: float


def generator_terms(
    nets: nn.ModuleDict, batch: PatchBatch, stage: Stage
) -> tuple[dict[str, Tensor], dict[str, DiscriminatorBatch]]:
    """The generators' weighted loss terms by name, and what the discriminators learn from afterwards."""
    loss, pairs = stage.loss, batch.pairs
    terms: dict[str, Tensor] = {}
    discriminator_batches = {}
    for modality, source, target, forward, backward, background in _directions(nets, batch, stage):
        generated = forward(source.image)
        if pairs:
            paired = Patches(target.image[:pairs], target.weight[:pairs])
            for term, value in _reconstruction_terms(generated[:pairs], paired, loss).items():
                terms[f"{modality} {term}"] = value
            if loss.mutual_information:
                information = losses.mutual_information(generated[:pairs], *paired)
                terms[f"{modality} mutual information"] = -loss.mutual_information * information
        if loss.cycle:
            cycled = _reconstruction_terms(backward(generated), source, loss)
            terms[f"cycle through {modality}"] = loss.cycle * torch.stack(list(cycled.values())).sum()
        if loss.adversarial:
            discriminator = nets[f"discriminator_{modality}"]
            real = target.image.where(target.weight > 0, background)
            generated = generated.where(source.weight > 0, background)
            if isinstance(discriminator, ClassifierDiscriminator):  # it is conditional, and sees the source too
                real, generated = torch.cat([source.image, real], 1), torch.cat([source.image, generated], 1)
            shown = DiscriminatorBatch(discriminator, real, generated)
            discriminator_batches[f"{modality} discriminator"] = shown
            terms[f"{modality} adversarial"] = loss.adversarial * shown.adversarial_loss(generated, True)
    return terms, discriminator_batches


def _directions(nets: nn.ModuleDict, batch: PatchBatch, stage: Stage) -> list[_Direction]:
    emphasis = torch.where(batch.ct.image * HU_PER_UNIT > BONE_FROM_HU, stage.loss.bone, 1.0)
    emphasis = torch.where(batch.ct.weight < 1.5 * AIR_WEIGHT, stage.loss.air, emphasis)
    ct = Patches(batch.ct.image, batch.ct.weight * emphasis)

    def to_mr(image: Tensor) -> Tensor:
        return nets["to_mr"](image - AIR)  # so that zero padding is air

    forward = _Direction("ct", batch.mr, ct, nets["to_ct"], to_mr, AIR)
    reverse = _Direction("mr", ct, batch.mr, to_mr, nets["to_ct"], 0.0)
    if stage.both_directions:
        return [forward, reverse]
    return [reverse] if stage.reverse_only else [forward]


def _reconstruction_terms(generated: Tensor, real: Patches, loss: Loss) -> dict[str, Tensor]:
    terms = {"distance": loss.distance * losses.p_distance(generated, real.image, real.weight, loss.p)}
    if loss.gradient:
        terms["gradient"] = loss.gradient * losses.gradient_difference(generated, *real)
    return terms
