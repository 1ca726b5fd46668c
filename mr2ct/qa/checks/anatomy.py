"""Check `anatomy`: whether this is the model's body part and contrast, by the MR alone, since tags can be wrong."""

from dataclasses import dataclass

import numpy as np

from mr2ct.bundle.limits import QaLimits
from mr2ct.qa.judge import NO_LIMITS, Reading, judge, measurements
from mr2ct.qa.profiles.head.pose import Head, centre_under, find_head, silhouette
from mr2ct.qa.profiles.head.symmetry import on_plane_of_symmetry
from mr2ct.qa.profiles.head.vault import Rays, fluid_brightness
from mr2ct.qa.profiles.sections import Sections
from mr2ct.qa.record import Check
from mr2ct.qa.scan import Scan

# A head counts as turned only if that fits clearly better than any upright pose.
_TURNED_MARGIN = 0.03
_SURELY_A_HEAD = 0.74
_MOST_DOUBTS = 3


@dataclass(frozen=True)
class Vault:
    """A head's pose, and the MR along rays through its vault."""

    head: Head
    rays: Rays


def check_head(scan: Scan, limits: QaLimits) -> tuple[Check, Vault]:
    """Judges the MR as a head, and finds its vault for the other checks."""
    if not limits.head:
        head = Head(centre_under(scan.mr), np.eye(3))
        check = Check(name="anatomy", level="review", value=None, limit=None, message=NO_LIMITS)
        return check, Vault(head, Rays.through_vault(scan, head))
    shape = silhouette(scan)
    upright, turned = find_head(shape, limits.head)
    is_turned = turned.likeness > upright.likeness + _TURNED_MARGIN
    head = on_plane_of_symmetry(shape, turned if is_turned else upright)
    rays = Rays.through_vault(scan, head)
    skull = rays.skull_share()
    lead = head.likeness - (upright if is_turned else turned).likeness
    # An upright head's turn about its long axis is known only roughly, and does no harm.
    tilt_deg = turned.tilt_deg if is_turned else float(np.degrees(np.arccos(min(head.axes[2, 2], 1))))
    readings = [
        _coherence(Sections.of(scan)),
        Reading("head_likeness", head.likeness, "The image does not have the shape and the parts of a whole head."),
        Reading(
            "skull_share",
            skull,
            f"Scalp over a dark skull is seen on only {skull:.0%} of the vault. This may be another object, "
            "a skull-stripped head, or inverted contrast.",
        ),
        Reading(
            "fluid_brightness",
            fluid_brightness(scan, head),
            "The fluid in the brain does not look as in the model's training scans: this may be another contrast.",
        ),
        Reading(
            "cortex_brightness",
            rays.cortex_brightness(),
            "The cortex is as bright as the white matter under it, as in T2, proton density or FLAIR.",
        ),
        Reading("head_tilt_deg", tilt_deg, _how_turned(head, tilt_deg)),
        Reading("head_size", head.size, f"The head is {head.size:.0%} of the size of the model's mean adult head."),
        Reading("upright_lead", lead, "The image does not show clearly which way the head faces."),
    ]
    sound = (
        "The image shows an upright head, with fluid and cortex as in the model's contrast. A mirror cannot be seen."
    )
    check = judge("anatomy", readings, limits, sound)
    doubts = sum(one.level == "review" for one in measurements(readings, limits))
    if check.level == "review" and doubts > _MOST_DOUBTS:
        message = "The image is unlike a head in the model's contrast in too many ways at once."
        check = check.model_copy(update={"level": "fail", "message": f"{message} {check.message}"})
    return check, Vault(head, rays)


def check_limb_or_trunk(scan: Scan, limits: QaLimits) -> Check:
    """Judges the MR as a limb or a trunk."""
    sound = "The image shows tissue like that which the model was trained on. Its orientation is not judged."
    return judge("anatomy", limb_or_trunk_readings(scan), limits, sound)


def limb_or_trunk_readings(scan: Scan) -> list[Reading]:
    """The measures that tell a limb or a trunk from noise, phantoms and heads."""
    sections = Sections.of(scan)
    thickness_mm = sections.thickness_mm()
    return [
        _coherence(sections),
        Reading("detail", sections.detail(), "The image is smooth inside: it may be a phantom."),
        Reading("texture", sections.texture(), "The image is too even or too grainy for tissue: it may be a phantom."),
        Reading(
            "fat_to_muscle",
            sections.fat_to_muscle(),
            "Fat does not stand out as in the model's training scans: this may be another contrast, or a phantom.",
        ),
        Reading(
            "skull_share",
            Rays.through_vault(scan, Head(centre_under(scan.mr), np.eye(3))).skull_share(),
            "A dark shell lies under the surface, as a skull does: this may be a head, or inverted contrast.",
        ),
        Reading(
            "thickness_mm",
            thickness_mm,
            f"The body is {thickness_mm:.0f} mm thick, unlike those that the model was trained on.",
        ),
    ]


def _coherence(sections: Sections) -> Reading:
    return Reading("coherence", sections.coherence(), "The image has no inner anatomy: it may be noise or a phantom.")


def _how_turned(head: Head, tilt_deg: float) -> str:
    if head.likeness < _SURELY_A_HEAD:
        return "The image is no upright head in the model's contrast: it fits poorly, and best when turned over."
    _, back, top = np.diag(head.axes)
    how = ", upside down" if top < -0.5 else ", front to back" if back < -0.5 and top > 0.5 else ""
    return (
        f"The head lies {tilt_deg:.0f}° from where its header puts it{how}. "
        "Check the patient position that was entered at the scanner."
    )
