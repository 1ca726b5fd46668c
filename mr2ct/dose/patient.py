"""One patient's comparison, from the files to the folder of results."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import SimpleITK as sitk
from pydantic import BaseModel, ConfigDict, Field

from mr2ct.core.atomic_files import published_folder, require_free
from mr2ct.core.errors import InputError, UsageError
from mr2ct.core.progress import Progress
from mr2ct.dose.analysis.tolerances import Tolerances
from mr2ct.dose.clinic import compare_clinic_doses
from mr2ct.dose.engines.plan import Radiation
from mr2ct.dose.libraries import require_dose_extra
from mr2ct.dose.options import Options
from mr2ct.dose.report import validation_report
from mr2ct.dose.result import Outcome, Validation
from mr2ct.dose.structures.files import read_structures, target_first
from mr2ct.dose.structures.structure import Structure, moved
from mr2ct.dose.structures.targets import inside_drawn_body
from mr2ct.dose.validation import validate
from mr2ct.evaluation.figures import measure
from mr2ct.evaluation.pair import DIFFERENT_IDS, Pair, Scan, align, read_mask
from mr2ct.io.dicom.rt.dose import read_dose, write_doses
from mr2ct.io.dicom.rt.plan import ImportedPlan, read_plan
from mr2ct.io.dicom.rt.registration import read_registration
from mr2ct.result.reading import read_ct

VALIDATION_FILE = "validation.json"

Frames = tuple[str | None, str | None]


class PatientFiles(BaseModel):
    """The files of one patient. `register_scans` is None to decide by the frames of reference."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    real: Path | None = None
    synthetic: Path | None = None
    mask: Path | None = None
    structures: Path | None = None
    target: str | None = None
    plan: Path | None = None
    real_dose: Path | None = None
    synthetic_dose: Path | None = None
    registration: Path | None = None
    prescription_gy: Annotated[float, Field(gt=0, le=1000)] | None = None
    register_scans: bool | None = None
    fill: bool = False

    def read_pair(self) -> tuple[Pair, Scan, Scan]:
        if not (self.real and self.synthetic):
            raise UsageError("Give both the real and the synthetic CT.")
        real, synthetic = read_ct(self.real), read_ct(self.synthetic)
        return align(real, synthetic, register=self.register_scans, fill=self.fill), real, synthetic

    def read_mask(self) -> sitk.Image | None:
        return read_mask(self.mask) if self.mask else None


def validate_patient(patient: PatientFiles, options: Options, output: Path, progress: Progress) -> Validation:
    """Writes `validation.json`, `report.html` and the doses to `output`, which must be new or empty."""
    require_dose_extra()
    require_free(output)
    imported = read_plan(patient.plan) if patient.plan else None
    _check_options(options, imported)
    progress(0, "reading")
    pair, real, synthetic = patient.read_pair()
    frames = real.frame_of_reference_uid, synthetic.frame_of_reference_uid
    if imported and _in_synthetic_frame("plan", imported.frame_of_reference_uid, frames, pair.to_synthetic):
        raise InputError("The plan was made on the synthetic CT. Give the plan that was made on the real CT.")
    structures = _structures(patient, frames, pair.to_synthetic, options.radiation)
    outcome = validate(pair, options, structures, imported, patient.prescription_gy, patient.read_mask(), progress)
    with published_folder(output) as folder:
        write_doses(folder, outcome.doses, real.header, imported, options.radiation == "proton")
        _write(folder, outcome)
    progress(100, "done")
    return outcome.validation


def compare_patient_doses(
    patient: PatientFiles, radiation: Radiation | None, tolerances: Tolerances, output: Path
) -> Validation:
    """Of the clinic's two RTDOSE files. With the two CTs as well, it adds the image figures."""
    require_dose_extra()
    require_free(output)
    if not (patient.real_dose and patient.synthetic_dose):
        raise UsageError("Give both the real and the synthetic CT's dose.")
    real, synthetic = read_dose(patient.real_dose), read_dose(patient.synthetic_dose)
    frames = real.frame_of_reference_uid, synthetic.frame_of_reference_uid
    pair = to_synthetic = None
    if patient.real or patient.synthetic:
        pair, *scans = patient.read_pair()
    if patient.registration:
        to_synthetic = read_registration(patient.registration, *frames)
    elif frames[0] != frames[1] and patient.register_scans is not False:
        if pair is None or frames != tuple(scan.frame_of_reference_uid for scan in scans):
            raise InputError(
                "The doses lie in different frames of reference. Give the planning system's registration "
                "(--registration), or the two DICOM CTs of those frames (--cts), or --no-register if they are aligned."
            )
        to_synthetic = pair.to_synthetic
    structures = _structures(patient, frames, to_synthetic, radiation)
    outcome = compare_clinic_doses(
        real, synthetic, structures, to_synthetic, patient.prescription_gy, radiation, tolerances
    )
    if pair:
        if pair.patient and pair.patient.id != real.patient.id:
            pair = replace(pair, notes=tuple(dict.fromkeys([*pair.notes, DIFFERENT_IDS])))
        with_image = outcome.validation.model_copy(
            update={"image": measure(inside_drawn_body(pair, structures), patient.read_mask())}
        )
        outcome = replace(outcome, validation=with_image, pair=pair)
    with published_folder(output) as folder:
        _write(folder, outcome)
    return outcome.validation


def _check_options(options: Options, imported: ImportedPlan | None) -> None:
    if imported and (options.radiation == "photon") != bool(imported.photon_fields):
        raise UsageError(f"The plan's beams are not {options.radiation}s. Name the other kind with --beam.")
    if imported and options.gantry_deg:
        raise UsageError("An imported plan brings its own gantry angles. Leave out --gantry.")
    if options.monte_carlo_protons and options.radiation != "proton":
        raise UsageError("Monte Carlo is for protons only.")


def _structures(
    patient: PatientFiles, frames: Frames, to_synthetic: sitk.Transform | None, radiation: Radiation | None
) -> list[Structure]:
    """In the real CT's frame, the target first. Protons are prescribed to the CTV, since the plan is robust."""
    if not patient.structures:
        if patient.target:
            raise UsageError("A target's name needs the structures that hold it.")
        return []
    found = read_structures(patient.structures)
    structures = target_first(found.structures, patient.target, "CTV" if radiation == "proton" else "PTV")
    if _in_synthetic_frame("structure set", found.frame_of_reference_uid, frames, to_synthetic) and to_synthetic:
        return [moved(each, to_synthetic.GetInverse()) for each in structures]
    return structures


def _in_synthetic_frame(what: str, frame: str | None, frames: Frames, to_synthetic: sitk.Transform | None) -> bool:
    """Whether it must be moved to match the real CT. It is refused if it belongs to neither scan."""
    if frame and frames[0] and frame not in frames:
        raise InputError(f"The {what} lies in another frame of reference than either scan. Is it this patient's?")
    return to_synthetic is not None and frame is not None and frame != frames[0] and frame == frames[1]


def _write(folder: Path, outcome: Outcome) -> None:
    (folder / VALIDATION_FILE).write_text(outcome.validation.model_dump_json(indent=1) + "\n", "utf-8")
    (folder / "report.html").write_text(validation_report(outcome), "utf-8")
