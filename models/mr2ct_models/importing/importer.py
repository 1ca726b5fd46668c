"""Makes the bundle of an imported graph, and says what speaks against its description."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from mr2ct.bundle.manifest import Description, Manifest, Network, read_manifest
from mr2ct.bundle.training_scans import write_training_scans
from mr2ct.core.atomic_files import published_folder, require_free
from mr2ct.core.errors import InputError
from mr2ct.imaging.outline import SKIN_HU
from mr2ct_models.bundle import CARD_FILE, KNOWN_ANSWER_FILE, write_graphs
from mr2ct_models.card import model_card
from mr2ct_models.importing.description import read_description
from mr2ct_models.importing.fitting import MisfitError, fitted_network
from mr2ct_models.importing.graph_file import read_graph
from mr2ct_models.measuring import limits_for, write_measured_bundle
from mr2ct_models.preparation.cases import find_split_cases
from mr2ct_models.preparation.reading import fingerprints_of
from mr2ct_models.preparation.stated_sequence import refuse_other_sequences
from mr2ct_models.scores import Scores

ACCURACY_SOURCE = "Pairs that were given as held out when it was imported"


@dataclass(frozen=True)
class Imported:
    """What `import_model` made, and its doubts about the description."""

    manifest: Manifest
    scores: Scores | None
    doubts: list[str]


def import_model(graph: Path, description_file: Path, output: Path, data: Path | None = None) -> Imported:
    """Writes a bundle. `data` holds prepared pairs: `train/` counts as trained on, and `val/` as held out."""
    stated = read_description(description_file)
    require_free(output)
    members = [graph, *(description_file.parent / name for name in stated.ensemble)]
    paths = list({path.resolve(): path for path in members}.values())  # the ensemble may list the first graph again
    graphs = [read_graph(path) for path in paths]
    description = stated.model_copy(update={"network": _common_network(paths, graphs, stated)})
    with published_folder(output) as folder:
        if data:
            scores = _write_measured(folder, graphs, description, data)
        else:
            scores = write_graphs(folder, graphs, description.model_copy(update={"qa": limits_for(description, [])}))
        manifest = read_manifest(folder)
        (folder / CARD_FILE).write_text(model_card("imported-card.md.j2", manifest, scores), "utf-8")
        return Imported(manifest, scores, _doubts(folder, scores))


def _common_network(paths: Sequence[Path], graphs: Sequence[onnx.ModelProto], description: Description) -> Network:
    networks = []
    for path, graph in zip(paths, graphs, strict=True):
        try:
            networks.append(fitted_network(graph.SerializeToString(), description))
        except MisfitError as error:
            raise InputError(f"The graph {path.name} does not fit. {error}") from None
        if networks[-1] != networks[0]:
            raise InputError(f"{path.name} needs other sizes than {paths[0].name}. An ensemble shares one tile.")
    return networks[0]


def _write_measured(
    folder: Path, graphs: Sequence[onnx.ModelProto], description: Description, data: Path
) -> Scores | None:
    training, validation = find_split_cases(data)
    if not training:
        raise InputError(f"{data} has no patients under train/. Give the folder that `mr2ct prepare` wrote.")
    refuse_other_sequences([*training, *validation], description.sequence, "Correct `sequence` in the description")
    paired = [case for case in validation if case.paired]
    scores = write_measured_bundle(folder, graphs, description, training, paired, ACCURACY_SOURCE)
    write_training_scans(folder, fingerprints_of(training))
    return scores


def _doubts(folder: Path, scores: Scores | None) -> list[str]:
    """Signs of a wrong description, which runs as well as a right one and gives a wrong CT."""
    advice = "Check network.output, network.axes and the normalisation against how the network was trained."
    with np.load(folder / KNOWN_ANSWER_FILE) as known:
        low_hu, high_hu = np.percentile(known["hu"], (0.1, 99.9))
    doubts = []
    if high_hu - low_hu < 20 or high_hu < SKIN_HU:
        doubts.append(f"For a generated head it gives {low_hu:.0f} to {high_hu:.0f} HU, which is no CT. {advice}")
    if scores and scores.water_mae_hu and scores.mae_hu > scores.water_mae_hu:
        doubts.append(f"A body of plain water would be nearer the real CTs ({scores.water_mae_hu:.1f} HU). {advice}")
    return doubts
