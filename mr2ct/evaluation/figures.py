"""How far a synthetic CT's image lies from the real one."""

from dataclasses import asdict

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.evaluation import metrics
from mr2ct.evaluation.pair import Pair, Scan, align, region_to_measure
from mr2ct.evaluation.record import ImageFigures, LengthDifferences, Outline, RegionFigures
from mr2ct.imaging.calibration import GENERIC_CURVE, Curve
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.grids import image_like, points_mm, values
from mr2ct.imaging.hounsfield import AIR_BELOW_HU, AIR_HU, tissue_masks
from mr2ct.imaging.path_length import path_lengths_mm, towards_source
from mr2ct.io.series import Series

PATH_SLICES = 9
PATH_DIRECTIONS = 36
LIKE_OUTLINES_DICE = 0.95
OUTLINES_DIFFER = (
    "The two outlines differ a lot. Check the alignment, and whether a solid support that touches the patient in the "
    "real CT was taken for body: a mask, or a structure set with the body's outline, leaves it out."
)


def compare_with_reference(ct: sitk.Image, mr: Series, reference: Scan) -> ImageFigures:
    """Measures the CT made from `mr` against a real one, which is registered if its frame of reference differs."""
    synthetic = Scan(ct, mr.frame_of_reference_uid, mr.source.inherited if mr.source else None, Grid.of(mr.image))
    return measure(align(reference, synthetic))


def measure(pair: Pair, mask: sitk.Image | None = None, curve: Curve = GENERIC_CURVE) -> ImageFigures:
    real, synthetic = values(pair.real), values(pair.synthetic)
    region = region_to_measure(pair, mask)
    similarity = metrics.ssim_map(real, synthetic)
    peak_hu = float(max(real[region].max(), synthetic[region].max()))
    voxel_cc = float(np.prod(pair.real.GetSpacing())) / 1000

    def figures_in(part: np.ndarray) -> RegionFigures:
        return RegionFigures(
            volume_cc=np.count_nonzero(part) * voxel_cc,
            mae_hu=metrics.mean_absolute_error(real, synthetic, part),
            mean_error_hu=metrics.mean_error(real, synthetic, part),
            psnr_db=metrics.psnr_db(real, synthetic, part, peak_hu),
            ssim=float(similarity[part].mean(dtype=np.float64)),
            ncc=metrics.ncc(real, synthetic, part),
        )

    outline = metrics.outline_distance(pair.real_body, pair.synthetic_body, pair.real.GetSpacing()[::-1], pair.shared)
    body_dice = metrics.dice(pair.real_body & pair.shared, pair.synthetic_body & pair.shared)
    return ImageFigures(
        **figures_in(region).model_dump(),
        tissues={name: figures_in(part) for name, part in tissue_masks(real, region).items() if part.any()},
        bone_dice=metrics.bone_dice(real, synthetic, region),
        body_dice=body_dice,
        outline_distance=Outline(**asdict(outline)) if outline else None,
        path_length_difference=length_differences(_path_differences_mm(pair, region, curve)),
        registered=pair.to_synthetic is not None,
        notes=[*pair.notes, *([OUTLINES_DIFFER] if (body_dice or 0) < LIKE_OUTLINES_DICE else [])],
    )


def length_differences(differences_mm: np.ndarray) -> LengthDifferences:
    return LengthDifferences(
        rays=len(differences_mm),
        mean_mm=differences_mm.mean(),
        sd_mm=differences_mm.std(),
        mean_absolute_mm=np.abs(differences_mm).mean(),
        max_absolute_mm=np.abs(differences_mm).max(),
    )


def patient_only(ct: sitk.Image, pair: Pair) -> sitk.Image:
    """Air instead of the couch and the supports, which no MR shows."""
    hu, body = values(ct), pair.real_body | pair.synthetic_body
    partly_skin = ndimage.maximum_filter(body, (1, 3, 3)) & (hu < AIR_BELOW_HU)
    return image_like(np.where(body | partly_skin, hu, AIR_HU), ct)


def _path_differences_mm(pair: Pair, region: np.ndarray, curve: Curve) -> np.ndarray:
    """Fans of rays out from the middle of the region, in slices spread evenly over its volume."""
    real, synthetic = patient_only(pair.real, pair), patient_only(pair.synthetic, pair)
    below = np.cumsum(region.sum(axis=(1, 2)))
    directions = towards_source(np.arange(PATH_DIRECTIONS) * 360 / PATH_DIRECTIONS)
    differences = []
    for z in np.unique(np.searchsorted(below, below[-1] * np.arange(1, PATH_SLICES + 1) / (PATH_SLICES + 1))):
        depth = ndimage.distance_transform_edt(np.pad(region[z], 1))[1:-1, 1:-1]
        point = points_mm(np.array([z, *np.unravel_index(depth.argmax(), depth.shape)]), pair.real)
        differences.append(
            path_lengths_mm(synthetic, point, directions, curve) - path_lengths_mm(real, point, directions, curve)
        )
    return np.concatenate(differences)
