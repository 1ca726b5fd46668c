"""Draws the report of a comparison with a cone-beam CT."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from mr2ct.evaluation.cone_beam.comparison import Comparison, Overlay
from mr2ct.evaluation.cone_beam.paths import DENSE_BONE_HU, SOFT_TISSUE_HU, SPONGY_BONE_HU
from mr2ct.evaluation.cone_beam.record import ConeBeamRecord
from mr2ct.evaluation.input_ct import InputCt
from mr2ct.imaging.calibration import GENERIC_CURVE
from mr2ct.imaging.hounsfield import AIR_HU, BONE_FROM_HU
from mr2ct.imaging.outline import SKIN_HU
from mr2ct.io.dicom.read.patient import read_patient
from mr2ct.reporting.pages import render
from mr2ct.reporting.pictures import BLUE_WHITE_RED, Colour, coloured, data_uri, edge, tinted, windowed

COLOURS: dict[str, Colour] = {
    "skin": (80, 220, 120),
    "bone": (255, 200, 60),
    "missing": (60, 140, 255),
    "false": (255, 60, 60),
}
SKIN_SCALE_MM = 10
_WINDOW_HU = (-700, 800)
_ZOOM = 3
# The name of each view, and the patient's sides at its top, left and right, in the order of the array axes.
_VIEWS = (("Axial", "ARL"), ("Coronal", "SRL"), ("Sagittal", "SAP"))
_SKIN_VIEWS = (("front", 1, -1, "SRL"), ("back", 1, 1, "SLR"), ("right", 2, -1, "SPA"), ("left", 2, 1, "SAP"))


@dataclass(frozen=True)
class OrientedPicture:
    """One picture, with the patient's sides at its top, left and right."""

    caption: str
    sides: str
    uri: str


def draw_cone_beam_report(
    record: ConeBeamRecord, comparison: Comparison, inputs: list[tuple[str, str, InputCt]]
) -> str:
    """Returns the report as one HTML page. `inputs` are the title, file name and scan of each, synthetic first."""
    images = comparison.overlay
    context: dict[str, Any] = {
        "record": record,
        "inputs": [(title, name, read_patient(scan.header) if scan.header else None) for title, name, scan in inputs],
        "sections": _sections(images) if images else _cone_beam_alone(comparison),
        "skin_maps": _skin_maps(images) if images and len(images.skin.voxels) else [],
        "colours": {name: "#{:02x}{:02x}{:02x}".format(*colour) for name, colour in COLOURS.items()},
        "skin_scale_mm": SKIN_SCALE_MM,
        "curve": GENERIC_CURVE.name,
        "classes_hu": (SOFT_TISSUE_HU, SPONGY_BONE_HU, DENSE_BONE_HU),
    }
    return render("cone_beam.html", **context)


def _sections(images: Overlay) -> list[OrientedPicture]:
    """The cone-beam CT under the synthetic CT's outlines, then the synthetic CT, through the bone that differs most."""
    pair, bone = images.pair, images.bone
    voxel = _voxel_of_interest(bone.missing | bone.false, bone.cone_beam | bone.synthetic)
    overlays, synthetics = [], []
    for axis, (view, sides) in enumerate(_VIEWS):
        place = axis, voxel[axis]
        hu = _plane(pair.hu, *place)
        compared = _plane(pair.region, *place) > 0.5
        picture = _cone_beam_picture(pair.cone_beam.signal, compared, *place)
        for name, mask in (("missing", bone.missing), ("false", bone.false)):
            picture = tinted(picture, 0.7 * _plane(mask, *place), COLOURS[name])
        picture = tinted(picture, edge(hu >= BONE_FROM_HU), COLOURS["bone"])
        picture = tinted(picture, edge((hu > SKIN_HU) | (_plane(pair.body, *place) > 0.5)), COLOURS["skin"])
        overlays.append(OrientedPicture(f"{view}: cone-beam CT", sides, data_uri(picture, form="JPEG")))
        synthetics.append(
            OrientedPicture(f"{view}: synthetic CT", sides, data_uri(windowed(hu, *_WINDOW_HU), form="JPEG"))
        )
    return overlays + synthetics


def _cone_beam_alone(comparison: Comparison) -> list[OrientedPicture]:
    cone_beam = comparison.cone_beam
    voxel = cone_beam.grid.nearest_voxel(cone_beam.centre_mm.tolist())
    pictures = []
    for axis, (view, sides) in enumerate(_VIEWS):
        field = _plane(cone_beam.field, axis, voxel[axis]) > 0.5
        picture = _cone_beam_picture(cone_beam.signal, field, axis, voxel[axis])
        pictures.append(OrientedPicture(f"{view}: cone-beam CT", sides, data_uri(picture, form="JPEG")))
    return pictures


def _cone_beam_picture(signal: np.ndarray, compared: np.ndarray, axis: int, index: int) -> np.ndarray:
    grey = windowed((1 - _plane(signal, axis, index)) * AIR_HU, *_WINDOW_HU)
    return tinted(grey, 0.5 * ~compared, (25, 25, 60))


def _voxel_of_interest(differing: np.ndarray, bone: np.ndarray) -> tuple[int, ...]:
    """The middle of the largest piece of bone that differs or, if that is under about 2 ml, of all the bone."""
    labels, _ = ndimage.label(differing, np.ones((3, 3, 3)))
    sizes = np.bincount(labels[differing], minlength=1)
    if sizes.max() >= 250 and sizes.max() > 0.03 * np.count_nonzero(bone):
        bone = labels == sizes.argmax()
    voxels = np.argwhere(bone)
    middle = np.median(voxels, axis=0) if len(voxels) else np.divide(bone.shape, 2)
    return tuple(middle.astype(int).tolist())


def _plane(volume: np.ndarray, axis: int, index: int) -> np.ndarray:
    """One plane, enlarged so that outlines are thin, with the head at the top."""
    plane = np.take(volume, index, axis).astype(np.float32)
    return ndimage.zoom(plane[::-1] if axis else plane, _ZOOM, order=1)


def _skin_maps(images: Overlay) -> list[OrientedPicture]:
    """The skin distance as seen from four sides. Grey is skin that could not be compared."""
    skin, body = images.skin, images.pair.body
    colours = coloured(windowed(skin.distances_mm, -SKIN_SCALE_MM, SKIN_SCALE_MM), BLUE_WHITE_RED)
    pictures = []
    for side, axis, towards, sides in _SKIN_VIEWS:
        picture = np.repeat(np.atleast_3d(body.any(axis=axis)) * np.uint8(90), 3, axis=-1)
        nearest = np.where(body, np.indices(body.shape, sparse=True)[axis] * towards, -np.inf).max(axis=axis)
        rows, columns = np.delete(skin.voxels, axis, axis=1).T
        visible = skin.voxels[:, axis] * towards >= nearest[rows, columns] - 1
        picture[rows[visible], columns[visible]] = colours[visible]
        picture = picture[::-1, :: 1 if sides[1] in "RA" else -1]
        pictures.append(OrientedPicture(f"From the {side}", sides, data_uri(picture)))
    return pictures
