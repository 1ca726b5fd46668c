"""The one training loop, and cross-validation around it."""

import math
import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from tqdm import tqdm

from mr2ct.core.atomic_files import replaced_file
from mr2ct.core.errors import ModelError
from mr2ct_models.bundle import WEIGHTS_FILE
from mr2ct_models.scores import Scores
from mr2ct_models.training import processes, run
from mr2ct_models.training.batches import Batches
from mr2ct_models.training.curves import Point, write_curves
from mr2ct_models.training.dataset import DataSplit, folds, load_all
from mr2ct_models.training.recipe import Recipe
from mr2ct_models.training.trainer import Trainer
from mr2ct_models.training.validation import validate, validate_starting_model
from mr2ct_models.training.volumes import Volume, load_pair

CURVE_POINTS = 200
MAX_STEPS_PER_POINT = 100
STEPS_PER_VALIDATION = 2000
VALIDATION_CURVE = "validation MAE (HU)"


def train(
    recipe: Recipe, split: DataSplit, folder: Path, device: torch.device, checkpoint_s: float = 60
) -> Scores | None:
    """Trains, or resumes, to the recipe's last step, and scores the last weights: never the best validated ones."""
    leading = processes.rank() == 0
    record = run.RunRecord(recipe=recipe, split=split, data_sha256=split.fingerprint(), processes=processes.count())
    trainer = Trainer(recipe, device)
    with run.claimed(folder, record) if leading else nullcontext():
        processes.wait_for_all()
        history = _resume(trainer, folder)
        if trainer.steps_done == recipe.steps and (scores := run.read_scores(folder)):
            return scores if leading else None
        validation = load_all(load_pair, split.validation, recipe.model) if leading else []
        if trainer.steps_done < recipe.steps:
            _train_to_end(trainer, Batches(recipe, split.training, device), validation, history, folder, checkpoint_s)
        if not leading:
            return None
        scores = None
        if validation:
            start = validate_starting_model(recipe, split.validation, device)
            scores = validate(trainer.averaged, validation, recipe).model_copy(update={"start": start})
            write_curves(folder, [*history, (recipe.steps, VALIDATION_CURVE, scores.mae_hu)])
        with replaced_file(folder / WEIGHTS_FILE) as draft:
            save_file({name: value.contiguous() for name, value in trainer.averaged.state_dict().items()}, draft)
        if scores:
            run.write_json(folder / run.SCORES_FILE, scores)
        return scores


def cross_validate(
    recipe: Recipe, split: DataSplit, count: int | None, folder: Path, device: torch.device, checkpoint_s: float = 60
) -> Scores | None:
    """One run for each fold, so that every paired training patient is scored once, by a model that never saw them."""
    results = [
        train(recipe, fold, folder / f"fold-{number}", device, checkpoint_s)
        for number, fold in enumerate(folds(split, count, recipe.seed), 1)
    ]
    if not any(results):
        return None
    before = [patient for result in results if result and result.start for patient in result.start.patients]
    after = [patient for result in results if result for patient in result.patients]
    scores = Scores.of(after, Scores.of(before) if before else None)
    run.write_json(folder / "cross-validation.json", scores)
    return scores


def _train_to_end(
    trainer: Trainer,
    batches: Batches,
    validation: Sequence[Volume],
    history: list[Point],
    folder: Path,
    checkpoint_s: float,
) -> None:
    """Adds to `history` as it goes, and writes a checkpoint now and then."""
    recipe, leading = trainer.recipe, processes.rank() == 0
    saved_at = time.monotonic()
    with tqdm(None, folder.name, recipe.steps, initial=trainer.steps_done, disable=not leading) as bar:
        while trainer.steps_done < recipe.steps:
            points = _train_to_next_point(trainer, batches)
            history += points
            step = trainer.steps_done
            bar.set_postfix({name: value for _, name, value in points}, refresh=False)
            bar.update(step - bar.n)
            if validation and step % STEPS_PER_VALIDATION == 0 and step < recipe.steps:
                history.append((step, VALIDATION_CURVE, validate(trainer.averaged, validation, recipe).mae_hu))
            if leading and (step == recipe.steps or time.monotonic() - saved_at >= checkpoint_s):
                _save(trainer, history, folder)
                saved_at = time.monotonic()


def _train_to_next_point(trainer: Trainer, batches: Batches) -> list[Point]:
    """Trains up to the next point of the curves, and returns it. Only here does the host wait for the device."""
    total = trainer.recipe.steps
    stride = next((n for n in (MAX_STEPS_PER_POINT, 50, 20, 10, 5, 2) if n * CURVE_POINTS <= total), 1)
    values: dict[str, list[Tensor]] = {}
    for _ in range(min(stride, total - trainer.steps_done)):
        for name, value in trainer.step(batches).items():
            values.setdefault(name, []).append(value)
    means = torch.stack([torch.stack(each).mean() for each in values.values()])
    processes.average_across_processes([means])
    if not math.isfinite(means.sum()):
        raise ModelError(f"The loss is no longer a number at step {trainer.steps_done}. Lower the learning rate.")
    return [(trainer.steps_done, name, mean) for name, mean in zip(values, means.tolist(), strict=True)]


def _resume(trainer: Trainer, folder: Path) -> list[Point]:
    if not (folder / run.CHECKPOINT_FILE).exists():
        return []
    try:
        state = torch.load(folder / run.CHECKPOINT_FILE, trainer.device, weights_only=True)
    except Exception:  # each kind of damage raises its own
        raise ModelError(f"{folder / run.CHECKPOINT_FILE} is damaged. Remove it to start the run again.") from None
    trainer.restore(state)
    return state["history"]


def _save(trainer: Trainer, history: list[Point], folder: Path) -> None:
    with replaced_file(folder / run.CHECKPOINT_FILE) as draft:
        torch.save(trainer.state() | {"history": history}, draft)
    write_curves(folder, history)
