"""Which scans a run trains and validates on."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from tqdm import tqdm

from mr2ct.bundle.manifest import Description
from mr2ct.core.errors import InputError, UsageError
from mr2ct.core.threads import CORES
from mr2ct_models.preparation.cases import Case, find_split_cases, patients_of, refuse_leaks, shuffled
from mr2ct_models.training.held_out import find_owners
from mr2ct_models.training.recipe import Recipe
from mr2ct_models.training.volumes import Volume

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class DataSplit:
    """The cases that a run trains on, and the pairs that it is scored on."""

    training: tuple[Case, ...]
    validation: tuple[Case, ...]

    def fingerprint(self) -> str:
        """A hash that changes with any file's content or role, but not if the data is moved."""
        digest = hashlib.sha256()
        for cases in (self.training, self.validation):
            for path in (path for case in cases for path in case.files):
                for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                    digest.update(file.read_bytes() if file.is_file() else b"")
            digest.update(b"/")
        return digest.hexdigest()


def find_split(recipe: Recipe) -> DataSplit:
    """The recipe's training and validation scans. Further scans of a validation patient are left out."""
    data = recipe.data
    if data.folder is None or not data.folder.is_dir():
        raise UsageError("Name the folder that `mr2ct prepare` wrote, with --data or as data.folder in the recipe.")
    training, validation = find_split_cases(data.folder)
    further = [Case(str(path), mr=path) for path in _matches(data.folder, data.mr)]
    further += [Case(str(path), ct=path) for path in _matches(data.folder, data.ct)]
    held_out = [(data.folder / "val" / patient).resolve() for patient in patients_of(validation)]
    refuse_leaks({each.name for each in held_out for case in further if case.files[0].is_relative_to(each)})
    for case, owners in find_owners(further, validation).items():
        if owners:
            logger.warning("A further scan is left out, since it is a validation patient's: %s", case.files[0].name)
        else:
            training.append(case)
    if not training:
        raise InputError(f"{data.folder} has no patients under train/. Run `mr2ct prepare` first.")
    return DataSplit(tuple(training), tuple(case for case in validation if case.paired))


def folds(split: DataSplit, count: int | None, seed: int) -> list[DataSplit]:
    """Splits the training patients that have pairs; None leaves one out at a time. `val/` stays a separate test set.

    Folders that share a Patient ID go together, and a fold trains on no scan of those that it validates on.
    """
    paired = [case for case in split.training if case.paired]
    people = shuffled({case.owner for case in paired}, seed)
    count = len(people) if count is None else count
    if not 2 <= count <= len(people):
        raise UsageError(f"The number of folds must be from 2 to that of paired training patients, {len(people)}.")
    owners = find_owners([case for case in split.training if not case.paired], paired)
    splits = []
    for fold in range(count):
        left_out = set(people[fold::count])
        validation = tuple(case for case in paired if case.owner in left_out)
        patients = set(patients_of(validation))
        training = (
            case for case in split.training if case.owner not in left_out and not owners.get(case, set()) & patients
        )
        splits.append(DataSplit(tuple(training), validation))
    return splits


def load_all(load: Callable[[Case, Description], Volume], cases: Sequence[Case], model: Description) -> list[Volume]:
    """Loads cases side by side. Single slices in a plane that the model has no view of are left out."""
    with ThreadPoolExecutor(min(CORES, 8)) as pool:
        volumes = pool.map(lambda case: load(case, model), cases)
        shown = tqdm(volumes, "Reading scans", len(cases), leave=False, unit="scan", disable=None)
        return [volume for volume in shown if volume.view_axes]


def _matches(folder: Path, patterns: Sequence[str]) -> list[Path]:
    paths = []
    for pattern in patterns:
        found = sorted(glob(pattern, root_dir=folder))  # noqa: PTH207 (Path.glob refuses absolute patterns)
        if not found:
            raise InputError(f"The recipe names the scans {pattern!r}, but nothing in {folder} matches.")
        paths += [(folder / each).resolve() for each in found]
    return paths
