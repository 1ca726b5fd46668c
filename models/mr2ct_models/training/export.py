"""`mr2ct export`: a finished run as a bundle that the service can load."""

import shutil
import tempfile
from pathlib import Path

import onnx
import torch
from pydantic import ValidationError

import mr2ct_models
from mr2ct.bundle.manifest import Description, read_manifest
from mr2ct.bundle.training_scans import read_training_scans, write_training_scans
from mr2ct.core.atomic_files import published_folder
from mr2ct.core.errors import InputError, UsageError, describe
from mr2ct_models.bundle import CARD_FILE, WEIGHTS_FILE
from mr2ct_models.card import model_card
from mr2ct_models.descriptions import require_profile
from mr2ct_models.measuring import calibration_scans, write_measured_bundle
from mr2ct_models.preparation.cases import patients_of
from mr2ct_models.preparation.reading import fingerprints_of
from mr2ct_models.preparation.stated_sequence import refuse_other_sequences
from mr2ct_models.sample_tiles import sample_tiles
from mr2ct_models.scores import Scores
from mr2ct_models.training.dataset import DataSplit
from mr2ct_models.training.graph import check_agreement, write_graph
from mr2ct_models.training.recipe import Recipe
from mr2ct_models.training.run import RunRecord, read_run, read_scores
from mr2ct_models.training.validation import validate_starting_model
from mr2ct_models.training.weights import build_generator, load_weights, weights_file

ACCURACY_SOURCE = "Pairs held out from its own training data"
_AGREEMENT_SCANS = 3
_RESTATE = "Repeat the `mr2ct train` command, which then trains no further, with --set"


def export(
    run: Path, output: Path, name: str | None = None, data: Path | None = None, even_if_worse: bool = False
) -> Scores | None:
    """Writes a bundle, and returns its scores as it is served. `data` is where the run's scans have moved to."""
    record, weights = read_run(run), run / WEIGHTS_FILE
    if not weights.is_file():
        raise UsageError(f"The run in {run} is not finished. Repeat its `mr2ct train` command to resume it.")
    if data:
        record = record.with_data_at(data)
    recipe, split = record.recipe, record.split
    description = _description(recipe, name or output.resolve().name)
    generator = load_weights(build_generator(recipe.generator, description.channel_count), weights)
    with published_folder(output) as folder, tempfile.TemporaryDirectory() as scratch:
        if split.fingerprint() != record.data_sha256:
            raise InputError("The scans that this run used have moved or changed. Say where they are with --data.")
        refuse_other_sequences(
            [*split.training, *split.validation], description.sequence, f"{_RESTATE} model.sequence=…"
        )
        in_training = _scores_in_training(run, record)
        if not even_if_worse:
            _refuse_unless_it_helped(recipe, in_training)

        graph = Path(scratch, "graph.onnx")
        write_graph(generator, description, graph)
        scans = calibration_scans(split.training, description, _AGREEMENT_SCANS)
        tiles = (tile for mr in scans for tile in sample_tiles(mr, description))
        disagreement_hu = check_agreement(generator, description.network, graph, tiles)

        graphs = [onnx.load(graph)]
        scores = write_measured_bundle(folder, graphs, description, split.training, split.validation, ACCURACY_SOURCE)
        shutil.copyfile(weights, folder / WEIGHTS_FILE)
        record_training_scans(folder, recipe, split)
        _write_card(folder, record, scores, in_training, disagreement_hu)
    return scores


def record_training_scans(folder: Path, recipe: Recipe, split: DataSplit) -> None:
    """Writes the fingerprints of the training scans into a bundle, with those of the bundle that it started from."""
    start = recipe.generator.start_from
    inherited = read_training_scans(weights_file(start).parent) if start else None
    write_training_scans(folder, [*fingerprints_of(split.training), *([] if inherited is None else [inherited])])


def _description(recipe: Recipe, name: str) -> Description:
    multiple = recipe.generator.size_multiple
    try:
        stated = require_profile(recipe.model.model_dump(), "model.qa.profile")
    except UsageError as error:  # a run of release 0.1.0 has none
        raise UsageError(f"{error} {_RESTATE} model.qa.profile=….") from None
    stated["network"]["size_multiple"] = (1, multiple, multiple)
    try:
        return Description.model_validate(stated | {"name": name})
    except ValidationError as error:
        raise UsageError(f"{name!r} cannot name a model: give another with --name. {describe(error)}") from None


def _scores_in_training(run: Path, record: RunRecord) -> Scores | None:
    """The run's scores with those of its starting model, which release 0.1.0 did not measure."""
    scores = read_scores(run)
    if scores is None and record.split.validation and record.recipe.generator.start_from:
        raise UsageError(f"The run in {run} has not been scored. Repeat its `mr2ct train` command.")
    if scores is None or scores.start:
        return scores
    start = validate_starting_model(record.recipe, record.split.validation, torch.device("cpu"))
    return scores.model_copy(update={"start": start})


def _refuse_unless_it_helped(recipe: Recipe, scores: Scores | None) -> None:
    if scores and scores.is_worse_than_start:
        table = "\n".join(scores.beside_start())
        raise InputError(
            f"Training made the model worse, so no bundle was written.\n{table}\n"
            f"Keep using {recipe.generator.start_from}, or train on more patients or at a lower learning rate. "
            "To export it all the same, give --even-if-worse."
        )


def _write_card(
    folder: Path, record: RunRecord, scores: Scores | None, in_training: Scores | None, disagreement_hu: float
) -> None:
    cases, start = record.split.training, record.recipe.generator.start_from
    card = model_card(
        "trained-card.md.j2",
        read_manifest(folder),
        scores,
        recipe=record.recipe,
        processes=record.processes,
        paired=len(patients_of(case for case in cases if case.paired)),
        only_mr=sum(not case.ct for case in cases),
        only_ct=sum(not case.mr for case in cases),
        parent=mr2ct_models.load(start).manifest if start and start in mr2ct_models.names() else None,
        in_training=in_training,
        disagreement_hu=disagreement_hu,
    )
    (folder / CARD_FILE).write_text(card, "utf-8")
