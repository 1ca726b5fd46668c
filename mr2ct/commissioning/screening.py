"""What a case can stand for: which conversion it tests, what bars it from commissioning, and whose it is."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

from scipy.cluster.hierarchy import DisjointSet

from mr2ct.core.errors import InputError
from mr2ct.dose.inputs import Inputs
from mr2ct.evaluation.traceability import MR, REAL_CT, REAL_DOSE, SYNTHETIC_CT, SyntheticOrigin, Traceability
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.read.acquisition import read_acquisition
from mr2ct.io.dicom.read.parts import lenient_values
from mr2ct.qa.provenance import Provenance
from mr2ct.synthesis.model import Model

FindModel = Callable[[str], Model | None]
"""From a model's name to the model, if this machine has it."""

CANNOT_TELL_TRAINING = "Nothing here can tell whether the model was trained on this patient. Check that it was not."


def conversion_of(inputs: Inputs) -> Provenance | None:
    """The provenance of the synthetic CT: from its `qa.json`, or else from its slices and its MR."""
    mr, origin = inputs.mr, inputs.origin
    if mr and origin and not _is_made_from_the_mr(inputs):
        raise InputError("The synthetic CT was made from another MR than this case's. Name the MR that was converted.")
    if inputs.qa:
        return inputs.qa.provenance
    if not (mr and origin and origin.precision and origin.tiling and origin.verdict):
        return None
    with lenient_values():
        acquisition = read_acquisition(mr.header)
    return Provenance(
        **origin.model_dump(include={"model_name", "model_sha256", "precision", "tiling"}),
        **dict.fromkeys(("software_version", "onnxruntime_version", "device"), "unknown"),
        created=datetime.now(UTC),
        timings_s={},
        source_grid=Grid.of(mr.image),
        scanner=acquisition.scanner,
        protocol=acquisition.protocol,
        parameters=acquisition.parameters,
    )


def training_caveats(inputs: Inputs, find_model: FindModel) -> list[str]:
    """Refuses a patient that the model was trained on, and gives a caveat if that cannot be told."""
    origin = inputs.origin
    model = find_model(origin.model_name) if origin else None
    scans = [(scan.image, modality) for scan, modality in ((inputs.mr, "MR"), (inputs.real, "CT")) if scan]
    if not (origin and model and model.sha256 == origin.model_sha256 and scans):
        return [CANNOT_TELL_TRAINING]
    answers = [model.was_trained_on(image, modality) for image, modality in scans]
    if any(answers):
        raise InputError("The model was trained on this patient, who therefore cannot test it. Take another patient.")
    return [CANNOT_TELL_TRAINING] if None in answers else []


def objections(inputs: Inputs, model: Model | None) -> Iterator[str]:
    """A sentence for each reason why a case's figures, however good, cannot commission `model`."""
    origin = inputs.origin
    if origin and origin.verdict == "fail":
        yield f"Its synthetic CT failed a check ({', '.join(origin.failed_checks)}), so it cannot commission."
    if origin and model and origin.model_sha256 != model.sha256:
        yield "Its synthetic CT was made by another model than the one that --model names. Convert it again."
    if inputs.real and SyntheticOrigin.in_header(inputs.real.header):
        yield "Its real CT says that it is a synthetic CT. Give the patient's planning CT."


def patient_numbers(cases: Sequence[Traceability]) -> list[int]:
    """For each case, the index of the first that is of the same patient: by an ID, or by an image under any ID."""
    same = DisjointSet(range(len(cases)))
    first_with: dict[str, int] = {}
    for index, case in enumerate(cases):
        voxels = {each.role: each.voxels_sha256 for each in case.inputs}
        scans = [voxels[role] for role in (REAL_CT, SYNTHETIC_CT, MR) if role in voxels] or [voxels[REAL_DOSE]]
        for key in filter(None, (*scans, *(each.patient_id.casefold() for each in case.inputs))):
            same.merge(index, first_with.setdefault(key, index))
    return [min(same.subset(index)) for index in range(len(cases))]


def _is_made_from_the_mr(inputs: Inputs) -> bool:
    """Whether the synthetic CT comes from this MR, by the surest reference that an export has left in it."""
    assert inputs.mr and inputs.synthetic
    source, header = inputs.mr.source, inputs.synthetic.header
    if inputs.qa:
        return inputs.qa.provenance.source_series_uid == (source and source.series_uid)
    if not (source and header):
        return False
    if referenced := {each.get("ReferencedSOPInstanceUID") for each in header.get("SourceImageSequence") or []}:
        return not referenced.isdisjoint(uid for _, uid in source.instances)
    return source.frame_of_reference_uid == inputs.synthetic.frame_of_reference_uid
