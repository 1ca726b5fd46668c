"""The layout of prepared data: `train/` and `val/`, then a folder per patient with `mr`, `ct` and `mask` as NIfTI.

A patient's folder may hold several such sets in subfolders, and a set may lack its MR or its CT.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mr2ct.core.errors import InputError

ACQUIRED_MR = "mr-acquired"


@dataclass(frozen=True)
class Case:
    patient: str
    mr: Path | None = None
    ct: Path | None = None
    mask: Path | None = None

    @property
    def paired(self) -> bool:
        return bool(self.mr and self.ct)

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.mr, self.ct, self.mask) if path]


def visible(paths: Iterable[Path]) -> list[Path]:
    return sorted(path for path in paths if not path.name.startswith((".", "__MACOSX")))


def find_cases(split: Path) -> list[Case]:
    """The cases of `train/` or `val/`. The MR as acquired is preferred, since that is what a served model is given."""
    cases = []
    for patient in visible(path for path in split.glob("*") if path.is_dir()):
        folders = [patient, *visible(path for path in patient.iterdir() if path.is_dir())]
        found = [
            Case(
                patient.name, _nifti(each, ACQUIRED_MR) or _nifti(each, "mr"), _nifti(each, "ct"), _nifti(each, "mask")
            )
            for each in folders
        ]
        if not any(case.mr or case.ct for case in found):
            raise InputError(f"{patient} holds no mr.nii.gz or ct.nii.gz. Run `mr2ct prepare` first.")
        cases += [case for case in found if case.mr or case.ct]
    return cases


def patients_of(cases: Iterable[Case]) -> list[str]:
    return sorted({case.patient for case in cases})


def shuffled(patients: Iterable[str], seed: int) -> list[str]:
    """An order that depends on nothing but the names and the seed."""
    return sorted(patients, key=lambda name: hashlib.sha256(f"{seed}/{name}".encode(errors="replace")).digest())


def _nifti(folder: Path, stem: str) -> Path | None:
    return next((path for suffix in (".nii.gz", ".nii") if (path := folder / f"{stem}{suffix}").is_file()), None)
