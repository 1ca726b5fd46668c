"""One patient's files, read as they are needed, with a record of each for the report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated

import SimpleITK as sitk
from pydantic import Field
from pydicom import Dataset

from mr2ct.core.errors import InputError, UsageError
from mr2ct.core.strict_model import StrictModel
from mr2ct.dose.structures.files import StructureSet, read_structures, target_first
from mr2ct.dose.structures.roi import Roi
from mr2ct.evaluation.alignment import AlignedCts, align
from mr2ct.evaluation.input_ct import InputCt
from mr2ct.evaluation.traceability import (
    MR,
    REAL_CT,
    REAL_DOSE,
    SYNTHETIC_CT,
    InputRecord,
    SyntheticOrigin,
    Traceability,
)
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.read.parts import lenient_values
from mr2ct.io.dicom.rt.dose import Dose, read_dose
from mr2ct.io.dicom.rt.files import frame_of
from mr2ct.io.dicom.rt.plan import ImportedPlan, read_plan
from mr2ct.io.dicom.rt.registration import read_registration
from mr2ct.io.dicom.rt.structure_set import referenced_series
from mr2ct.io.series import Series, read_series
from mr2ct.qa.provenance import BeamType
from mr2ct.qa.record import QaRecord, failures
from mr2ct.result.reading import conversion_record, read_ct

Frames = tuple[str | None, str | None]
"""The real and the synthetic side's frames of reference."""


class PatientFiles(StrictModel):
    """The files of one patient, and the choices within them. `register_scans` is None to go by the frames."""

    real: Path | None = None
    real_series: str | None = None
    synthetic: Path | None = None
    synthetic_series: str | None = None
    mr: Path | None = None
    series: str | None = None
    mask: Path | None = None
    structures: Path | None = None
    target: str | None = None
    plan: Path | None = None
    real_dose: Path | None = None
    synthetic_dose: Path | None = None
    registration: Path | None = None
    prescription_gy: Annotated[float, Field(gt=0, le=1000)] | None = None
    register_scans: bool | None = None
    deformable: bool = False
    fill: bool = False


class Inputs:
    """Reads each of a patient's files once, when it is first asked for. What was not given is None."""

    def __init__(self, files: PatientFiles) -> None:
        if files.registration and files.register_scans is not None:
            raise UsageError("The given registration is the one that is used. Leave out --register and --no-register.")
        if files.target and not files.structures:
            raise UsageError("A target's name needs the structures that hold it.")
        self.files = files
        self._records: list[InputRecord] = []

    @cached_property
    def real(self) -> InputCt | None:
        """The real CT."""
        return self._read_ct(REAL_CT, self.files.real, self.files.real_series, "real")

    @cached_property
    def synthetic(self) -> InputCt | None:
        """The synthetic CT, with the box of the MR that it was made from if that is known."""
        ct = self._read_ct(SYNTHETIC_CT, self.files.synthetic, self.files.synthetic_series, "synthetic")
        if ct and self.mr and ct.field is None and ct.frame_of_reference_uid == self.mr.frame_of_reference_uid:
            return replace(ct, field=Grid.of(self.mr.image)) if ct.header else ct
        return ct

    @cached_property
    def mr(self) -> Series | None:
        """The MR that the synthetic CT was made from."""
        if not self.files.mr:
            return None
        mr = read_series(self.files.mr, self.files.series, option="the column `series`")
        self._record(MR, self.files.mr, [mr.header] if mr.header else [], mr.image)
        return mr

    @cached_property
    def qa(self) -> QaRecord | None:
        """The synthetic CT's own `qa.json`, if it lies in the output folder of `convert`."""
        qa = conversion_record(self.files.synthetic) if self.files.synthetic else None
        if qa and qa.provenance.ct_series_uid != _series_uid(self.synthetic):
            raise InputError("The qa.json beside the synthetic CT is not that CT's. Move one of them.")
        return qa

    @cached_property
    def origin(self) -> SyntheticOrigin | None:
        """The synthetic CT's model and verdict, by its `qa.json` or else its header."""
        if not self.qa:
            return SyntheticOrigin.in_header(self.synthetic.header) if self.synthetic else None
        return SyntheticOrigin(
            **self.qa.provenance.model_dump(include={"model_name", "model_sha256", "precision", "tiling"}),
            verdict=self.qa.verdict,
            failed_checks=list(failures(self.qa.checks)),
            doubted_checks=[check.name for check in self.qa.checks if check.level == "review"],
        )

    @property
    def ct_frames(self) -> Frames:
        """The two CTs' frames of reference."""
        real, synthetic = (ct.frame_of_reference_uid if ct else None for ct in (self.real, self.synthetic))
        return real, synthetic

    @cached_property
    def doses(self) -> tuple[Dose, Dose]:
        """The planning system's doses on the real and the synthetic CT."""
        if not (self.files.real_dose and self.files.synthetic_dose):
            raise UsageError("Give both the real and the synthetic CT's dose.")
        real = read_dose(self.files.real_dose, self.ct_frames[0])
        synthetic = read_dose(self.files.synthetic_dose, self.ct_frames[1])
        self._record(REAL_DOSE, self.files.real_dose, real.datasets, real.image)
        self._record("Dose on the synthetic CT", self.files.synthetic_dose, synthetic.datasets)
        return real, synthetic

    @property
    def frames(self) -> Frames:
        """The frames that the comparison joins: the doses', if there are any, and else the CTs'."""
        if not self.files.real_dose:
            return self.ct_frames
        return self.doses[0].frame_of_reference_uid, self.doses[1].frame_of_reference_uid

    @cached_property
    def registration(self) -> sitk.Transform | None:
        """The planning system's rigid registration, from the real side to the synthetic."""
        if not self.files.registration:
            return None
        transform, dataset = read_registration(self.files.registration, *self.frames)
        self._record("Registration", self.files.registration, [dataset])
        return transform

    @cached_property
    def aligned(self) -> AlignedCts:
        """The two CTs on one grid."""
        if not (self.real and self.synthetic):
            raise UsageError("Give both the real and the synthetic CT.")
        register, fill = self.files.register_scans, self.files.fill
        return align(self.real, self.synthetic, register=register, to_synthetic=self.registration, fill=fill)

    @cached_property
    def mask(self) -> sitk.Image | None:
        """The region for the HU figures."""
        if not self.files.mask:
            return None
        self._record("Mask", self.files.mask, [])
        return read_series(self.files.mask, option=None).image != 0

    @cached_property
    def plan(self) -> ImportedPlan | None:
        """The clinic's plan."""
        if not self.files.plan:
            return None
        plan = read_plan(self.files.plan, self.frames[0])
        self._record("Plan", self.files.plan, [plan.dataset])
        return plan

    @cached_property
    def structure_set(self) -> StructureSet:
        """The structures as they were drawn; none if none were given."""
        if not self.files.structures:
            return StructureSet(())
        slice_mm = self.real.image.GetSpacing()[2] if self.real else None
        found = read_structures(self.files.structures, self.frames[0], slice_mm)
        self._record("Structures", self.files.structures, [found.dataset] if found.dataset else [])
        return found

    @property
    def structures_drawn_on_real(self) -> bool:
        """Whether the structures say that they were drawn on the real CT, and not on the synthetic one."""
        if not (dataset := self.structure_set.dataset):
            return False
        in_real_frame_alone = frame_of(dataset) == self.frames[0] != self.frames[1]
        return _series_uid(self.real) in referenced_series(dataset) or bool(in_real_frame_alone and all(self.frames))

    @property
    def structures_drawn_on_synthetic(self) -> bool:
        """Whether the structures lie in the synthetic CT's frame alone, or are those that `convert` wrote."""
        dataset = self.structure_set.dataset
        return bool(
            dataset and (dataset.get("Manufacturer") == "mr2ct" or self.in_synthetic_frame("structure set", dataset))
        )

    def structures(self, to_synthetic: sitk.Transform | None, beam: BeamType | None) -> list[Roi]:
        """The structures in the real CT's frame, the target first. A proton plan is prescribed to the CTV."""
        found = self.structure_set
        if not found.structures:
            return []
        structures = target_first(found, self.files.target, "CTV" if beam == "proton" else "PTV")
        if found.dataset and self.in_synthetic_frame("structure set", found.dataset) and to_synthetic:
            return [each.moved(to_synthetic.GetInverse()) for each in structures]
        return structures

    def in_synthetic_frame(self, what: str, dataset: Dataset) -> bool:
        """Whether an object lies in the synthetic side's frame alone. One that lies in neither side's is refused."""
        frame, (real, synthetic) = frame_of(dataset), self.frames
        if frame and real and frame not in (real, synthetic):
            raise InputError(f"The {what} lies in another frame of reference than either scan. Is it this patient's?")
        return frame is not None and frame == synthetic != real

    def traceability(self, engine: str | None, curve: str) -> Traceability:
        """The record of everything that has been read."""
        origin = self.origin
        scans_first = sorted(self._records, key=lambda each: (each.role != REAL_CT, each.role != SYNTHETIC_CT))
        return Traceability(inputs=scans_first, origin=origin, engine=engine, curve=curve)

    def _read_ct(self, role: str, path: Path | None, series: str | None, side: str) -> InputCt | None:
        if not path:
            return None
        ct = read_ct(path, series, f"--{side}-series (in a table of cases, the column `{side}_series`)")
        self._record(role, path, [ct.header] if ct.header else [], ct.image)
        return ct

    def _record(self, role: str, path: Path, headers: Sequence[Dataset], image: sitk.Image | None = None) -> None:
        with lenient_values():
            self._records.append(InputRecord.of(role, path, headers, image))


def _series_uid(ct: InputCt | None) -> str | None:
    return str(ct.header.get("SeriesInstanceUID")) if ct and ct.header else None
