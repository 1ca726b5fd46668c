"""Check `artefacts`: faults of the MR that can leave a plausible CT, such as motion."""

import numpy as np
from scipy import ndimage

from mr2ct.bundle.limits import MeasureName, QaLimits
from mr2ct.bundle.manifest import VIEWS
from mr2ct.qa.judge import Reading, judge
from mr2ct.qa.profiles.head.deviations import SCALP_SIGNAL
from mr2ct.qa.profiles.head.layers import Layers
from mr2ct.qa.profiles.head.motion import Step, VaultImage
from mr2ct.qa.record import Check
from mr2ct.qa.regions import DOUBT
from mr2ct.qa.scan import Scan

_CLEAR_OF_SKIN_MM = 10.0


def check_artefacts(scan: Scan, layers: Layers | None, limits: QaLimits) -> tuple[Check, list[Reading]]:
    """Judges the MR's noise and ghosts and, in a head's vault, its motion. The readings say where the doubts are."""
    if layers:
        readings = vault_readings(layers)
        sound = "In the vault, the MR shows no strong noise, ghost, blur, double image or step between slices."
    else:
        readings = limb_or_trunk_readings(scan)
        sound = "The air around the body shows no strong noise or ghost. Motion is not judged."
    return judge("artefacts", readings, limits, sound), readings


def vault_readings(layers: Layers) -> list[Reading]:
    """The measures of a head's MR."""
    image = VaultImage.of(layers.scan, layers.head, layers.brain_level)
    return [
        _noise(layers.scan.noise_floor / layers.brain_level),
        _step("slice_shift_mm", image.slice_shift(), "step sideways", "the patient moved between slices"),
        _step("slice_jump", image.slice_jump(), "change abruptly", "slices were lost, spoiled or out of order"),
        Reading("double_image", image.double_image(), "The MR shows the head twice, as after motion. Scan again."),
        Reading("far_ghost", image.far_ghost(), "The MR has a strong ghost of the head, or motion. Scan again."),
        Reading("blur", image.blur(), "The MR is blurred by motion or coarse voxels, so the CT's skull may be wrong."),
        SCALP_SIGNAL.reading(layers, f"Something may lie on it, or its signal be lost. Look at the CT in {DOUBT}."),
    ]


def limb_or_trunk_readings(scan: Scan) -> list[Reading]:
    """The measures of any other MR. A box with no air in it gives zeros."""
    air = ~ndimage.maximum_filter(scan.body, [width | 1 for width in scan.window(2 * _CLEAR_OF_SKIN_MM)])
    in_air = float(np.percentile(scan.signal[air], 99)) if air.any() else 0.0
    complaint = f"The air holds {in_air:.0%} of the signal of tissue, from ghosts or wrap-around. Check the outline."
    return [_noise(scan.noise_floor), Reading("signal_in_air", in_air, complaint)]


def _step(name: MeasureName, step: Step, what: str, cause: str) -> Reading:
    where = f"{'zyx'[step.axis]} {step.position_mm:.0f} mm"
    return Reading(name, step.size, f"The MR's {VIEWS[step.axis]} planes {what} at {where}, as if {cause}.")


def _noise(floor: float) -> Reading:
    return Reading("noise_floor", floor, f"The MR's noise is {floor:.0%} of the signal of tissue. Check the coil.")
