"""Compares a synthetic CT with a cone-beam CT: aligns them, measures and judges."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.evaluation.cone_beam.alignment import Alignment, align
from mr2ct.evaluation.cone_beam.bone import BONE_EXCESS_HU, BoneMasks, bone_masks
from mr2ct.evaluation.cone_beam.limits import SKIN_PATCH_MM, SMALLEST_BONE_ML, judge_figures, worst_level
from mr2ct.evaluation.cone_beam.pair import AlignedPair, overlay
from mr2ct.evaluation.cone_beam.paths import SOFT_TISSUE_HU, compare_paths
from mr2ct.evaluation.cone_beam.record import AgreementCheck, BodyPart, ConeBeamRecord, CouchShift, Figures
from mr2ct.evaluation.cone_beam.skin import SkinDistances, skin_distances
from mr2ct.evaluation.cone_beam.tissue import ConeBeam, read_cone_beam
from mr2ct.evaluation.input_ct import InputCt
from mr2ct.evaluation.metrics import dice
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_BELOW_HU
from mr2ct.imaging.outline import SKIN_HU
from mr2ct.io.dicom.read.patient import read_patient

_SMALLEST_TRUNK_CM2 = 380.0


@dataclass(frozen=True, eq=False)
class Overlay:
    """What the report draws: the two scans as aligned, their bone, and the distances between their skins."""

    pair: AlignedPair
    bone: BoneMasks
    skin: SkinDistances


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result, and the images behind it. There is no overlay if the scans could not be registered at all."""

    record: ConeBeamRecord
    cone_beam: ConeBeam
    overlay: Overlay | None = None


def compare(synthetic: InputCt, cbct: InputCt) -> Comparison:
    """Registers the cone-beam CT on bone, and compares the two inside its field."""
    inputs = _check_inputs(synthetic, cbct)
    cone_beam = read_cone_beam(cbct.image)
    bone_ml = np.count_nonzero(cone_beam.bone_field & (cone_beam.excess_hu >= BONE_EXCESS_HU)) * cone_beam.grid.voxel_ml
    if bone_ml < SMALLEST_BONE_ML:
        message = f"The field holds {bone_ml:.0f} ml of bone, too little to register on. Nothing was compared."
        checks = [inputs, AgreementCheck(name="field", level="review", message=message)]
        return Comparison(ConeBeamRecord(verdict=worst_level(checks), checks=checks), cone_beam)
    alignment = align(cone_beam, synthetic.image)
    position = str(cbct.header.get("PatientPosition") or "") if cbct.header else ""
    pair = overlay(cone_beam, synthetic.image, synthetic.field, alignment.transform, prone=position.endswith("P"))
    images = Overlay(pair, bone_masks(pair), skin_distances(pair))
    body_part = _body_part(pair)
    shift = _couch_shift(alignment.transform, synthetic, cbct)
    figures = _figures(images, alignment, shift, body_part)
    checks = [inputs, *judge_figures(figures, body_part)]
    record = ConeBeamRecord(
        verdict=worst_level(checks), checks=checks, body_part=body_part, couch_shift=shift, figures=figures
    )
    return Comparison(record, cone_beam, images)


def _check_inputs(synthetic: InputCt, cbct: InputCt) -> AgreementCheck:
    ids = [read_patient(scan.header).id if scan.header else "" for scan in (synthetic, cbct)]
    if all(ids) and ids[0] != ids[1]:
        return AgreementCheck(name="inputs", level="fail", message="The two scans have different patient IDs.")
    if np.array_equal(sitk.GetArrayViewFromImage(synthetic.image), sitk.GetArrayViewFromImage(cbct.image)):
        message = "Both inputs are the same image, so nothing independent was compared. Give the cone-beam CT."
        return AgreementCheck(name="inputs", level="review", message=message)
    message = "The patient IDs agree." if all(ids) else "A scan has no patient ID, so only the anatomy was compared."
    return AgreementCheck(name="inputs", level="pass", message=message)


def _body_part(pair: AlignedPair) -> BodyPart:
    """Tells a trunk by the size of the synthetic CT's axial sections, since the cone-beam field may cut them."""
    voxels = pair.body.sum(axis=(1, 2))[(pair.region & pair.body).any(axis=(1, 2))]
    area_cm2 = np.median(voxels) * pair.grid.spacing[0] * pair.grid.spacing[1] / 100 if len(voxels) else 0
    return "trunk" if area_cm2 >= _SMALLEST_TRUNK_CM2 else "head or limb"


def _couch_shift(transform: sitk.Euler3DTransform, synthetic: InputCt, cbct: InputCt) -> CouchShift:
    centre_mm = Grid.of(cbct.image).corners().mean(axis=0)
    frames = [synthetic.frame_of_reference_uid, cbct.frame_of_reference_uid]
    return CouchShift(
        translation_lps_mm=_rounded(transform.TransformPoint(centre_mm.tolist()) - centre_mm),
        rotation_deg=_rounded(np.degrees(transform.GetParameters()[:3])),
        centre_lps_mm=_rounded(centre_mm),
        same_frame_of_reference=frames[0] == frames[1] if all(frames) else None,
    )


def _figures(images: Overlay, alignment: Alignment, shift: CouchShift, body_part: BodyPart) -> Figures:
    pair, bone, skin = images.pair, images.bone, images.skin
    voxel_ml = pair.grid.voxel_ml
    in_field = pair.seen & pair.cone_beam.field
    compared = np.count_nonzero(in_field & pair.region)
    any_bone = bone.synthetic | bone.cone_beam
    contrasts_hu = (pair.hu[any_bone] - SOFT_TISSUE_HU).sum(), pair.cone_beam.excess_hu[any_bone].sum()
    skin_off_cm2 = np.zeros(pair.grid.shape, np.float32)
    skin_off_cm2[tuple(skin.voxels.T)] = skin.areas_cm2 * (np.abs(skin.distances_mm) > SKIN_PATCH_MM[body_part])
    paths = compare_paths(pair)
    path_differences_mm = paths.synthetic_mm - paths.cone_beam_mm
    # The outermost layer of each is left out, since any small misfit of a real surface makes one.
    false_body = ndimage.binary_erosion(pair.region & pair.body & (pair.hu > AIR_BELOW_HU) & ~pair.outline)
    false_air = ndimage.binary_erosion(pair.region & pair.body & pair.seen & (pair.hu < SKIN_HU))
    measured = {
        "compared_ml": compared * voxel_ml,
        "covered_percent": 100 * compared / (np.count_nonzero(in_field) or 1),
        "above_ml": np.count_nonzero(in_field & pair.above) * voxel_ml,
        "bone_ml": np.count_nonzero(bone.cone_beam) * voxel_ml,
        "skin_area_cm2": skin.areas_cm2.sum(),
        "bone_correlation": alignment.correlation,
        "lead_over_rival": alignment.lead_over_rival,
        "lead_over_mirror": alignment.lead_over_mirror,
        "largest_turn_deg": max(map(abs, shift.rotation_deg)),
        "bone_dice": dice(bone.synthetic, bone.cone_beam),
        "bone_contrast_ratio": contrasts_hu[0] / contrasts_hu[1] if contrasts_hu[1] > 0 else None,
        "missing_bone_ml": _largest_piece(bone.missing) * voxel_ml,
        "false_bone_ml": _largest_piece(bone.false) * voxel_ml,
        "skin_median_mm": _percentile(skin.distances_mm, 50),
        "skin_p95_mm": _percentile(np.abs(skin.distances_mm), 95),
        "skin_patch_cm2": _largest_piece(skin_off_cm2),
        "false_body_ml": _largest_piece(false_body) * voxel_ml,
        "path_median_mm": _percentile(path_differences_mm, 50),
        "path_median_percent": _percentile(100 * path_differences_mm / np.maximum(paths.cone_beam_mm, 1), 50),
        "path_p95_mm": _percentile(np.abs(path_differences_mm), 95),
        "false_air_ml": _largest_piece(false_air) * voxel_ml,
    }
    return Figures.model_validate({name: value and round(float(value), 2) + 0.0 for name, value in measured.items()})


def _largest_piece(weights: np.ndarray) -> float:
    """The greatest sum over one connected piece of the voxels that are not zero."""
    present = weights > 0
    labels, _ = ndimage.label(present, np.ones((3, 3, 3)))
    return float(np.bincount(labels[present], weights[present]).max(initial=0))


def _percentile(values: np.ndarray, percent: float) -> float | None:
    return float(np.percentile(values, percent)) if len(values) else None


def _rounded(values: np.ndarray) -> tuple[float, ...]:
    return tuple((np.round(values, 2) + 0.0).tolist())
