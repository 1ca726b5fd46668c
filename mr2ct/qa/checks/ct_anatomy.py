"""Check `ct-anatomy`: whether the CT shows a body that could be real, whatever may have spoiled it.

Surgery and tumours change anatomy too, so the shipped limits ask for review and never fail.
"""

import numpy as np

from mr2ct.bundle.limits import MeasureName, QaLimits
from mr2ct.imaging.hounsfield import AIR_BELOW_HU, BONE_FROM_HU
from mr2ct.qa.judge import Reading, judge, place
from mr2ct.qa.profiles.head import deviations
from mr2ct.qa.profiles.head.layers import BACK, RAY_CM2, UP, Layers
from mr2ct.qa.profiles.limb_anatomy import gas_in_bone, object_on_skin
from mr2ct.qa.record import Check
from mr2ct.qa.regions import DOUBT
from mr2ct.qa.scan import Scan, largest_piece

_GAP_FROM_MM = 3.0
_LOOK = f"Compare the CT with the MR in {DOUBT}."
_ON_SKIN = f"A bolus, a dressing or wrap-around may have become body. {_LOOK}"
_IN_SKULL = f"An artefact does that, and so do surgery and tumours. {_LOOK}"


def check_ct_anatomy(scan: Scan, layers: Layers | None, limits: QaLimits) -> tuple[Check, list[Reading]]:
    """Judges the CT's anatomy: in a head, that of the vault. The readings say where the doubts are."""
    if layers:
        readings = vault_readings(layers)
        sound = "The vault's skin, scalp and skull are as in healthy heads, with no bone or air in the brain."
    else:
        readings = limb_or_trunk_readings(scan)
        sound = "The CT has no pocket of gas in bone, and no large object on the skin. Organs are not judged."
    return judge("ct-anatomy", readings, limits, sound), readings


def vault_readings(layers: Layers) -> list[Reading]:
    """The measures of a vault, with the plainest faults first."""
    scan = layers.scan
    strange = layers.in_brain((scan.hu > BONE_FROM_HU) | (scan.body & (scan.hu < AIR_BELOW_HU)))
    # The frontal sinuses, ears and mastoids hold air of their own.
    gaps = (layers.air_mm > _GAP_FROM_MM) & (np.where(BACK < -0.7, 0.45, 0.05 - 0.3 * BACK.clip(0)) < UP)
    skull_mm, scalp_mm = float(np.median(layers.skull_mm)), float(np.median(layers.scalp_mm))
    return [
        _volume("bone_in_brain_ml", "bone inside the brain", strange & (scan.hu > 0), scan),
        _volume("air_in_brain_ml", "air inside the brain", strange & (scan.hu < 0), scan),
        Reading(
            "air_under_skin_cm2",
            np.count_nonzero(gaps) * RAY_CM2,
            f"Around {place(layers.skin_point_mm(int((layers.air_mm * gaps).argmax())))}, air lies under the CT's "
            f"surface: something may float beside the head. {_LOOK}",
            lambda: layers.around(gaps),
        ),
        Reading("skull_thickness_mm", skull_mm, f"The skull is typically {skull_mm:.1f} mm thick, unlike real skulls."),
        Reading("scalp_thickness_mm", scalp_mm, f"The scalp is typically {scalp_mm:.1f} mm thick, unlike real scalps."),
        deviations.SCALP.reading(layers, _ON_SKIN),
        deviations.SKIN.reading(layers, _ON_SKIN),
        deviations.SKULL.reading(layers, _IN_SKULL),
        deviations.INNER_TABLE.reading(layers, _IN_SKULL),
        deviations.OUTER_TABLE.reading(layers, _IN_SKULL),
        deviations.PATH.reading(layers, _IN_SKULL),
        Reading(
            "skin_roughness_mm",
            deviations.roughness_mm(layers.skin_mm),
            "The CT's skin is ragged, not sharp and smooth. Noise, ghosts or motion may have become body.",
        ),
        Reading(
            "inner_table_roughness_mm",
            deviations.roughness_mm(layers.inner_table_mm),
            "The inside of the CT's skull is ragged. Fluid or an artefact may have become bone.",
        ),
    ]


def limb_or_trunk_readings(scan: Scan) -> list[Reading]:
    """The measures of a limb or a trunk."""
    return [
        _volume("gas_in_bone_ml", "gas inside bone or the spinal canal", gas_in_bone(scan), scan),
        _volume("object_on_skin_ml", "what may be a bolus or a pad on the skin", object_on_skin(scan), scan),
    ]


def _volume(name: MeasureName, what: str, voxels: np.ndarray, scan: Scan) -> Reading:
    volume_ml = scan.volume_ml(voxels)
    where = f", most of all around {place(scan.grid.centre_of(largest_piece(voxels)))}" if volume_ml else ""
    return Reading(name, volume_ml, f"The CT has {volume_ml:.1f} ml of {what}{where}. {_LOOK}", lambda: voxels)
