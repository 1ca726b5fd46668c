"""Check `resolution`: whether the MR's voxels are fine enough."""

from mr2ct.bundle.limits import QaLimits
from mr2ct.qa.judge import Reading, judge
from mr2ct.qa.record import Check


def check_resolution(spacing_mm: tuple[float, ...], limits: QaLimits) -> Check:
    """Judges the widest of the MR's three spacings."""
    voxels = f"The MR's voxels lie {' × '.join(f'{step:.3g}' for step in spacing_mm)} mm apart"
    reading = Reading(
        "slice_spacing_mm", max(spacing_mm), f"{voxels}, which blurs thin bone. Scan with thinner slices."
    )
    return judge("resolution", [reading], limits, f"{voxels}.")
