"""What both examples do around their library: read the pairs, train briefly, and save the library's own CTs."""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

# An MR as the network takes it and its CT as the network should give it, both indexed (channel, *space).
Pair = tuple[torch.Tensor, torch.Tensor]


def read_arguments(description: str | None, steps: int) -> argparse.Namespace:
    """The command line that the examples share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("pairs", type=Path, help="a folder with train/ and val/, as `mr2ct prepare` writes it")
    parser.add_argument("output", type=Path, help="a folder for graph.onnx and the library's CTs of val/")
    parser.add_argument("--steps", type=int, default=steps)
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    return arguments


def train(network: torch.nn.Module, pairs: Sequence[Pair], patch: Sequence[int], batch: int, steps: int) -> None:
    """Lowers the mean absolute error on random patches. That is enough to show an import, and no more."""
    random = np.random.default_rng(0)
    pairs = [pair for pair in pairs if np.greater_equal(pair[0].shape[1:], patch).all()]
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=steps, pct_start=0.1)

    def random_patch() -> list[torch.Tensor]:
        pair = pairs[random.integers(len(pairs))]
        starts = random.integers(np.subtract(pair[0].shape[1:], patch) + 1)
        box = (slice(None), *map(slice, starts, starts + patch))
        return [image[box] for image in pair]

    for _ in trange(steps, mininterval=10):
        mr, ct = map(torch.stack, zip(*(random_patch() for _ in range(batch)), strict=True))
        optimiser.zero_grad()
        (network(mr) - ct).abs().mean().backward()
        optimiser.step()
        schedule.step()
    network.eval()


def save_predictions(predict: Callable[[Path, Path], None], pairs: Path, output: Path) -> None:
    """Calls `predict(mr, ct)` for each validation patient, and notes the processor time that each call takes."""
    seconds = {}
    for patient in sorted(pairs.glob("val/*")):
        start = time.process_time()
        predict(patient / "mr.nii.gz", output / f"{patient.name}.nii")
        seconds[patient.name] = time.process_time() - start
    (output / "seconds.json").write_text(json.dumps(seconds))
