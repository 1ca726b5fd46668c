"""`mr2ct export`: a finished run as a bundle that the service can load."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydantic import ValidationError
from tqdm import tqdm

from mr2ct.bundle.limits import QaLimits
from mr2ct.bundle.manifest import VIEWS, Accuracy, Description, read_manifest
from mr2ct.bundle.training_scans import read_training_scans, write_training_scans
from mr2ct.core.atomic_files import published_folder
from mr2ct.core.errors import InputError, UsageError, describe
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.qa.derive import TrainingImages, derive_limits
from mr2ct.synthesis.model import Model
from mr2ct.synthesis.preprocess import model_grid
from mr2ct.synthesis.synthesize import synthesize
from mr2ct_models import bundle
from mr2ct_models.preparation.cases import Case
from mr2ct_models.preparation.reading import fingerprints_of, read_scan, reference_on
from mr2ct_models.training.card import write_card
from mr2ct_models.training.dataset import Split
from mr2ct_models.training.graph import check_agreement, write_graph
from mr2ct_models.training.recipe import Recipe
from mr2ct_models.training.run import Plan, read_plan
from mr2ct_models.training.validation import Comparison, Scores, score
from mr2ct_models.training.weights import build_generator, load_weights, weights_file

CALIBRATION_SCANS = 16


def export(run: Path, output: Path, name: str | None = None, data: Path | None = None) -> Scores | None:
    """`data` says where the run's scans are now, if they have moved."""
    plan, weights = read_plan(run), run / bundle.WEIGHTS_FILE
    if not weights.is_file():
        raise UsageError(f"The run in {run} is not finished. Repeat its `mr2ct train` command to resume it.")
    plan = plan.with_data_at(data) if data else plan
    description, settings = _description(plan, name or output.resolve().name), plan.recipe.generator
    generator = load_weights(build_generator(settings), weights)
    with published_folder(output) as folder, tempfile.TemporaryDirectory() as scratch:
        if plan.split.fingerprint() != plan.data_sha256:
            raise InputError("The scans that this run used have moved or changed. Say where they are with --data.")
        training = [case for case in plan.split.training if case.mr]
        spread_out = training[:: max(1, -(-len(training) // CALIBRATION_SCANS))]
        calibration = [mr for case in spread_out if case.mr and _in_view(mr := read_scan(case.mr, "MR"), description)]
        if not calibration:
            raise InputError("Export needs at least one real MR among the training scans, to calibrate on.")
        patients, pairs = _validation_pairs(plan.split.validation, description)

        graph, draft = Path(scratch, "graph.onnx"), Path(scratch, "bundle")
        write_graph(generator, settings, graph)
        bundle.build_bundle(graph, description, calibration, draft, "", weights, pairs)
        tiles = (tile for mr in calibration[:3] for tile in bundle.sample_tiles(mr, description))
        disagreement_hu = check_agreement(generator, settings, draft / "fp32.onnx", tiles)

        scores = score(_compare(Model(draft, "cpu", "fp32"), patients, pairs)) if pairs else None
        measured = {"accuracy": scores and _accuracy(scores), "qa": _limits(plan)}
        bundle.write_manifest(draft, description.model_copy(update=measured), read_manifest(draft).graphs)
        (draft / bundle.CARD_FILE).write_text(write_card(read_manifest(draft), plan, scores, disagreement_hu), "utf-8")
        record_training_scans(draft, plan.recipe, plan.split)
        for file in draft.iterdir():
            shutil.copyfile(file, folder / file.name)
    return scores


def record_training_scans(folder: Path, recipe: Recipe, split: Split) -> None:
    """Writes the fingerprints of the training scans into a bundle, with those of the bundle that it started from."""
    start = recipe.generator.start_from
    inherited = read_training_scans(weights_file(start).parent) if start else None
    write_training_scans(folder, [*fingerprints_of(split.training), *([] if inherited is None else [inherited])])


def _description(plan: Plan, name: str) -> Description:
    model, generator = plan.recipe.model, plan.recipe.generator
    network = model.network.model_copy(update={"size_multiple": (1, generator.size_multiple, generator.size_multiple)})
    try:
        return Description(**dict(model) | {"name": name, "network": network})
    except ValidationError as error:
        raise UsageError(f"{name!r} cannot name a model: give another with --name. {describe(error)}") from None


def _in_view(mr: sitk.Image, description: Description) -> bool:
    shape = model_grid(Grid.of(mr), description.preprocessing.spacing_mm).size[::-1]
    return 1 not in shape or VIEWS[shape.index(1)] in description.network.views


def _validation_pairs(cases: Sequence[Case], description: Description) -> tuple[list[str], list[bundle.Pair]]:
    patients, pairs = [], []
    for case in cases:
        if case.mr and _in_view(mr := read_scan(case.mr, "MR"), description):
            grid = model_grid(Grid.of(mr), description.preprocessing.spacing_mm)
            patients.append(case.patient)
            pairs.append(bundle.Pair(mr, *map(grid.image, reference_on(grid, case, mr))))
    return patients, pairs


def _compare(model: Model, patients: Sequence[str], pairs: Sequence[bundle.Pair]) -> Iterator[Comparison]:
    for patient, pair in zip(patients, tqdm(pairs, "Measuring accuracy", unit="scan"), strict=True):
        made = Grid.of(pair.ct).resample(synthesize(pair.mr, model).ct, AIR_HU)
        inside = np.nonzero(sitk.GetArrayViewFromImage(pair.mask))
        yield Comparison(patient, *(sitk.GetArrayViewFromImage(image)[inside] for image in (pair.ct, made)))


def _accuracy(scores: Scores) -> Accuracy:
    return Accuracy(
        data="Pairs held out from its own training data",
        patients=len(scores.patients),
        mae_hu=round(scores.mae_hu, 1),
        tissues=scores.tissues,
    )


def _limits(plan: Plan) -> QaLimits:
    """Whatever the recipe states under [model.qa] wins over what is derived."""
    model = plan.recipe.model
    images = (
        TrainingImages(case.patient, case.mr and read_scan(case.mr, "MR"), case.ct and read_scan(case.ct, "CT"))
        for case in tqdm(plan.split.training, "Deriving QA limits", unit="scan")
    )
    derived = derive_limits(model.site, model.sequence, images, "its training scans")
    stated = {name: value for name, value in model.qa if value}
    return derived.model_copy(update=stated | {"measures": derived.measures | model.qa.measures})
