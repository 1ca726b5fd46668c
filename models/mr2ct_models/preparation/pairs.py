"""Makes one patient's training pair, and measures how well its two scans agree."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import SimpleITK as sitk

from mr2ct.bundle.channels import Channel
from mr2ct.core.errors import InputError
from mr2ct.evaluation.metrics import dice
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.imaging.outline import body_outline
from mr2ct.imaging.registration import as_they_lie, register
from mr2ct.io.series import Series
from mr2ct.synthesis.mr_body import mr_body
from mr2ct.synthesis.preprocess import channels_on_grid, correct_bias, to_model_grid
from mr2ct_models.preparation.cases import ACQUIRED_MR, channel_file
from mr2ct_models.preparation.contact_sheet import draw_overlay
from mr2ct_models.preparation.masks import check_hounsfield, pair_mask
from mr2ct_models.preparation.outcome import Outcome, PairAgreement
from mr2ct_models.preparation.scan_tags import ScanTags, write_tags
from mr2ct_models.preparation.sources import PatientSources
from mr2ct_models.preparation.stated_sequence import contradiction

FINEST_SPACING_MM = 1.0


@dataclass(frozen=True)
class Options:
    """The options of `mr2ct prepare`. `sequence` and `channels` are those of the model that the pairs are for."""

    registration: Literal["none", "rigid", "deformable"] = "deformable"
    mr_series: str | None = None
    ct_series: str | None = None
    validation_share: float = 0.2
    seed: int = 0
    sequence: str | None = None
    channels: tuple[Channel, ...] = ()


def prepare_patient(patient: PatientSources, folder: Path, options: Options) -> Outcome:
    """Writes one patient's scans. The CT is moved to the MR, because a served model is given the MR as acquired."""
    mr, channels = _read_mr(patient, options)
    ct = patient.read("ct", options.ct_series)
    identifiers = {_patient_id(scan) for scan in (mr, ct)} - {""}
    if len(identifiers) > 1:
        raise InputError("The MR and the CT have different Patient IDs. If they are one person's, correct the ID.")
    tags = ScanTags.of(mr.header if mr else None, min(identifiers, default=""))
    acquisition = tags.acquisition
    if options.sequence and (found := contradiction(acquisition, options.sequence)):
        raise InputError(f"The MR's tags describe {found}, and the stated sequence is {options.sequence!r}.")
    if ct:
        check_hounsfield(ct.image)
    agreement = overlay = None
    if mr and ct:
        images, agreement = _pair(mr.image, ct.image, patient.read("mask"), options)
        overlay = draw_overlay(images["mr"], images["ct"], images["mask"])
    elif mr or ct:
        images = {name: scan.image for name, scan in (("mr", mr), ("ct", ct)) if scan}
    else:
        raise InputError("It holds neither an MR nor a CT.")
    folder.mkdir(parents=True)
    files = {folder / f"{name}.nii.gz": image for name, image in images.items()}
    files |= {channel_file(folder, name): image for name, image in channels.items()}
    for path, image in files.items():
        sitk.WriteImage(image, path, useCompression=True, compressionLevel=1)
    write_tags(folder, tags)
    note = "" if agreement else f"It has no {'CT' if mr else 'MR'}, so only recipes for unpaired scans use it."
    kind = (acquisition.special_image or acquisition.contrast) if acquisition else None
    return Outcome(patient.name, "train", note, tags.person, agreement, overlay, kind)


def _read_mr(patient: PatientSources, options: Options) -> tuple[Series | None, dict[str, sitk.Image]]:
    """The MR or the sum of its channels, and each channel by name."""
    if not options.channels:
        return patient.read("mr", options.mr_series), {}
    mr, images = patient.read_channels(options.channels, options.mr_series)
    channels_on_grid(images, options.channels, _lps_spacing_mm(mr.image).tolist())  # it refuses swapped water and fat
    return mr, {channel.name: image for channel, image in zip(options.channels, images, strict=True)}


def _pair(
    acquired: sitk.Image, ct: sitk.Image, given_mask: Series | None, options: Options
) -> tuple[dict[str, sitk.Image], PairAgreement]:
    spacing_mm = np.maximum(np.minimum(_lps_spacing_mm(acquired), _lps_spacing_mm(ct)), FINEST_SPACING_MM).tolist()
    mr = correct_bias(to_model_grid(acquired, spacing_mm))
    grid = Grid.of(mr)
    ct = sitk.Clamp(ct, sitk.sitkFloat32, -1024, 32767)
    if options.registration == "none":
        registration = as_they_lie(mr, ct)
    else:
        registration = register(mr, ct, deformable=options.registration == "deformable")
    moved = registration.resample(ct, mr, outside=np.nan)
    hu = sitk.GetArrayFromImage(moved)
    in_view = sitk.GetArrayFromImage(grid.resample(acquired * 0 + 1)) > 0
    covered = np.isfinite(hu) & in_view
    if given_mask:
        mask = covered & (sitk.GetArrayFromImage(grid.resample(given_mask.image, 0, sitk.sitkNearestNeighbor)) > 0)
    else:
        mask = covered & pair_mask(mr, moved)
    if not mask.any():
        raise InputError("The body in the MR, the body in the CT and the mask, if there is one, do not overlap.")
    # Outside a given mask, an MR of zero has been padded or defaced.
    judged = covered & (mask | (sitk.GetArrayViewFromImage(mr) > 0)) if given_mask else covered
    agreement = PairAgreement(
        outline_dice=dice(mr_body(mr) & judged, body_outline(hu, grid)[0] & judged) or 0.0,
        similarity=registration.similarity,
        overlap=registration.overlap,
    )
    rounded = np.nan_to_num(hu, nan=AIR_HU).round().astype(np.int16)
    return {ACQUIRED_MR: acquired, "mr": mr, "ct": grid.image(rounded), "mask": grid.image(mask)}, agreement


def _lps_spacing_mm(image: sitk.Image) -> np.ndarray:
    return np.take(image.GetSpacing(), np.abs(Grid.of(image).axes).argmax(axis=1))


def _patient_id(scan: Series | None) -> str:
    return str(scan.header.get("PatientID") or "").strip() if scan and scan.header else ""
