"""The networks of a run, and one step of training them."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from mr2ct_models.training import processes
from mr2ct_models.training.batches import Batches
from mr2ct_models.training.objective import generator_terms
from mr2ct_models.training.recipe import Recipe, Stage
from mr2ct_models.training.weights import build_discriminator, build_generator, load_weights

MAX_GRADIENT_NORM = 1.0


class Trainer:
    """Holds a run's networks and optimisers. A step's randomness depends on its number alone, so resuming is exact."""

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        self.recipe = recipe
        self.device = device
        self.steps_done = 0
        torch.manual_seed(recipe.seed)
        stages = recipe.stages.values()
        sides = ["ct", "mr"] if any(stage.trains_reverse for stage in stages) else ["ct"]
        generators = {f"to_{side}": build_generator(recipe.generator, recipe.model.channel_count) for side in sides}
        if recipe.generator.start_from:
            for generator in generators.values():
                load_weights(generator, recipe.generator.start_from)
        groups = {"generators": generators}
        if any(stage.loss.adversarial for stage in stages):
            groups["discriminators"] = {f"discriminator_{side}": build_discriminator(recipe) for side in sides}
        self.nets = nn.ModuleDict({name: net for group in groups.values() for name, net in group.items()}).to(device)
        if device.type == "cuda":
            torch.backends.cudnn.benchmark = True
        if device.type == "cuda" or recipe.generator.dimensions == 2:
            layout = torch.channels_last if recipe.generator.dimensions == 2 else torch.channels_last_3d
            self.nets.to(memory_format=layout)  # type: ignore[call-overload]
        # The running average of the MR-to-CT generator is what gets validated and exported.
        self.averaged = copy.deepcopy(self.nets["to_ct"]).eval().requires_grad_(False)
        self.optimisers = {
            name: torch.optim.AdamW(nn.ModuleDict(group).parameters(), fused=device.type != "meta")
            for name, group in groups.items()
        }
        self.dtype = _compute_type(recipe.precision, device)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.dtype == torch.float16)
        if recipe.compile:
            for generator in generators.values():
                generator.compile()

    def position(self) -> tuple[Stage, int]:
        """The stage that the next step belongs to, and its number within it."""
        step = self.steps_done
        for stage in self.recipe.stages.values():
            if step < stage.steps:
                return stage, step
            step -= stage.steps
        raise ValueError("The recipe has no steps left.")

    def step(self, batches: Batches) -> dict[str, Tensor]:
        """Trains one step. The loss terms that it returns stay on the device: reading one would make the host wait."""
        stage, step = self.position()
        seeds = np.random.SeedSequence([self.recipe.seed, self.steps_done, processes.rank()])
        torch.manual_seed(int(seeds.generate_state(1, np.uint64)[0]))
        batch = batches.draw(stage, getattr(self.nets, "to_mr", None))
        self.nets.train()
        if stage.freeze_normalisation:  # a few patches say less of the statistics than the earlier training did
            for layer in self.nets.modules():
                if isinstance(layer, nn.BatchNorm2d):
                    layer.eval()
        with self._mixed_precision():
            terms, discriminator_batches = generator_terms(self.nets, batch, stage)
        self._descend("generators", terms, stage.learning_rate * stage.rate_factor(step), stage)
        if discriminator_batches:
            with self._mixed_precision():
                losses = {name: each.discriminator_loss() for name, each in discriminator_batches.items()}
            self._descend("discriminators", losses, stage.discriminator_learning_rate * stage.rate_factor(step), stage)
            terms |= losses
        self.scaler.update()
        self._update_average(min(stage.average, self.steps_done / (self.steps_done + 9)))
        self.steps_done += 1
        return {name: value.detach() for name, value in terms.items()}

    def state(self) -> dict[str, Any]:
        """All that a checkpoint must hold."""
        return {name: part.state_dict() for name, part in self._parts().items()} | {"steps_done": self.steps_done}

    def restore(self, state: dict[str, Any]) -> None:
        """Takes up a checkpoint, whichever device and precision it was written in."""
        # Release 0.1.0 had another name for the discriminators.
        state["nets"] = {name.replace("judge_", "discriminator_"): value for name, value in state["nets"].items()}
        for name, part in self._parts().items():
            if state[name]:  # the loss scaler has a state only in fp16, and the run may resume in another precision
                part.load_state_dict(state[name])
        self.steps_done = state["steps_done"]

    def _parts(self) -> dict[str, Any]:
        return {"nets": self.nets, "averaged": self.averaged, "scaler": self.scaler, **self.optimisers}

    def _mixed_precision(self) -> torch.autocast:
        mixed = self.dtype != torch.float32
        return torch.autocast(self.device.type if mixed else "cpu", self.dtype if mixed else None, enabled=mixed)

    def _descend(self, name: str, terms: dict[str, Tensor], learning_rate: float, stage: Stage) -> None:
        optimiser = self.optimisers[name]
        (group,) = optimiser.param_groups
        group.update(lr=learning_rate, betas=(stage.beta1, 0.999), weight_decay=stage.weight_decay)
        optimiser.zero_grad()
        self.scaler.scale(torch.stack(list(terms.values())).sum()).backward(inputs=group["params"])
        processes.average_across_processes([each.grad for each in group["params"] if each.grad is not None])
        self.scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(group["params"], MAX_GRADIENT_NORM)
        self.scaler.step(optimiser)

    @torch.no_grad()
    def _update_average(self, decay: float) -> None:
        averaged, current = (
            [tensor for tensor in (*net.parameters(), *net.buffers()) if tensor.is_floating_point()]
            for net in (self.averaged, self.nets["to_ct"])
        )
        get_ema_multi_avg_fn(decay)(averaged, current, self.steps_done)


def _compute_type(precision: str, device: torch.device) -> torch.dtype:
    if precision == "auto" and device.type == "cuda":
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return {"bf16": torch.bfloat16, "fp16": torch.float16}.get(precision, torch.float32)
