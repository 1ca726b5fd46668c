"""Inputs whose outcome is known, for the tests and for `benchmarks/qa_cases.py`."""

from functools import partial

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.imaging.grid import Grid
from mr2ct.imaging.outline import fill_holes, outline_without_supports
from mr2ct.imaging.signal import foreground_level
from mr2ct.qa.checks.anatomy import check_head
from mr2ct.qa.findings import check_image
from mr2ct.qa.profiles.head.layers import Layers
from mr2ct.qa.scan import Scan
from mr2ct.synthesis.preprocess import preprocess
from tests.qa import variations as vary

HEADS = {
    "Philips": "head/philips-mprage.zip",
    "Siemens": "head/siemens-t1-2d.zip",
    "Visible Male": "head/visible-male/mr.nii.gz",
}
LIVERS = ["abdomen/mr/tcga-dd-a4nj.zip", "abdomen/mr/tcga-k7-aau7.nii.gz", "abdomen/mr/tcga-bc-a10x.zip"]
PHANTOMS = [
    f"vendor-series/{name}.zip"
    for name in (
        "siemens_classic_axial",
        "siemens_sagittal_uncorrected",
        "siemens_enhanced_axial",
        "siemens_enhanced_coronal_dicomdir",
        "siemens_jpeg_lossless_fragments",
        "ge_oblique_3d",
        "philips_classic_rescale",
        "philips_enhanced_rawdata",
        "canon_classic_axial",
    )
]
GENERATED = {"noise": vary.noise_volume, "smooth noise": partial(vary.noise_volume, 6), "uniform ball": vary.ball}


def _header(matrix):
    return lambda head: vary.turned(head.original, matrix)


# No check may fail.
SOUND = {
    "as acquired": lambda head: head.original,
    "enhancing tumour": vary.tumour,
    "dark cyst, 28 mm radius": partial(vary.tumour, radius_mm=28, core=0.08),
    "craniotomy and cavity": vary.craniotomy,
    "contrast agent": vary.contrast_agent,
    "coil shading, 3 to 1": vary.shading,
    "noise, 12 % of tissue": vary.noisy,
    "nodded 25°": partial(vary.tilted, pitch=25),
    "tilted 15° about each axis": partial(vary.tilted, pitch=-15, roll=15, yaw=15),
    "5 mm slices": vary.thick_slices,
    "shoulders in view": vary.with_shoulders,
    "defaced": vary.defaced,
}
# The check that must fail, and the change.
UNSOUND = {
    "inverted contrast": ("anatomy", vary.inverted),
    "inverted, air too": ("anatomy", partial(vary.inverted, background_too=True)),
    "bright fluid, as in T2": ("anatomy", vary.bright_fluid),
    "skull-stripped": ("anatomy", vary.skull_stripped),
    "upside down": ("anatomy", _header(np.diag([1, 1, -1]))),
    "front to back": ("anatomy", _header(np.diag([1, -1, 1]))),
    "upside down and front to back": ("anatomy", _header(np.diag([1, -1, -1]))),
    "x and y swapped": ("anatomy", _header(np.eye(3)[[1, 0, 2]])),
    "y and z swapped": ("anatomy", _header(np.eye(3)[[0, 2, 1]])),
    "x and z swapped": ("anatomy", _header(np.eye(3)[[2, 1, 0]])),
    "side cut off, 15 mm": ("truncation", partial(vary.cut, direction=(1, 0, 0), depth_mm=15)),
    "side blanked, 30 mm": ("truncation", partial(vary.cut, direction=(-1, 0, 0), depth_mm=30, blank=True)),
    "vertex cut off, 15 mm": ("truncation", partial(vary.cut, direction=(0, 0, 1), depth_mm=15)),
    "void at the skull, 40 mm radius": ("signal-void", partial(vary.void, radius_mm=40)),
}
# `signal-void` must not pass.
FLAGGED = {
    "void at the side, 25 mm radius": vary.void,
    "void at the back, 25 mm radius": partial(vary.void, direction=(0.3, 1, 0)),
}


def without_network(image, manifest):
    """The findings with a threshold in the network's place. `anatomy` and `truncation` hardly depend on it."""
    coarse = tuple(max(step, 2.0) if step == 1 else step for step in manifest.preprocessing.spacing_mm)
    mr = preprocess(image, manifest.preprocessing.model_copy(update={"spacing_mm": coarse}))
    grid, signal = Grid.of(mr), sitk.GetArrayViewFromImage(mr)
    tissue = signal > 0.2 * foreground_level(signal, 50)
    scan = Scan.of(mr, grid.image(np.where(tissue, 30.0, -1000)), grid.image(fill_holes(tissue)), mr * 0)
    checks = check_image(image, scan, manifest.qa).checks
    return {check.name: check for check in checks if check.name not in ("hu-plausibility", "uncertainty", "ct-anatomy")}


def real_ct_scan(ct):
    """A real CT as the checks see a conversion. Its soft tissue stands in for the MR's signal."""
    grid = Grid.of(ct).respaced((2, 2, 2))
    hu = grid.values(ct, -1000)
    body = outline_without_supports(hu, grid)
    signal = ndimage.gaussian_filter((body & (np.abs(hu) < 200)).astype(np.float32), 0.5)
    return Scan.of(grid.image(signal), grid.image(hu), grid.image(body), grid.image(0 * hu))


def real_ct_vault(path, limits):
    scan = real_ct_scan(sitk.ReadImage(path, sitk.sitkFloat32))
    return Layers.of(scan, check_head(scan, limits)[1].head)
