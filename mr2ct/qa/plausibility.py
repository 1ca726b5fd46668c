"""The checks on the network's own answer: its HU, and how far its views disagree."""

import numpy as np
from scipy import ndimage

from mr2ct.evaluation.metrics import AIR_BELOW_HU, BONE_FROM_HU
from mr2ct.qa.head import Head
from mr2ct.qa.judge import Reading, judge, place
from mr2ct.qa.limits import QaLimits
from mr2ct.qa.record import Check
from mr2ct.qa.scan import Scan, Volume, offsets_mm, position_mm
from mr2ct.qa.vault import REACH_MM, height_in_vault_mm

_CLUSTER_MM = 20.0
_BIN_HU = 5


def check_hu(scan: Scan, head: Head | None, limits: QaLimits) -> Check:
    return judge("hu-plausibility", hu_readings(scan, head), limits, "Soft tissue, bone and air are as usual.")


def hu_readings(scan: Scan, head: Head | None) -> list[Reading]:
    """Neck and shoulders are left out of a head, so that the shares do not depend on how far the scan reaches."""
    box = scan.box_around(head.centre_mm, 0.8 * REACH_MM) if head else ()
    hu = scan.hu[box][scan.body[box]]
    hu = hu if len(hu) else np.full(1, -1000.0)
    counts = np.bincount(
        ((np.maximum(hu[hu > AIR_BELOW_HU], AIR_BELOW_HU) - AIR_BELOW_HU) / _BIN_HU).astype(int), None, 1
    )
    peak_hu = float(ndimage.gaussian_filter1d(counts.astype(float), 2).argmax() + 0.5) * _BIN_HU + AIR_BELOW_HU
    bone, air = float((hu >= BONE_FROM_HU).mean()), float((hu < AIR_BELOW_HU).mean())
    return [
        Reading("soft_tissue_peak_hu", peak_hu, f"The commonest tissue reads {peak_hu:.0f} HU, unlike real CTs."),
        Reading("bone_share", bone, f"Bone makes up {bone:.0%} of the body, unlike real CTs."),
        Reading("air_share", air, f"Air makes up {air:.0%} of the body, unlike real CTs."),
    ]


def check_uncertainty(scan: Scan, head: Head | None, limits: QaLimits) -> Check:
    spread_hu, point_mm = worst_cluster(scan, head)
    where = f"by {spread_hu:.0f} HU around {place(point_mm)}"
    reading = Reading("local_spread_hu", spread_hu, f"The model disagrees with itself {where}. Look at the CT there.")
    return judge("uncertainty", [reading], limits, f"At worst, the model disagrees with itself {where}.")


def worst_cluster(scan: Scan, head: Head | None) -> tuple[float, tuple[float, ...]]:
    """The highest mean spread in a 20 mm cube. In a head, the vault: views always disagree in the sinuses and jaw."""
    coarse = Volume(scan.spread_hu, scan.grid).shrunk(_CLUSTER_MM / 5)
    window = [max(1, round(_CLUSTER_MM / step)) for step in coarse.grid.spacing[::-1]]
    local = ndimage.uniform_filter(coarse.voxels, window)
    if head:
        local *= height_in_vault_mm(head, *offsets_mm(coarse.grid, head.centre_mm)) > _CLUSTER_MM / 2
    return float(local.max()), position_mm(coarse.grid, local)
