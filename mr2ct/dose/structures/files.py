"""Structures from the user's files, and the choice of the target among them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import SimpleITK as sitk

from mr2ct.core.errors import InputError, UsageError
from mr2ct.dose.structures.structure import Role, Slabs, Structure, from_mask
from mr2ct.evaluation.pair import read_mask
from mr2ct.io.dicom.rt.structure_set import read_structure_set

_NIFTI = re.compile(r"\.nii(\.gz)?$", re.IGNORECASE)
_TARGET_TYPES = ("PTV", "CTV", "ITV", "GTV")
_NOT_ANATOMY = {"SUPPORT", "FIXATION", "BOLUS", "MARKER", "ISOCENTER", "REGISTRATION", "CONTRAST_AGENT"}
_HELPER_TYPES = {"CONTROL", "DOSE_REGION", "TREATED_VOLUME", "IRRAD_VOLUME"}


@dataclass(frozen=True)
class StructureSet:
    structures: tuple[Structure, ...]
    frame_of_reference_uid: str | None = None


def read_structures(path: Path) -> StructureSet:
    """An RTSTRUCT, a NIfTI mask, or a folder of NIfTI masks that are named after their structures."""
    masks = [file for file in (sorted(path.iterdir()) if path.is_dir() else [path]) if _NIFTI.search(file.name)]
    if masks:
        named = [(_NIFTI.sub("", file.name), file) for file in masks if not file.name.startswith(".")]
        return StructureSet(tuple(from_mask(name, _role(name, ""), read_mask(file)) for name, file in named))
    drawn = read_structure_set(path)
    regions = [region for region in drawn.regions if region.kind not in _NOT_ANATOMY]
    if not regions:
        raise InputError("The structure set has no closed contour of a target, an organ or the body.")
    slabs = Slabs.of([points for region in regions for points in region.contours])
    structures = [slabs.structure(region.name, _role(region.name, region.kind), region.contours) for region in regions]
    with_volume = [each for each in structures if sitk.GetArrayViewFromImage(each.mask).any()]
    return StructureSet(tuple(with_volume), drawn.frame_of_reference_uid)


def _role(name: str, kind: str) -> Role:
    if kind == "EXTERNAL" or name.upper() in ("BODY", "EXTERNAL"):
        return "body"
    if kind in _HELPER_TYPES:
        return "other"
    return "target" if kind in _TARGET_TYPES or name.upper().startswith((*_TARGET_TYPES, "TARGET")) else "organ"


def _plain(name: str) -> list[str]:
    return unicodedata.normalize("NFKC", name).casefold().split()


def target_first(structures: Sequence[Structure], name: str | None, prefer: str = "PTV") -> list[Structure]:
    """Puts the target that doses are prescribed to first. With no name, it must be clear which one that is."""
    if name is None:
        targets = [each for each in structures if each.role == "target"]
        found = [each for each in targets if each.name.upper().startswith(prefer)] or targets
    else:
        found = [each for each in structures if each.name == name]
        found = found or [each for each in structures if _plain(each.name) == _plain(name)]
    if len(found) != 1:
        names = ", ".join(repr(each.name) for each in found or structures)
        raise UsageError(f"Name one structure as the target (--target NAME), out of: {names}.")
    return [replace(found[0], role="target"), *(each for each in structures if each is not found[0])]
