"""What a bundle learns from prepared scans: lower precisions, its accuracy, its QA limits and its training scans."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import onnx
import SimpleITK as sitk
from tqdm import tqdm

from mr2ct.bundle.limits import QaLimits
from mr2ct.bundle.manifest import VIEWS, Accuracy, Description, read_manifest
from mr2ct.core.errors import InputError
from mr2ct.imaging.grid import Grid
from mr2ct.qa.derive import TrainingImages, derive_limits
from mr2ct.synthesis.preprocess import model_grid
from mr2ct_models.bundle import Pair, write_graphs, write_manifest
from mr2ct_models.preparation.cases import Case
from mr2ct_models.preparation.reading import read_mr, read_scan, reference_on
from mr2ct_models.preparation.scan_tags import ScanTags, tags_of
from mr2ct_models.scores import Scores

CALIBRATION_SCANS = 16


def write_measured_bundle(
    folder: Path,
    graphs: Sequence[onnx.ModelProto],
    description: Description,
    training: Sequence[Case],
    validation: Sequence[Case],
    accuracy_source: str,
) -> Scores | None:
    """Writes graphs and manifest into a folder, and returns the fp32 graph's scores on the validation pairs."""
    limits = limits_for(description, training)
    calibration = calibration_scans(training, description, CALIBRATION_SCANS)
    pairs = [_read_pair(case, description) for case in validation if _is_in_view(case, description)]
    scores = write_graphs(folder, graphs, description, calibration, pairs)
    accuracy = scores and Accuracy(
        data=accuracy_source, patients=len(scores.patients), mae_hu=round(scores.mae_hu, 1), tissues=scores.tissues
    )
    measured = description.model_copy(update={"accuracy": accuracy, "qa": limits})
    write_manifest(folder, measured, read_manifest(folder).graphs)
    return scores


def calibration_scans(training: Sequence[Case], description: Description, count: int) -> list[list[sitk.Image]]:
    """Up to `count` training MRs as acquired, from all over the cohort."""
    with_mr = [case for case in training if case.mr]
    step = max(1, len(with_mr) // count)
    spread_out = (case for first in range(step) for case in with_mr[first::step] if _is_in_view(case, description))
    scans = [read_mr(case, description) for case in islice(spread_out, count)]
    if not scans:
        raise InputError("At least one real MR is needed under train/, to calibrate on and to set the QA limits by.")
    return scans


def limits_for(model: Description, training: Sequence[Case]) -> QaLimits:
    """The QA limits that the training scans give. Whatever the description states under `qa` wins over them."""
    images = map(_training_images, tqdm(training, "Deriving QA limits", unit="scan", disable=not training))
    assert model.qa.profile
    derived = derive_limits(model.qa.profile, model.sequence, images, "its training scans")
    stated = {name: value for name, value in model.qa if value}
    return derived.model_copy(update=stated | {"measures": derived.measures | model.qa.measures})


def _training_images(case: Case) -> TrainingImages:
    mr = read_scan(case.mr, "MR") if case.mr else None
    ct = read_scan(case.ct, "CT") if case.ct else None
    tags = tags_of(case.mr) if case.mr else ScanTags()
    return TrainingImages(case.patient, mr, ct, tags.acquisition, tags.ages_years)


def _is_in_view(case: Case, description: Description) -> bool:
    """Whether the MR is a volume, or a plane that the model has a view of."""
    assert case.mr
    shape = model_grid(Grid.of(read_scan(case.mr, "MR")), description.preprocessing.spacing_mm).shape
    return 1 not in shape or VIEWS[shape.index(1)] in description.network.views


def _read_pair(case: Case, description: Description) -> Pair:
    assert case.mr
    mr = read_scan(case.mr, "MR")
    grid = model_grid(Grid.of(mr), description.preprocessing.spacing_mm)
    hu, mask = reference_on(grid, case, mr)
    return Pair(read_mr(case, description), grid.image(hu), grid.image(mask), case.patient)
