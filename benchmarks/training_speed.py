"""Time per training step of a recipe's first stage, and the share of it that goes to making batches.

python -m benchmarks.training_speed brain-t1 DATA/brain-planes [--set compile=true]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import torch

from mr2ct_models.training import processes
from mr2ct_models.training.batches import Batches
from mr2ct_models.training.dataset import find_split
from mr2ct_models.training.recipe_files import read_recipe
from mr2ct_models.training.trainer import Trainer

WARMUP_CALLS = 3


def milliseconds(call: Callable[[], object], repeats: int, device: torch.device) -> float:
    """The mean time of a call, after a warm-up and with the device waited for."""
    for number in range(WARMUP_CALLS + repeats):
        if number == WARMUP_CALLS:
            torch.get_device_module(device).synchronize()
            start = time.perf_counter()
        call()
    torch.get_device_module(device).synchronize()
    return (time.perf_counter() - start) / repeats * 1000


def main() -> None:
    """Prints the time of a step and of its batch."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recipe")
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--repeats", type=int, default=10)
    arguments = parser.parse_args()
    recipe = read_recipe(arguments.recipe, arguments.set).using(arguments.data)
    with processes.joined("auto") as device:
        trainer, batches = Trainer(recipe, device), Batches(recipe, find_split(recipe).training, device)
        stage, _ = trainer.position()
        step_ms = milliseconds(lambda: trainer.step(batches), arguments.repeats, device)
        batch_ms = milliseconds(lambda: batches.draw(stage, None), arguments.repeats, device)
    print(f"{device}: {step_ms:.1f} ms a step of {stage.batch} × {stage.patch}; the batch takes {batch_ms:.1f} ms")


if __name__ == "__main__":
    main()
