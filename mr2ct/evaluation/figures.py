"""How far a synthetic CT's image lies from the real one."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.core.errors import InputError
from mr2ct.evaluation import metrics
from mr2ct.evaluation.alignment import AlignedCts, align
from mr2ct.evaluation.input_ct import InputCt
from mr2ct.evaluation.record import Agreement, DeformedAgreement, ImageFigures, LengthDifferences, RegionFigures
from mr2ct.evaluation.traceability import DIFFERENT_IDS, ids_differ
from mr2ct.imaging.calibration import GENERIC_CURVE, Curve
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import tissue_masks
from mr2ct.imaging.path_length import path_lengths_mm, towards_source
from mr2ct.io.dicom.read.patient import read_patient
from mr2ct.io.series import Series

PATH_SLICES = 9
PATH_DIRECTIONS = 36
NOTED_SHARE_OF_BODY = 0.05
SAME_IMAGE_HU = 0.1
SAME_IMAGE = "The two CTs are the same image, so the comparison shows nothing about a model."


def compare_with_reference(ct: sitk.Image, mr: Series, reference: InputCt) -> ImageFigures:
    """Measures the CT made from `mr` against a real one, which is registered if its frame of reference differs."""
    figures = measure(align(reference, InputCt(ct, mr.frame_of_reference_uid, mr.header, Grid.of(mr.image))))
    if ids_differ(read_patient(header).id for header in (mr.header, reference.header) if header):
        return figures.model_copy(update={"notes": [*figures.notes, DIFFERENT_IDS]})
    return figures


def measure(
    cts: AlignedCts,
    mask: sitk.Image | None = None,
    curve: Curve = GENERIC_CURVE,
    deformed: tuple[AlignedCts, float] | None = None,
) -> ImageFigures:
    """The image figures, in the real CT's body or in `mask`. `deformed` is what `alignment.deformed` returns."""
    cts = cts.shortened()
    region = region_to_measure(cts, mask)
    agreement = _agreement(cts, region, curve)
    notes = [*cts.notes, *_coverage_notes(cts, region)]
    if agreement.mae_hu < SAME_IMAGE_HU:
        notes.append(SAME_IMAGE)
    after = None
    if deformed:
        warped, largest_shift_mm = deformed
        after = DeformedAgreement(
            **dict(_agreement(warped.shortened(), region, curve)), largest_shift_mm=largest_shift_mm
        )
    return ImageFigures(**dict(agreement), registered=cts.to_synthetic is not None, notes=notes, deformed=after)


def region_to_measure(cts: AlignedCts, mask: sitk.Image | None) -> np.ndarray:
    """The real CT's body or the given mask, between the ends of the synthetic CT.

    After a registration, the mask may belong to either scan: it is taken where it meets more of the patient.
    """
    if mask is None:
        return cts.real_body & cts.compared
    region = cts.grid.inside(mask) & cts.compared
    if cts.to_synthetic is not None:
        moved = cts.grid.inside(mask, cts.to_synthetic) & cts.compared
        region = max(region, moved, key=lambda each: np.count_nonzero(each & cts.real_body))
    if not region.any():
        raise InputError("The mask is empty where the two scans overlap. Check that it belongs to this patient.")
    return region


def length_differences(differences_mm: np.ndarray) -> LengthDifferences:
    """The statistics of a difference in length along each of many rays."""
    return LengthDifferences(
        rays=len(differences_mm),
        mean_mm=differences_mm.mean(),
        sd_mm=differences_mm.std(),
        mean_absolute_mm=np.abs(differences_mm).mean(),
        max_absolute_mm=np.abs(differences_mm).max(),
    )


def _agreement(cts: AlignedCts, region: np.ndarray, curve: Curve) -> Agreement:
    real, synthetic = cts.real[region], cts.synthetic[region]
    similarity = metrics.ssim_map(cts.real, cts.synthetic)[region]
    everywhere = np.ones(real.shape, bool)

    def figures_in(part: np.ndarray) -> RegionFigures:
        return RegionFigures(
            volume_cc=np.count_nonzero(part) * cts.grid.voxel_ml,
            mae_hu=metrics.mean_absolute_error(real, synthetic, part),
            mean_error_hu=metrics.mean_error(real, synthetic, part),
            psnr_db=metrics.psnr_db(real, synthetic, part, float(real.max())),
            ssim=float(similarity[part].mean(dtype=np.float64)),
            ncc=metrics.ncc(real, synthetic, part),
        )

    bodies = cts.real_body & cts.compared, cts.synthetic_body & cts.compared
    return Agreement(
        **dict(figures_in(everywhere)),
        tissues={name: figures_in(part) for name, part in tissue_masks(real, everywhere).items() if part.any()},
        bone_dice=metrics.bone_dice(real, synthetic, everywhere),
        body_dice=metrics.dice(*bodies),
        outline_distance=metrics.outline_distance(*bodies, cts.grid.spacing[::-1], cts.compared),
        path_length_difference=length_differences(_path_differences_mm(cts, region, curve)),
    )


def _coverage_notes(cts: AlignedCts, region: np.ndarray) -> list[str]:
    """Says how much of the body the synthetic CT lacks or adds, and how far a mask departs from it."""
    body = cts.real_body & cts.compared
    parts = {
        "The synthetic CT lacks {} of the real CT's body. That counts in the figures. If it is a solid support, leave "
        "it out with the real CT's body structure.": body & ~cts.synthetic_body,
        "The synthetic CT adds {} to the real CT's body. Check the alignment.": cts.synthetic_body
        & cts.compared
        & ~body,
        "The mask leaves {} of the real CT's body out of the HU figures.": body & ~region,
        "The mask adds {} of air round the body, which flatters the HU figures.": region & ~body,
    }
    shares = {note: np.count_nonzero(part) / np.count_nonzero(body) for note, part in parts.items()}
    return [note.format(f"{100 * share:.0f} %") for note, share in shares.items() if share >= NOTED_SHARE_OF_BODY]


def _path_differences_mm(cts: AlignedCts, region: np.ndarray, curve: Curve) -> np.ndarray:
    """Fans of rays out from the middle of the region, in slices spread evenly over its volume."""
    real, synthetic = cts.without_supports()
    below = np.cumsum(region.sum(axis=(1, 2)))
    directions = towards_source(np.arange(PATH_DIRECTIONS) * 360 / PATH_DIRECTIONS)
    differences = []
    for z in np.unique(np.searchsorted(below, below[-1] * np.arange(1, PATH_SLICES + 1) / (PATH_SLICES + 1))):
        depth = ndimage.distance_transform_edt(np.pad(region[z], 1))[1:-1, 1:-1]
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        point = cts.grid.points(np.array([x, y, z]))
        differences.append(
            path_lengths_mm(synthetic, point, directions, curve) - path_lengths_mm(real, point, directions, curve)
        )
    return np.concatenate(differences)
