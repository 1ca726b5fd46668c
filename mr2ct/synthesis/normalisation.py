"""Scales an MR, whose values have no unit, as a network saw it in training."""

import numpy as np
import SimpleITK as sitk

from mr2ct.bundle.manifest import Normalisation
from mr2ct.core.errors import InputError
from mr2ct.imaging.signal import foreground_level
from mr2ct.synthesis.mr_body import mr_body


def scale_to_target(image: sitk.Image, rule: Normalisation | None) -> sitk.Image:
    """Applies the kind `percentile`, which keeps zero at zero. Any other rule leaves the image as it is."""
    if not (rule and rule.percentile and rule.target):
        return image
    return image * (rule.target / foreground_level(sitk.GetArrayViewFromImage(image), rule.percentile))


def normalise(channel: sitk.Image, anatomy: sitk.Image, rule: Normalisation | None) -> np.ndarray:
    """One channel as the network takes it, indexed (z, y, x). `anatomy` is the sum of all channels."""
    if rule is None or rule.kind == "percentile":
        return sitk.GetArrayFromImage(scale_to_target(channel, rule))
    signal = sitk.GetArrayFromImage(channel)
    region = mr_body(anatomy) if rule.over == "body" else signal != 0 if rule.over == "nonzero" else ...
    if rule.percentiles and signal[region].size:
        signal = signal.clip(*np.percentile(signal[region], rule.percentiles).tolist())
    sample = signal[region]
    if not (sample.size and sample.max() > sample.min()):
        raise InputError("The MR is blank where the model takes its scale from. Export the scanner's magnitude images.")
    if rule.kind == "z-score":
        scaled = (signal - float(sample.mean(dtype=np.float64))) / float(sample.std(dtype=np.float64))
    else:
        low, high = rule.range or (0.0, 1.0)
        scaled = ((signal - sample.min()) / np.ptp(sample)).clip(0, 1) * (high - low) + low
    return scaled if rule.outside is None else np.where(np.asarray(region), scaled, np.float32(rule.outside))
