"""Check `hu-plausibility`: whether the CT's histogram is like those of real CTs."""

import numpy as np
from scipy import ndimage

from mr2ct.bundle.limits import QaLimits
from mr2ct.imaging.hounsfield import AIR_BELOW_HU, BONE_FROM_HU
from mr2ct.qa.judge import Reading, judge
from mr2ct.qa.profiles.head.pose import Head
from mr2ct.qa.profiles.head.vault import REACH_MM
from mr2ct.qa.record import Check
from mr2ct.qa.scan import Scan

_BIN_HU = 5


def check_hu(scan: Scan, head: Head | None, limits: QaLimits) -> Check:
    """Judges the CT's commonest HU and its shares of bone and air."""
    return judge(
        "hu-plausibility",
        hu_readings(scan, head),
        limits,
        "The commonest HU, and the shares of bone and air, are as in real CTs. Where they lie is for `ct-anatomy`.",
    )


def hu_readings(scan: Scan, head: Head | None) -> list[Reading]:
    """The histogram's measures. A head's leave out neck and shoulders, so that the scan's length does not matter."""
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
