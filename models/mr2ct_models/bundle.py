"""Builds a model bundle from an fp32 graph, for the shipped models and for `mr2ct export` alike."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import SimpleITK as sitk
import tomli_w

from mr2ct.bundle.manifest import MANIFEST_FILE, VIEWS, BundleFile, Description, Graph, Manifest, Precision
from mr2ct.core.atomic_files import published_folder
from mr2ct.core.errors import ModelError
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.phantom import head_phantom
from mr2ct.synthesis.model import Model
from mr2ct.synthesis.preprocess import preprocess
from mr2ct.synthesis.session import create_session
from mr2ct.synthesis.synthesize import synthesize
from mr2ct.synthesis.tiling import TilingName, round_up
from mr2ct_models.precisions import to_fp16, to_int8

CARD_FILE = "README.md"
WEIGHTS_FILE = "weights.safetensors"
KNOWN_ANSWER_FILE = "known-answer.npz"

MAX_MAE_RISE_HU = 1.0
# Without validation pairs, a form must stay this close to fp32 on the calibration images.
MAX_DEVIATION_HU = 12.0
_CALIBRATION_TILES = 48
# fp32 leaves room for TF32 on a GPU; fp16 for rounded activations, which the CPU does not imitate.
_LEAST_TOLERANCE_HU: dict[Precision, float] = {"fp32": 1.0, "fp16": 3.0, "int8": 3.0}


@dataclass(frozen=True)
class Pair:
    """A registered MR and CT, and where to compare them."""

    mr: sitk.Image
    ct: sitk.Image
    mask: sitk.Image


def build_bundle(
    graph: Path,
    description: Description,
    calibration: Sequence[sitk.Image],
    output: Path,
    card: str,
    weights: Path | None = None,
    validation: Sequence[Pair] = (),
) -> Path:
    """`calibration` holds training MRs as acquired. A form that costs too much accuracy is left out."""
    dimensions = description.network.dimensions
    tiles = [tile for mr in calibration for tile in sample_tiles(mr, description)]
    tiles = tiles[:: -(-len(tiles) // _CALIBRATION_TILES)]
    source = onnx.load(graph)
    forms: dict[Precision, bytes] = {
        "fp32": source.SerializeToString(),
        "fp16": to_fp16(source).SerializeToString(),
        "int8": to_int8(source, [tile[:, None] if dimensions == 3 else tile for tile in tiles]).SerializeToString(),
    }
    # Generated, so that no patient's image travels in a bundle.
    question = sample_tiles(head_phantom(2), description, rows=64, planes=4)[0]
    answers = {form: create_session(content, dimensions, "cpu", form).run(question) for form, content in forms.items()}

    with published_folder(output) as folder:
        np.savez_compressed(folder / KNOWN_ANSWER_FILE, mr=question, hu=answers["fp32"])
        (folder / CARD_FILE).write_text(card, "utf-8")
        if weights:
            shutil.copyfile(weights, folder / WEIGHTS_FILE)
        graphs = {}
        for form, content in forms.items():
            (folder / f"{form}.onnx").write_bytes(content)
            tolerance_hu = max(_LEAST_TOLERANCE_HU[form], 1.5 * float(np.abs(answers[form] - answers["fp32"]).mean()))
            graphs[form] = Graph(
                **file_entry(folder / f"{form}.onnx").model_dump(), tolerance_hu=round(tolerance_hu, 1)
            )
        write_manifest(folder, description, graphs)
        if validation:
            graphs = {
                form: entry.model_copy(update={"mae_hu": round(mean_mae_hu(Model(folder, "cpu", form), validation), 2)})
                for form, entry in graphs.items()
            }
            costs = {form: (entry.mae_hu or 0) - (graphs["fp32"].mae_hu or 0) for form, entry in graphs.items()}
        else:
            costs = _deviations_hu(forms, tiles[::4], dimensions)
        for form, cost_hu in costs.items():
            if cost_hu > (MAX_MAE_RISE_HU if validation else MAX_DEVIATION_HU):
                (folder / graphs.pop(form).file).unlink()
        write_manifest(folder, description, graphs)
    return output


def write_manifest(folder: Path, description: Description, graphs: dict[Precision, Graph]) -> None:
    stated = {name: getattr(description, name) for name in Description.model_fields}
    manifest = Manifest(**stated, format=1, graphs=graphs, known_answer=file_entry(folder / KNOWN_ANSWER_FILE))
    (folder / MANIFEST_FILE).write_text(tomli_w.dumps(manifest.model_dump(mode="json", exclude_none=True)), "utf-8")


def mean_mae_hu(model: Model, pairs: Sequence[Pair], tiling: TilingName = "fast") -> float:
    """The mean over pairs of the mean absolute error in each mask."""
    errors = []
    for pair in pairs:
        made = Grid.of(pair.ct).resample(synthesize(pair.mr, model, tiling).ct, AIR_HU)
        difference = sitk.GetArrayViewFromImage(made) - sitk.GetArrayViewFromImage(pair.ct)
        errors.append(np.abs(difference[sitk.GetArrayViewFromImage(pair.mask) > 0]).mean())
    return float(np.mean(errors))


def file_entry(path: Path) -> BundleFile:
    return BundleFile(file=path.name, sha256=hashlib.sha256(path.read_bytes()).hexdigest())


def _deviations_hu(
    forms: dict[Precision, bytes], tiles: Sequence[np.ndarray], dimensions: int
) -> dict[Precision, float]:
    sessions = {form: create_session(content, dimensions, "cpu", form) for form, content in forms.items()}
    expected = [sessions["fp32"].run(tile) for tile in tiles]
    return {
        form: float(np.mean([np.abs(session.run(tile) - hu).mean() for tile, hu in zip(tiles, expected, strict=True)]))
        for form, session in sessions.items()
    }


def sample_tiles(mr: sitk.Image, description: Description, rows: int = 224, planes: int = 8) -> list[np.ndarray]:
    """From the middle planes of each view, padded as the network needs: indexed (1, plane, row, column)."""
    network, tiles = description.network, []
    volume = sitk.GetArrayFromImage(preprocess(mr, description.preprocessing))
    for axis in [VIEWS.index(view) for view in network.views]:
        if 1 in volume.shape and volume.shape[axis] > 1:
            continue
        view = np.moveaxis(volume, axis, 0)
        shape = np.minimum(view.shape, (planes if network.dimensions == 3 else 1, rows, rows))
        # A small tile starts at the edge, so that it holds air, skin and bone as well as what lies deep.
        starts = (np.array(view.shape) - shape) // 2 * (1, 1, rows > 64)
        tile = view[tuple(slice(start, start + size) for start, size in zip(starts, shape, strict=True))]
        padding = [(0, round_up(size, step) - size) for size, step in zip(shape, network.size_multiple, strict=True)]
        tiles.append(np.pad(tile, padding)[None])
    if not tiles:
        raise ModelError("A calibration image is a single slice in a plane that the model has no view of.")
    return tiles
