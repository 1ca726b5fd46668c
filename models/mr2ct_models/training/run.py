"""A run's folder: what is being trained, its checkpoint, its curves and its result."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from mr2ct.bundle.manifest import Description
from mr2ct.core.atomic_files import replace_text
from mr2ct.core.errors import UsageError
from mr2ct_models.bundle import WEIGHTS_FILE
from mr2ct_models.preparation.cases import Case, visible
from mr2ct_models.scores import Scores
from mr2ct_models.training.dataset import DataSplit
from mr2ct_models.training.recipe import Recipe

RECORD_FILE = "run.json"
CHECKPOINT_FILE = "checkpoint.pt"
SCORES_FILE = "validation.json"
LOCK_FILE = ".lock"


class RunRecord(BaseModel):
    """What a run trains: its recipe, its scans and their hash, and the number of processes."""

    recipe: Recipe
    split: DataSplit
    data_sha256: str
    processes: int

    def with_data_at(self, folder: Path) -> "RunRecord":
        """The record with its scans' paths moved to another data folder."""
        before = self.recipe.data.folder
        assert before

        def moved(case: Case) -> Case:
            mr, ct, mask = (each and folder / os.path.relpath(each, before) for each in (case.mr, case.ct, case.mask))
            return replace(case, mr=mr, ct=ct, mask=mask)

        split = DataSplit(tuple(map(moved, self.split.training)), tuple(map(moved, self.split.validation)))
        return self.model_copy(update={"split": split, "recipe": self.recipe.using(folder)})

    def differences(self, other: "RunRecord") -> list[str]:
        """The names of what differs from another run, but for the data's place, the precision and the model's texts."""
        words = set(Description.model_fields) - {"channels", "preprocessing", "network"}
        ignored: dict[str, Any] = {"data": {"folder"}, "model": words, "precision": True, "compile": True}
        mine, theirs = (record.recipe.model_dump(exclude=ignored) for record in (self, other))
        changed = [name for name in mine if mine[name] != theirs[name]]
        changed += ["scans"] * (self.data_sha256 != other.data_sha256)
        return changed + ["number of processes"] * (self.processes != other.processes)


def read_run(folder: Path) -> RunRecord:
    """Reads a run's `run.json`."""
    try:
        return RunRecord.model_validate_json((folder / RECORD_FILE).read_bytes())
    except (OSError, ValidationError):
        raise UsageError(f"{folder} is not a folder that `mr2ct train` wrote: it has no sound {RECORD_FILE}.") from None


def read_scores(folder: Path) -> Scores | None:
    """A finished run's scores, or None if it had no validation pairs."""
    path = folder / SCORES_FILE
    try:
        return Scores.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError:
        raise UsageError(f"{path} is damaged. Remove it, and repeat the `mr2ct train` command.") from None


@contextmanager
def claimed(folder: Path, record: RunRecord) -> Iterator[None]:
    """Takes a new folder, or one that holds this same run, and keeps any second command out of it."""
    if any((folder / name).exists() for name in (CHECKPOINT_FILE, WEIGHTS_FILE)):
        if changed := read_run(folder).differences(record):
            raise UsageError(
                f"{folder} holds a run that differs in: {', '.join(changed)}. "
                "Repeat its command to resume it, or give another --output."
            )
    elif not (folder / RECORD_FILE).exists() and visible(folder.glob("*")):
        raise UsageError(f"{folder} holds other files. Give a new folder as --output.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK_FILE).acquire(timeout=0)
    except Timeout:
        raise UsageError(f"Another command is training in {folder}.") from None
    with lock:
        write_json(folder / RECORD_FILE, record)
        yield


def write_json(path: Path, content: BaseModel) -> None:
    """Replaces a file of the run, all at once."""
    replace_text(path, content.model_dump_json(indent=1))
