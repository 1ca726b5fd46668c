"""Finds each patient's scans in the folder that a clinic gives to `mr2ct prepare`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import SimpleITK as sitk

from mr2ct.bundle.channels import Channel
from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.imaging.grid import check_voxel_count
from mr2ct.io.channels import read_channels, selects
from mr2ct.io.series import Series, inspect, read_series
from mr2ct_models.preparation.cases import visible

_SUFFIX = re.compile(r"\.(nii\.gz|nii|zip|mha)$", re.IGNORECASE)
_SYNTHRAD_GROUPS = ("task1", "brain", "pelvis", "ab", "hn", "th")
_NAMED = re.compile(r"(?:(?P<patient>.+)[-_ .])?(?P<role>mri?|ct|mask)", re.IGNORECASE)


@dataclass(frozen=True)
class PatientSources:
    """Where one patient's scans are. `named` maps mr, ct and mask to what is so named.

    Without any, `export` holds DICOM of both modalities. `folder` is the patient's own, if they have one.
    """

    name: str
    named: dict[str, list[Path]] = field(default_factory=dict)
    export: Path | None = None
    folder: Path | None = None

    def read_channels(self, channels: Sequence[Channel], description: str | None) -> tuple[Series, list[sitk.Image]]:
        """The sum of the patient's MR channels, and each one. `description` picks among several acquisitions."""
        exports = [path for path in self.named.get("mr", []) if path.is_dir() or path.suffix.lower() == ".zip"]
        path = exports[0] if len(exports) == 1 else self.folder
        if path is None:
            raise InputError("Its channels must lie in one folder or ZIP, as DICOM or as NIfTI named after them.")
        described = [part for part in inspect(path) if description and description.lower() in part.description.lower()]
        chosen = [part.id for part in described if any(selects(channel, part) for channel in channels)]
        return read_channels(path, channels, ",".join(chosen))

    def read(self, role: str, description: str | None = None) -> Series | None:
        """The patient's mr, ct or mask, if any. `description` picks among several series by a part of theirs."""
        modality = "CT" if role == "ct" else "MR"
        paths = self.named.get(role, [])
        if len(paths) > 1:
            raise InputError(f"There are {len(paths)} files or folders named as the {role}. Keep one.")
        if paths and paths[0].suffix.lower() == ".mha":
            return Series(_read_metaimage(paths[0]))
        path = paths[0] if paths else None if role == "mask" else self.export
        if path is None:
            return None
        parts = inspect(path)
        series = [part for part in parts if part.modality == modality]
        if not paths and not series:
            if any(not part.frames for part in parts):
                raise InputError("Its NIfTI files do not say which is which. Name them mr.nii.gz and ct.nii.gz.")
            return None
        if len(series) < 2:
            return read_series(path, modality=modality, option=None)
        chosen = [part for part in series if (description or "").lower() in part.description.lower()]
        chosen = [part for part in chosen if not part.problem] or chosen
        if len(chosen) != 1:
            raise InputError(
                f"It has several {modality} series. Give --{role}-series a text from the description of just one: "
                + "; ".join(map(str, series[:20]))
            )
        return read_series(path, chosen[0].id, modality)


def find_patients(source: Path) -> list[PatientSources]:
    """The patients in a folder of any layout that the manual lists, in the order of their names."""
    if not source.is_dir():
        raise InputError(f"{source} is not a folder. Give a folder that holds a folder for each patient.")
    named = _named_entries(source)
    if own := named.get(""):
        return _by_modality(own) or [PatientSources(source.resolve().name, own, folder=source)]
    patients = [PatientSources(name, roles) for name, roles in named.items()]
    for entry in _entries(source):
        if not _NAMED.fullmatch(_stem(entry)):
            patients += _group_in(entry) or [_patient_in(entry)]
    names = [patient.name.casefold() for patient in patients]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(f"These patients are in {source} twice: {', '.join(repeated)}. Keep one of each.")
    if not patients:
        raise InputError(f"{source} holds no patients. Give each one a folder, with their MR and their CT in it.")
    return sorted(patients, key=lambda patient: patient.name)


def _group_in(entry: Path) -> list[PatientSources]:
    """The patients of a folder such as SynthRAD's `brain`, known by subfolders that hold named scans."""
    folders = [each for each in _entries(entry) if each.is_dir()] if entry.is_dir() else []
    folders = [each for each in folders if not each.name.casefold().startswith("overview")]
    members = []
    for each in folders:
        members += (each.name.casefold() in _SYNTHRAD_GROUPS and _group_in(each)) or [_patient_in(each)]
    volumes = sum(member.export is None and member.name.casefold() not in ("mr", "mri", "ct") for member in members)
    # Under any other name, two such subfolders may be one patient's visits.
    return members if volumes > (0 if entry.name.casefold() in _SYNTHRAD_GROUPS else 2) else []


def _patient_in(entry: Path) -> PatientSources:
    named = _named_entries(entry) if entry.is_dir() else {}
    roles: dict[str, list[Path]] = {}
    for each in [named[""]] if "" in named else named.values():
        for role, paths in each.items():
            roles.setdefault(role, []).extend(paths)
    # A scan with another name may lie beside a named one, and DICOM says its own modality.
    both_or_not_dicom = {"mr", "ct"} <= set(roles) or any(path.is_file() for each in roles.values() for path in each)
    return PatientSources(_stem(entry), roles, None if both_or_not_dicom else entry, entry)


def _by_modality(own: dict[str, list[Path]]) -> list[PatientSources]:
    """The layout mr/PATIENT and ct/PATIENT, known by names that both folders hold."""
    found: dict[str, dict[str, list[Path]]] = {}
    for role, paths in own.items():
        for entry in (entry for path in paths if path.is_dir() for entry in _entries(path)):
            found.setdefault(_stem(entry), {}).setdefault(role, []).append(entry)
    shared = sum({"mr", "ct"} <= set(roles) for roles in found.values())
    return [PatientSources(name, roles) for name, roles in sorted(found.items())] if shared > 1 else []


def _named_entries(folder: Path) -> dict[str, dict[str, list[Path]]]:
    """By what comes before the role in a name such as `P01-ct.zip`, which may be nothing, and then by role."""
    found: dict[str, dict[str, list[Path]]] = {}
    for entry in _entries(folder):
        if match := _NAMED.fullmatch(_stem(entry)):
            role = match["role"].lower().removesuffix("i")
            found.setdefault(match["patient"] or "", {}).setdefault(role, []).append(entry)
    return found


def _entries(folder: Path) -> list[Path]:
    return visible(path for path in folder.iterdir() if path.is_dir() or _SUFFIX.search(path.name))


def _stem(path: Path) -> str:
    return _SUFFIX.sub("", path.name)


def _read_metaimage(path: Path) -> sitk.Image:
    """SynthRAD2025's format."""
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.SetOutputPixelType(sitk.sitkFloat32)
    try:
        reader.ReadImageInformation()
        check_voxel_count(reader.GetSize(), Settings())
        if (reader.GetDimension(), reader.GetNumberOfComponents()) == (3, 1):
            return reader.Execute()
    except RuntimeError:
        raise InputError("A MetaImage file is truncated or damaged. Export it again.") from None
    raise InputError("A MetaImage file is not a single grey-scale volume.")
