"""Sets a new model's limits from its profile and its training images.

A value outside what the training patients span asks for review. It fails only well beyond that, and only where there
were enough patients to know the span.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import SimpleITK as sitk

from mr2ct.bundle.limits import Contrast, HeadAtlas, Limit, MeasureName, ProfileName, Protocol, QaLimits
from mr2ct.core.errors import InputError
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.imaging.outline import SKIN_HU, fill_holes
from mr2ct.imaging.signal import foreground_level
from mr2ct.io.dicom.read.acquisition import Acquisition
from mr2ct.io.dicom.read.contrast import contrast_named
from mr2ct.qa.checks.anatomy import limb_or_trunk_readings
from mr2ct.qa.checks.hu_plausibility import hu_readings
from mr2ct.qa.checks.signal_void import void_readings
from mr2ct.qa.profiles.catalogue import PROFILES
from mr2ct.qa.profiles.head.atlas import mean_plane
from mr2ct.qa.profiles.head.pose import CORONAL_MM, SAGITTAL_MM, Head, Template, centre_under, silhouette
from mr2ct.qa.profiles.head.profile import BRIGHT_FLUID_MARGINS, HEAD
from mr2ct.qa.profiles.head.vault import Rays, fluid_brightness
from mr2ct.qa.profiles.margins import Margins
from mr2ct.qa.scan import Scan, Voxels
from mr2ct.synthesis.preprocess import to_model_grid

ADULT_YEARS = 18
_TAG_MARGINS: dict[MeasureName, Margins] = {
    "field_strength_t": Margins(review_below=lambda low: 0.93 * low, review_above=lambda high: 1.07 * high),
    # A grown skeleton changes little, so adults stand for all adults. Children stand only for their own ages.
    "age_years": Margins(
        review_below=lambda low: min(low, ADULT_YEARS),
        review_above=lambda high: high + 2 if high < ADULT_YEARS else 150,
    ),
}


@dataclass(frozen=True)
class TrainingImages:
    """One training scan or pair, as volumes or single planes.

    `ct` is in HU and aligned with `mr`. Either may be missing for an unpaired scan.
    """

    patient: str
    mr: sitk.Image | None
    ct: sitk.Image | None
    acquisition: Acquisition | None = None
    ages_years: tuple[float, ...] = ()


@dataclass
class _Samples:
    values: dict[MeasureName, list[tuple[str, float]]] = field(default_factory=lambda: defaultdict(list))
    contrasts: set[Contrast] = field(default_factory=set)
    positions: set[str] = field(default_factory=set)

    def noting_tags(self, images: Iterable[TrainingImages]) -> Iterator[TrainingImages]:
        """Passes the images on one by one, since a cohort may not fit in memory."""
        for one in images:
            if tags := one.acquisition:
                if tags.parameters.field_strength_t:
                    self.add(one.patient, "field_strength_t", tags.parameters.field_strength_t)
                if tags.contrast:
                    self.contrasts.add(tags.contrast)
                if tags.position:
                    self.positions.add(tags.position)
            for age_years in one.ages_years:
                self.add(one.patient, "age_years", age_years)
            yield one

    def add(self, patient: str, name: MeasureName, value: float) -> None:
        self.values[name].append((patient, value))

    def limits(self, margins: dict[MeasureName, Margins], source: str) -> Iterator[tuple[MeasureName, Limit]]:
        for name, margin in margins.items():
            if self.values[name]:
                patients, values = zip(*self.values[name], strict=True)
                yield name, margin.limit(min(values), max(values), source, len(set(patients)))


def derive_limits(profile: ProfileName, sequence: str, images: Iterable[TrainingImages], source: str) -> QaLimits:
    """The `[qa]` table of a new model. `sequence` is the manifest's, and `source` names the data for its readers."""
    site, samples, atlas = PROFILES[profile], _Samples(), None
    margins = site.margins | _TAG_MARGINS
    if profile == "head":
        atlas = _measure_heads(samples.noting_tags(images), samples, source)
        fluid = [value for _, value in samples.values["fluid_brightness"]]
        if fluid and np.median(fluid) > 0:
            margins["fluid_brightness"] = BRIGHT_FLUID_MARGINS
    else:
        _measure_limbs_or_trunks(samples.noting_tags(images), samples, site.grid_mm)
    protocol = Protocol(
        contrast=contrast_named(sequence) or _only(samples.contrasts),
        fat_suppressed=fat_suppression_named(sequence),
        positions=tuple(sorted(samples.positions)) or site.positions,
        source="The model's stated sequence, and the tags of its training scans or else what is usual for its site",
    )
    measures = site.presets | dict(samples.limits(margins, source))
    return QaLimits(profile=profile, protocol=protocol, measures=measures, head=atlas)


def _only(contrasts: set[Contrast]) -> Contrast | None:
    return next(iter(contrasts)) if len(contrasts) == 1 else None


def _measure_limbs_or_trunks(images: Iterable[TrainingImages], samples: _Samples, grid_mm: tuple[float, ...]) -> None:
    for one in images:
        scan = training_scan(one, grid_mm)
        readings = hu_readings(scan, None) if one.ct is not None else []
        if one.mr is not None:
            readings += limb_or_trunk_readings(scan) + void_readings(scan)
        for reading in readings:
            samples.add(one.patient, reading.name, reading.value)


def _measure_heads(images: Iterable[TrainingImages], samples: _Samples, source: str) -> HeadAtlas | None:
    """Of single planes, the sagittal and the coronal count: the level of an axial one is not known."""
    heads: list[tuple[str, Voxels]] = []
    any_image = False
    for one in images:
        any_image = True
        scan = training_scan(one, HEAD.grid_mm)
        if scan.grid.size[2] == 1:
            continue
        head = Head(centre_under(scan.mr), np.eye(3))
        for reading in hu_readings(scan, head) if one.ct is not None else []:
            samples.add(one.patient, reading.name, reading.value)
        if one.mr is not None:
            heads.append((one.patient, silhouette(scan)))
            rays = Rays.through_vault(scan, head)
            samples.add(one.patient, "skull_share", rays.skull_share())
            if scan.grid.size[0] > 1:  # the mid-sagittal plane runs through fluid and veins, unlike the brain
                samples.add(one.patient, "fluid_brightness", fluid_brightness(scan, head))
                samples.add(one.patient, "cortex_brightness", rays.cortex_brightness())
    if not any_image:
        return None
    planes = {}
    for name, plane_mm, axis in (("sagittal", SAGITTAL_MM, 1), ("coronal", CORONAL_MM, 0)):
        if not (having := [(patient, volume) for patient, volume in heads if volume.grid.size[axis] > 1]):
            raise InputError(f"A head model's limits need MR volumes, or {name} planes among its training images.")
        planes[name] = mean_plane([volume for _, volume in having], plane_mm)
        template = Template.of((plane_mm, planes[name]))
        for patient, volume in having:
            head = template.fitted(volume, Head(centre_under(volume), np.eye(3)), 10)
            samples.add(patient, "head_likeness", head.likeness)
            samples.add(patient, "head_size", head.size)
    return HeadAtlas(**planes, source=source, patients=len({patient for patient, _ in heads}))


def training_scan(images: TrainingImages, spacing_mm: tuple[float, ...]) -> Scan:
    """Training images as the checks would see them.

    Without an MR, the CT's outline stands in for it; without a CT, the body is water.
    """
    if images.mr is None:
        ct = to_model_grid(images.ct - AIR_HU, spacing_mm) + AIR_HU  # type: ignore[operator]
        mr = sitk.Cast(ct > SKIN_HU, sitk.sitkFloat32)
    else:
        mr = to_model_grid(images.mr, spacing_mm)
        ct = mr * 0 if images.ct is None else Grid.of(mr).resample(sitk.Cast(images.ct, sitk.sitkFloat32), AIR_HU)
    signal = sitk.GetArrayViewFromImage(mr)
    solid = fill_holes(signal > 0.2 * foreground_level(signal, 50))
    if images.ct is not None:  # the MR's outline leaves out the couch and the mask
        solid &= fill_holes(sitk.GetArrayViewFromImage(ct) > SKIN_HU)
    return Scan.of(mr, ct, Grid.of(mr).image(solid), ct)


def fat_suppression_named(sequence: str) -> bool | None:
    """Whether a sequence's description says that fat is suppressed. None where it allows both, or does not say."""
    found = re.search(r"(with or without |without |no |not |non-)?fat[- ]?(sup|sat)", sequence, re.I)
    if not found or (found[1] or "").lower().startswith("with or"):
        return None
    return not found[1]
