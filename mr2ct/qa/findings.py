"""Runs every check on one conversion."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.bundle.limits import QaLimits
from mr2ct.core.settings import Settings
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.read.acquisition import Acquisition, read_acquisition
from mr2ct.io.series import Series
from mr2ct.qa.checks.anatomy import check_head, check_limb_or_trunk
from mr2ct.qa.checks.artefacts import check_artefacts
from mr2ct.qa.checks.ct_anatomy import check_ct_anatomy
from mr2ct.qa.checks.hu_plausibility import check_hu
from mr2ct.qa.checks.intake import with_intake_faults
from mr2ct.qa.checks.signal_void import check_voids
from mr2ct.qa.checks.truncation import check_truncation
from mr2ct.qa.checks.uncertainty import check_uncertainty
from mr2ct.qa.doubts import locate_doubts
from mr2ct.qa.profiles.catalogue import with_profile
from mr2ct.qa.profiles.head.layers import Layers
from mr2ct.qa.profiles.head.skull_base import below_skull_base
from mr2ct.qa.record import Check, CheckName, Doubt, NotValidated, SignalVoid, SliceRange
from mr2ct.qa.regions import Region
from mr2ct.qa.scan import Scan
from mr2ct.qa.site_checks import run_site_checks
from mr2ct.qa.tag_checks import run_tag_checks
from mr2ct.synthesis.model import Model
from mr2ct.synthesis.synthesize import Synthesis


@dataclass(frozen=True, eq=False)
class ImageFindings:
    """What the checks of the pixels found. `centre_mm` is the middle of the head, or of the body's fullest sections."""

    checks: list[Check]
    scan: Scan
    centre_mm: np.ndarray
    usable_slices: SliceRange | None
    signal_voids: list[SignalVoid]
    doubts: list[Doubt]
    not_validated: NotValidated | None
    regions: list[Region]


@dataclass(frozen=True, eq=False)
class Findings:
    """Every check of one conversion, and what they looked at."""

    checks: list[Check]
    acquisition: Acquisition
    image: ImageFindings


def run_checks(series: Series, synthesis: Synthesis, model: Model, tiling: str, settings: Settings) -> Findings:
    """Runs every check, and lists them in the order of `CheckName`."""
    acquisition = read_acquisition(series.header)
    manifest = model.manifest.model_copy(update={"qa": with_profile(model.manifest.qa)})
    scan = Scan.of(synthesis.mr, synthesis.ct, synthesis.body, synthesis.uncertainty)
    image = check_image(series.image, scan, manifest.qa)
    checks = [
        *run_tag_checks(series, acquisition, manifest),
        *run_site_checks(series, acquisition, model, tiling, settings),
        *(with_intake_faults(check, series) for check in image.checks),
    ]
    checks.sort(key=lambda check: get_args(CheckName).index(check.name))
    return Findings(checks, acquisition, image)


def check_image(mr: sitk.Image, scan: Scan, limits: QaLimits) -> ImageFindings:
    """Runs the checks that look at pixels. `mr` is as acquired."""
    limits = with_profile(limits)
    anatomy, vault = check_head(scan, limits) if limits.profile == "head" else (check_limb_or_trunk(scan, limits), None)
    head = vault.head if vault else None
    truncation, usable = check_truncation(mr, scan, head, limits)
    void, voids = check_voids(scan, Grid.of(mr), vault, limits)
    layers = Layers.of(scan, head) if head else None
    artefacts, in_mr = check_artefacts(scan, layers, limits)
    ct_anatomy, in_ct = check_ct_anatomy(scan, layers, limits)
    uncertainty, hu = check_uncertainty(scan, head, limits), check_hu(scan, head, limits)
    checks = [anatomy, truncation, void, artefacts, uncertainty, hu, ct_anatomy]

    is_head = head is not None and anatomy.level != "fail"
    centre_mm = head.centre_mm if head and is_head else _middle_mm(scan)
    not_validated, face_and_neck = below_skull_base(scan, head) if head and is_head else (None, None)
    # Where the image is not the model's body part at all, one place is no more doubtful than another.
    judged = [] if anatomy.level == "fail" else [(artefacts, in_mr), (ct_anatomy, in_ct)]
    doubts, doubtful = locate_doubts(judged, scan)
    regions = [region for region in (voids.region, doubtful, face_and_neck) if region]
    return ImageFindings(checks, scan, centre_mm, usable, voids.listed, doubts, not_validated, regions)


def _middle_mm(scan: Scan) -> np.ndarray:
    """The deepest point of the middle section, so that it lies in one limb and not between two."""
    areas = scan.body.sum(axis=(1, 2))
    z = int(np.searchsorted(areas.cumsum(), areas.sum() / 2))
    depth = ndimage.distance_transform_edt(np.pad(scan.body[z], 1), scan.grid.spacing[1::-1])[1:-1, 1:-1]
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    return scan.grid.points(np.array([x, y, z]))
