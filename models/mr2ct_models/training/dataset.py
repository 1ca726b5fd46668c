"""Which scans a run trains and validates on."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from tqdm import tqdm

from mr2ct.bundle.manifest import Description
from mr2ct.core.errors import InputError, UsageError
from mr2ct.core.threads import CORES
from mr2ct_models.preparation.cases import Case, find_cases, patients_of, shuffled
from mr2ct_models.training.recipe import Recipe
from mr2ct_models.training.volumes import Volume


@dataclass(frozen=True)
class Split:
    training: tuple[Case, ...]
    validation: tuple[Case, ...]

    def fingerprint(self) -> str:
        """Changes with any file's content or role, but not if the data is moved."""
        digest = hashlib.sha256()
        for cases in (self.training, self.validation):
            for path in (path for case in cases for path in case.files):
                for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                    digest.update(file.read_bytes() if file.is_file() else b"")
            digest.update(b"/")
        return digest.hexdigest()


def find_split(recipe: Recipe) -> Split:
    data = recipe.data
    if data.folder is None or not data.folder.is_dir():
        raise UsageError("Name the folder that `mr2ct prepare` wrote, with --data or as data.folder in the recipe.")
    training, validation = find_cases(data.folder / "train"), find_cases(data.folder / "val")
    training += [Case(str(path), mr=path) for path in _matches(data.folder, data.mr)]
    training += [Case(str(path), ct=path) for path in _matches(data.folder, data.ct)]
    if not training:
        raise InputError(f"{data.folder} has no patients under train/. Run `mr2ct prepare` first.")
    held_out = [(data.folder / "val" / patient).resolve() for patient in patients_of(validation)]
    leaks = set(patients_of(training)) & set(patients_of(validation))
    leaks |= {each.name for each in held_out for case in training if case.files[0].resolve().is_relative_to(each)}
    if leaks:
        raise InputError(f"These patients are both trained and validated on: {', '.join(sorted(leaks))}.")
    return Split(tuple(training), tuple(case for case in validation if case.paired))


def folds(split: Split, count: int | None, seed: int) -> list[Split]:
    """Splits the training patients that have pairs; None leaves one out at a time. `val/` stays a separate test set."""
    patients = shuffled(patients_of(case for case in split.training if case.paired), seed)
    count = len(patients) if count is None else count
    if not 2 <= count <= len(patients):
        raise UsageError(f"The number of folds must be from 2 to that of paired training patients, {len(patients)}.")
    return [
        Split(
            tuple(case for case in split.training if case.patient not in left_out),
            tuple(case for case in split.training if case.patient in left_out and case.paired),
        )
        for left_out in (patients[fold::count] for fold in range(count))
    ]


def load_all(load: Callable[[Case, Description], Volume], cases: Sequence[Case], model: Description) -> list[Volume]:
    """Single slices in a plane that the model has no view of are left out."""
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
