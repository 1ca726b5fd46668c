"""Check `uncertainty`: how far the network's views disagree."""

from scipy import ndimage

from mr2ct.bundle.limits import QaLimits
from mr2ct.qa.judge import Reading, judge, place
from mr2ct.qa.profiles.head.pose import Head
from mr2ct.qa.profiles.head.vault import height_in_vault_mm
from mr2ct.qa.record import Check
from mr2ct.qa.scan import Scan, Voxels, offsets_mm, position_mm

_CLUSTER_MM = 20.0


def check_uncertainty(scan: Scan, head: Head | None, limits: QaLimits) -> Check:
    """Judges the place where the views disagree most."""
    spread_hu, point_mm = worst_cluster(scan, head)
    where = f"by {spread_hu:.0f} HU around {place(point_mm)}"
    reading = Reading("local_spread_hu", spread_hu, f"The model disagrees with itself {where}. Look at the CT there.")
    return judge("uncertainty", [reading], limits, f"At worst, the model disagrees with itself {where}.")


def worst_cluster(scan: Scan, head: Head | None) -> tuple[float, tuple[float, ...]]:
    """The highest mean spread in a 20 mm cube, and its place. In a head only the vault counts."""
    coarse = Voxels(scan.spread_hu, scan.grid).shrunk(_CLUSTER_MM / 5)
    window = [max(1, round(_CLUSTER_MM / step)) for step in coarse.grid.spacing[::-1]]
    local = ndimage.uniform_filter(coarse.voxels, window)
    if head:
        local *= height_in_vault_mm(head, *offsets_mm(coarse.grid, head.centre_mm)) > _CLUSTER_MM / 2
    return float(local.max()), position_mm(coarse.grid, local)
