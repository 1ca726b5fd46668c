"""Structures from the user's files, and the choice of the target among them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydicom import Dataset

from mr2ct.core.errors import InputError, LimitError, UsageError
from mr2ct.dose.structures.contours import ContourStack
from mr2ct.dose.structures.roi import Roi, Role
from mr2ct.io.dicom.rt.structure_set import StoredStructure, read_stored_structures
from mr2ct.io.series import read_series
from mr2ct.qa.site_record import same_name

VOXELS_PER_STRUCTURE = 700_000
# The body's outline also decides which voxels of the real CT are the patient's.
VOXELS_PER_BODY = 4_000_000

_NIFTI = re.compile(r"\.nii(\.gz)?$", re.IGNORECASE)
_TARGET_TYPES = ("PTV", "CTV", "ITV", "GTV")
_NOT_ANATOMY = {"SUPPORT", "FIXATION", "BOLUS", "MARKER", "ISOCENTER", "REGISTRATION", "CONTRAST_AGENT"}
# What `convert` marks. A planning system may export them under another type.
_OWN_MARKS = {"SIGNAL_VOID", "NOT_VALIDATED", "DOUBT"}
_HELPER_TYPES = {"CONTROL", "DOSE_REGION", "TREATED_VOLUME", "IRRAD_VOLUME"}


@dataclass(frozen=True)
class StructureSet:
    """The structures of one patient, and what a reader of their figures should know about how they were drawn."""

    structures: tuple[Roi, ...]
    notes: tuple[str, ...] = ()
    dataset: Dataset | None = None
    """None for NIfTI masks."""


def read_structures(path: Path, frame: str | None = None, ct_slice_mm: float | None = None) -> StructureSet:
    """Reads an RTSTRUCT, a SEG, a NIfTI mask, or a folder of NIfTI masks that are named after their structures.

    Of several DICOM objects, the one in `frame` is read. `ct_slice_mm` is the thickness of a structure on one slice.
    """
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    if masks := [file for file in files if _NIFTI.search(file.name) and not file.name.startswith(".")]:
        names = _distinct([(number, _NIFTI.sub("", file.name)) for number, file in enumerate(masks, 1)])
        found = zip(names, masks, strict=True)
        return StructureSet(
            tuple(Roi.from_mask(name, _role(name), read_series(file, option=None).image) for name, file in found)
        )
    regions, dataset = read_stored_structures(path, frame)
    regions = [region for region in regions if region.kind not in _NOT_ANATOMY]
    names = _distinct([(region.number, region.name) for region in regions])
    structures, notes = _as_masks(dict(zip(names, regions, strict=True)), ct_slice_mm)
    if not structures:
        raise InputError(" ".join(["The structure set has no target, organ or body with a volume.", *notes]))
    return StructureSet(tuple(structures), tuple(notes), dataset)


def target_first(found: StructureSet, name: str | None, prefer: str = "PTV") -> list[Roi]:
    """The structures, with the target that doses are prescribed to first. With no name, it must be clear which."""
    structures = found.structures
    if name is None:
        targets = [each for each in structures if each.role == "target"]
        fitting = [each for each in targets if each.name.upper().startswith(prefer)] or targets
    else:
        fitting = [each for each in structures if each.name == name]
        fitting = fitting or [each for each in structures if any(same_name(one, name) for one in _spellings(each))]
    if len(fitting) != 1:
        names = ", ".join(repr(each.name) for each in fitting or structures)
        raise UsageError(
            " ".join([f"Name one structure as the target (--target NAME), out of: {names}.", *found.notes])
        )
    return [replace(fitting[0], role="target"), *(each for each in structures if each is not fitting[0])]


def _spellings(structure: Roi) -> tuple[str, str]:
    return structure.name, structure.name.rsplit("#", 1)[0]


def _distinct(numbered: Sequence[tuple[int, str]]) -> list[str]:
    """A name that several structures share gets each one's number, as in Lesion#3."""
    counts = Counter(name for _, name in numbered)
    return [f"{name}#{number}" if counts[name] > 1 else name for number, name in numbered]


def _role(name: str, kind: str = "") -> Role:
    if kind == "EXTERNAL" or name.upper() in ("BODY", "EXTERNAL"):
        return "body"
    if kind in _HELPER_TYPES or name.upper() in _OWN_MARKS:
        return "other"
    return "target" if kind in _TARGET_TYPES or name.upper().startswith((*_TARGET_TYPES, "TARGET")) else "organ"


def _as_masks(regions: dict[str, StoredStructure], ct_slice_mm: float | None) -> tuple[list[Roi], list[str]]:
    """A structure that cannot be measured is left out with a note, unless it is a target."""
    stacks, notes = {}, []

    def leave_out(name: str, cause: object) -> None:
        if _role(regions[name].name, regions[name].kind) == "target":
            raise InputError(f"The target {name!r} cannot be measured: {cause}. Draw it again, or delete it.")
        notes.append(f"{name!r} is left out: {cause}.")

    for name, region in regions.items():
        try:
            stacks[name] = ContourStack.of(region.contours) if region.contours else None
        except LimitError:
            raise
        except InputError as error:
            leave_out(name, error)
    drawn_mm = [stack.slice_mm for stack in stacks.values() if stack and stack.slice_mm]
    usual_mm = ct_slice_mm or (float(np.median(drawn_mm)) if drawn_mm else None)
    structures = []
    for name, stack in stacks.items():
        region = regions[name]
        role = _role(region.name, region.kind)
        if stack is None:
            structures.append(Roi.from_mask(name, role, region.mask))
            continue
        if not (slice_mm := stack.slice_mm or usual_mm):
            leave_out(name, "it lies in one plane, and nothing gives that a thickness")
            continue
        count = VOXELS_PER_BODY if role == "body" else VOXELS_PER_STRUCTURE
        grid, voxels, joined = stack.rasterise(slice_mm, count, exclusive_or=region.exclusive_or)
        if not voxels.any():
            leave_out(name, "its contours enclose nothing")
            continue
        structures.append(Roi(name, role, grid, voxels))
        if not stack.slice_mm:
            notes.append(f"{name!r} is drawn on single slices, which are taken as {slice_mm:.3g} mm thick.")
        if joined:
            notes.append(f"Contours of {name!r} overlap within a plane. Their union is measured.")
    return structures, notes
