"""Writes a bundle's graphs, known answer and manifest, for `mr2ct export` and `mr2ct import` alike."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import SimpleITK as sitk
import tomli_w

from mr2ct.bundle.manifest import MANIFEST_FILE, BundleFile, Description, Graph, Manifest, Precision
from mr2ct.core.errors import ModelError
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.synthesis.model import Model
from mr2ct.synthesis.preprocess import Mr
from mr2ct.synthesis.session import Session, create_session, graph_input
from mr2ct.synthesis.synthesize import synthesize
from mr2ct.synthesis.tiling import TilingName
from mr2ct_models.precisions import has_convolutions, to_fp16, to_int8, to_int8_imported
from mr2ct_models.sample_tiles import known_question, sample_tiles
from mr2ct_models.scores import HuSamples, Scores, score

logger = logging.getLogger(__name__)

CARD_FILE = "README.md"
WEIGHTS_FILE = "weights.safetensors"
KNOWN_ANSWER_FILE = "known-answer.npz"

MAX_MAE_RISE_HU = 1.0
# Without validation pairs, a precision must stay this close to fp32 on the calibration images.
MAX_DEVIATION_HU = 12.0
_CALIBRATION_TILES = 48
# How many of an imported graph's last convolutions stay in float, in each try at int8. Rounding costs most there.
_FLOAT_LAYERS = (1, 2, 3)
# fp32 leaves room for TF32 on a GPU; fp16 for rounded activations, which the CPU does not imitate.
_LEAST_TOLERANCE_HU: dict[Precision, float] = {"fp32": 1.0, "fp16": 3.0, "int8": 3.0}


@dataclass(frozen=True)
class Pair:
    """A registered MR and CT, and where to compare them."""

    mr: Mr
    ct: sitk.Image
    mask: sitk.Image
    patient: str = ""


def write_graphs(
    folder: Path,
    sources: Sequence[onnx.ModelProto],
    description: Description,
    calibration: Sequence[Mr] = (),
    validation: Sequence[Pair] = (),
) -> Scores | None:
    """Makes a folder a bundle of one fp32 graph, or of an ensemble, and returns its scores on the validation pairs.

    With `calibration`, which holds training MRs as acquired, fp16 and int8 are added where they cost little accuracy.
    """
    network, question = description.network, known_question(description)
    contents = [source.SerializeToString() for source in sources]
    reference = create_session(contents, network)
    answer = reference.run(question)
    np.savez_compressed(folder / KNOWN_ANSWER_FILE, mr=question, hu=answer)
    tiles = [tile for mr in calibration for tile in sample_tiles(mr, description)]
    tiles = tiles[:: max(1, -(-len(tiles) // _CALIBRATION_TILES))]
    graphs: dict[Precision, Graph] = {}

    def measure(precision: Precision, contents: Sequence[bytes], session: Session) -> Scores | None:
        deviation_hu = float(np.abs(session.run(question) - answer).mean())
        graphs[precision] = _write_members(folder, precision, contents, deviation_hu)
        write_manifest(folder, description, graphs)
        if not validation:
            return None
        scores = score(compare(Model(folder, "cpu", precision), validation))
        graphs[precision] = graphs[precision].model_copy(update={"mae_hu": round(scores.mae_hu, 2)})
        return scores

    def is_accurate(precision: Precision, contents: Sequence[bytes]) -> bool:
        session = create_session(contents, network, "cpu", precision)
        if (reduced := measure(precision, contents, session)) and scores:
            return reduced.mae_hu - scores.mae_hu <= MAX_MAE_RISE_HU
        deviations_hu = [np.abs(session.run(tile) - reference.run(tile)).mean() for tile in tiles[::4]]
        return bool(np.mean(deviations_hu) <= MAX_DEVIATION_HU)

    scores = measure("fp32", contents, reference)
    reduced: tuple[Precision, ...] = ("fp16", "int8") if tiles and all(map(has_convolutions, sources)) else ()
    for precision in reduced:
        try:
            kept = any(is_accurate(precision, each) for each in _conversions(precision, sources, description, tiles))
        except ModelError as error:
            logger.warning("The graph does not run in %s: %s", precision, error)
            kept = False
        if not kept and precision in graphs:
            for member in graphs.pop(precision).members:
                (folder / member.file).unlink()
    write_manifest(folder, description, graphs)
    return scores


def write_manifest(folder: Path, description: Description, graphs: dict[Precision, Graph]) -> None:
    """Writes `model.toml` for graphs and a known answer that are in the folder already."""
    stated = {name: getattr(description, name) for name in Description.model_fields}
    manifest = Manifest(**stated, format=1, graphs=graphs, known_answer=file_entry(folder / KNOWN_ANSWER_FILE))
    (folder / MANIFEST_FILE).write_text(tomli_w.dumps(manifest.model_dump(mode="json", exclude_none=True)), "utf-8")


def file_entry(path: Path) -> BundleFile:
    """A file's name and hash, as the manifest lists it."""
    return BundleFile(file=path.name, sha256=hashlib.sha256(path.read_bytes()).hexdigest())


def compare(model: Model, pairs: Sequence[Pair], tiling: TilingName = "fast") -> Iterator[HuSamples]:
    """The real and the synthetic HU in each pair's mask, with the model run as it is served."""
    for pair in pairs:
        synthetic = Grid.of(pair.ct).resample(synthesize(pair.mr, model, tiling).ct, AIR_HU)
        inside = np.nonzero(sitk.GetArrayViewFromImage(pair.mask))
        yield HuSamples(pair.patient, *(sitk.GetArrayViewFromImage(image)[inside] for image in (pair.ct, synthetic)))


def mean_mae_hu(model: Model, pairs: Sequence[Pair], tiling: TilingName = "fast") -> float:
    """The mean over pairs of the mean absolute error in each mask."""
    return float(np.mean([np.abs(each.synthetic - each.real).mean() for each in compare(model, pairs, tiling)]))


def _conversions(
    precision: Precision, sources: Sequence[onnx.ModelProto], description: Description, tiles: Sequence[np.ndarray]
) -> Iterator[list[bytes]]:
    """The members in a lower precision, in each way that is worth a try, the fastest first."""
    inputs = [graph_input(tile, description.network.dimensions) for tile in tiles]
    try:
        if precision == "fp16":
            yield [to_fp16(source).SerializeToString() for source in sources]
        elif not description.network.tile:
            yield [to_int8(source, inputs).SerializeToString() for source in sources]
        else:
            for converted in zip(*(to_int8_imported(source, inputs, _FLOAT_LAYERS) for source in sources), strict=True):
                yield [member.SerializeToString() for member in converted]
    except Exception as error:  # on a graph from elsewhere, the converters fail with errors of many classes
        raise ModelError(f"It cannot be converted: {str(error)[:300]}") from error


def _write_members(folder: Path, precision: Precision, contents: Sequence[bytes], deviation_hu: float) -> Graph:
    members = []
    for number, content in enumerate(contents, 1):
        path = folder / (f"{precision}.onnx" if number == 1 else f"{precision}-{number}.onnx")
        path.write_bytes(content)
        members.append(file_entry(path))
    tolerance_hu = round(max(_LEAST_TOLERANCE_HU[precision], 1.5 * deviation_hu), 1)
    return Graph(**members[0].model_dump(), tolerance_hu=tolerance_hu, ensemble=tuple(members[1:]))
