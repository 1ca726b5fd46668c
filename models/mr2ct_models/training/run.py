"""A run's folder: what is being trained, its checkpoint, its curves and its result."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from mr2ct.core.atomic_files import replace_text
from mr2ct.core.errors import UsageError
from mr2ct_models.bundle import WEIGHTS_FILE
from mr2ct_models.preparation.cases import Case, visible
from mr2ct_models.training.dataset import Split
from mr2ct_models.training.recipe import Recipe

PLAN_FILE = "run.json"
CHECKPOINT_FILE = "checkpoint.pt"
SCORES_FILE = "validation.json"
LOCK_FILE = ".lock"


class Plan(BaseModel):
    recipe: Recipe
    split: Split
    data_sha256: str
    processes: int

    def with_data_at(self, folder: Path) -> "Plan":
        before = self.recipe.data.folder
        assert before

        def moved(case: Case) -> Case:
            mr, ct, mask = (each and folder / os.path.relpath(each, before) for each in (case.mr, case.ct, case.mask))
            return replace(case, mr=mr, ct=ct, mask=mask)

        split = Split(tuple(map(moved, self.split.training)), tuple(map(moved, self.split.validation)))
        return self.model_copy(update={"split": split, "recipe": self.recipe.using(folder)})

    def differences(self, other: "Plan") -> list[str]:
        """The data may move, so long as its content is the same."""
        mine, theirs = (plan.recipe.model_dump(exclude={"data": {"folder"}}) for plan in (self, other))
        changed = [name for name in mine if mine[name] != theirs[name]]
        changed += ["scans"] * (self.data_sha256 != other.data_sha256)
        return changed + ["number of processes"] * (self.processes != other.processes)


def read_plan(folder: Path) -> Plan:
    try:
        return Plan.model_validate_json((folder / PLAN_FILE).read_bytes())
    except (OSError, ValidationError):
        raise UsageError(f"{folder} is not a folder that `mr2ct train` wrote: it has no sound {PLAN_FILE}.") from None


@contextmanager
def claimed(folder: Path, plan: Plan) -> Iterator[None]:
    """Takes a new folder, or one that holds this same run, and keeps any second command out of it."""
    if any((folder / name).exists() for name in (CHECKPOINT_FILE, WEIGHTS_FILE)):
        if changed := read_plan(folder).differences(plan):
            raise UsageError(
                f"{folder} holds a run that differs in: {', '.join(changed)}. "
                "Repeat its command to resume it, or give another --output."
            )
    elif not (folder / PLAN_FILE).exists() and visible(folder.glob("*")):
        raise UsageError(f"{folder} holds other files. Give a new folder as --output.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK_FILE).acquire(timeout=0)
    except Timeout:
        raise UsageError(f"Another command is training in {folder}.") from None
    with lock:
        write_json(folder / PLAN_FILE, plan)
        yield


def write_json(path: Path, content: BaseModel) -> None:
    replace_text(path, content.model_dump_json(indent=1))
