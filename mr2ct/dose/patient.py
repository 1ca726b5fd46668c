"""One patient's comparison, from the files to the folder of results: `evaluate`, `validate` and `compare-doses`."""

from pathlib import Path

from mr2ct.core.atomic_files import published_folder, require_free
from mr2ct.core.progress import Progress
from mr2ct.dose.clinic import compare_clinic_doses
from mr2ct.dose.inputs import Inputs
from mr2ct.dose.libraries import one_blas_thread, require_dose_extra
from mr2ct.dose.options import DoseOptions
from mr2ct.dose.report import validation_report
from mr2ct.dose.result import ComparedDoses, Validation
from mr2ct.dose.validation import validate
from mr2ct.evaluation.alignment import deformed
from mr2ct.evaluation.figures import measure
from mr2ct.evaluation.report import Evaluation, write_evaluation
from mr2ct.imaging.calibration import Curve
from mr2ct.io.dicom.rt.dose_writing import write_doses

VALIDATION_FILE = "validation.json"


def evaluate_patient(inputs: Inputs, curve: Curve, output: Path | None) -> Evaluation:
    """Compares the two images. With `output`, which must be new or empty, it writes a report there."""
    if output:
        require_free(output)
    cts = inputs.aligned
    figures = measure(cts, inputs.mask, curve, deformed(cts) if inputs.files.deformable else None)
    sources = inputs.traceability(None, curve.name)
    evaluation = Evaluation(**dict(figures) | {"notes": [*sources.caveats(), *figures.notes]}, traceability=sources)
    if output:
        with published_folder(output) as folder:
            write_evaluation(folder, evaluation, cts)
    return evaluation


def validate_patient(inputs: Inputs, options: DoseOptions, output: Path, progress: Progress) -> Validation:
    """Calculates one plan on both CTs, and writes `validation.json`, `report.html` and the doses to `output`."""
    require_dose_extra()
    require_free(output)
    with one_blas_thread():
        compared = validate(inputs, options, progress)
    with published_folder(output) as folder:
        write_doses(
            folder, compared.doses, inputs.real.header if inputs.real else None, protons=options.radiation == "proton"
        )
        _write(folder, compared)
    progress(100, "done")
    return compared.validation


def compare_patient_doses(inputs: Inputs, options: DoseOptions, output: Path) -> Validation:
    """Compares the planning system's two doses, and writes `validation.json` and `report.html` to `output`."""
    require_dose_extra()
    require_free(output)
    with one_blas_thread():
        compared = compare_clinic_doses(inputs, options)
    with published_folder(output) as folder:
        _write(folder, compared)
    return compared.validation


def _write(folder: Path, compared: ComparedDoses) -> None:
    (folder / VALIDATION_FILE).write_text(compared.validation.model_dump_json(indent=1) + "\n", "utf-8")
    (folder / "report.html").write_text(validation_report(compared), "utf-8")
