"""The layout of prepared data: `train/` and `val/`, then a folder per patient with `mr`, `ct` and `mask` as NIfTI.

A patient's folder may hold several such sets in subfolders, and a set may lack its MR or its CT.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from mr2ct.core.errors import InputError
from mr2ct_models.preparation.scan_tags import read_tags

ACQUIRED_MR = "mr-acquired"


@dataclass(frozen=True)
class Case:
    """One set of a patient's scans. `person` is the pseudonym of their Patient ID, if that is known."""

    patient: str
    mr: Path | None = None
    ct: Path | None = None
    mask: Path | None = None
    person: str = ""

    @property
    def paired(self) -> bool:
        """Whether it has both an MR and a CT."""
        return bool(self.mr and self.ct)

    @property
    def owner(self) -> str:
        """What all of one person's cases share: the pseudonym or, without one, the folder's name."""
        return self.person or self.patient

    @property
    def scans(self) -> list[tuple[str, Path]]:
        """The modality and path of the MR and the CT, as far as they exist."""
        return [(modality, path) for modality, path in (("MR", self.mr), ("CT", self.ct)) if path]

    @property
    def files(self) -> list[Path]:
        """Every file that training reads of it."""
        channels = sorted(self.mr.parent.glob(channel_file(Path(), "*").name)) if self.mr else []
        return [*(path for path in (self.mr, self.ct, self.mask) if path), *channels]


def channel_file(folder: Path, name: str) -> Path:
    """Where a case keeps one channel as it was acquired. Its `mr` is then the sum of them all."""
    return folder / f"channel-{name}.nii.gz"


def visible(paths: Iterable[Path]) -> list[Path]:
    """The paths in order, without hidden files and those that macOS adds."""
    return sorted(path for path in paths if not path.name.startswith((".", "__MACOSX")))


def find_cases(split: Path) -> list[Case]:
    """The cases of `train/` or `val/`. The MR as acquired is preferred, since that is what a served model is given."""
    cases = []
    for patient in visible(path for path in split.glob("*") if path.is_dir()):
        folders = [patient, *visible(path for path in patient.iterdir() if path.is_dir())]
        found = [_case_in(each, patient.name) for each in folders]
        if not any(case.mr or case.ct for case in found):
            raise InputError(f"{patient} holds no mr.nii.gz or ct.nii.gz. Run `mr2ct prepare` first.")
        cases += [case for case in found if case.mr or case.ct]
    return cases


def find_split_cases(folder: Path) -> tuple[list[Case], list[Case]]:
    """The cases of `train/` and of `val/`. No patient may be in both."""
    training, validation = find_cases(folder / "train"), find_cases(folder / "val")
    if len({case.person for case in training + validation if case.person}) == 1:  # an anonymiser gave all one ID
        training, validation = ([replace(case, person="") for case in cases] for cases in (training, validation))
    trained = {name for case in training for name in (case.patient, case.owner)}
    refuse_leaks({case.patient for case in validation if trained & {case.patient, case.owner}})
    return training, validation


def refuse_leaks(patients: set[str]) -> None:
    """Raises if there are any of these patients, who are on both sides of the split."""
    if patients:
        raise InputError(f"These patients are both trained and validated on: {', '.join(sorted(patients))}.")


def patients_of(cases: Iterable[Case]) -> list[str]:
    """The patients' names, once each and in order."""
    return sorted({case.patient for case in cases})


def shuffled(patients: Iterable[str], seed: int) -> list[str]:
    """The names in a random order that depends on nothing but the names and the seed."""
    return sorted(patients, key=lambda name: hashlib.sha256(f"{seed}/{name}".encode(errors="replace")).digest())


def _case_in(folder: Path, patient: str) -> Case:
    mr = _nifti(folder, ACQUIRED_MR) or _nifti(folder, "mr")
    return Case(patient, mr, _nifti(folder, "ct"), _nifti(folder, "mask"), read_tags(folder).person)


def _nifti(folder: Path, stem: str) -> Path | None:
    return next((path for suffix in (".nii.gz", ".nii") if (path := folder / f"{stem}{suffix}").is_file()), None)
