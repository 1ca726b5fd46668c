"""Water-equivalent depths for the report, on the synthetic CT and on its bulk-density copy."""

import numpy as np

from mr2ct.imaging.calibration import Curve
from mr2ct.imaging.hounsfield import bulk_hu
from mr2ct.imaging.path_length import path_lengths_mm, towards_source
from mr2ct.qa.record import PathLength, PathLengths
from mr2ct.qa.scan import Scan

_GANTRY_DEG = np.arange(0, 360, 30)
_INSIDE = Curve("inside the body", (0, 1), (0, 1))


def path_lengths(scan: Scan, point_mm: np.ndarray) -> PathLengths:
    """The depth of a point from twelve gantry angles."""
    box = (scan.box_around(point_mm, 2 * scan.grid.spacing[2])[0], *(slice(0, count) for count in scan.hu.shape[1:]))
    grid, directions = scan.grid.cropped(box), towards_source(_GANTRY_DEG)
    lengths_mm = [
        path_lengths_mm(grid.image(scan.body[box]), point_mm, directions, _INSIDE).clip(0),
        *(path_lengths_mm(grid.image(hu), point_mm, directions) for hu in (scan.hu[box], bulk_hu(scan.hu[box]))),
    ]
    beams = [
        PathLength(gantry_deg=gantry, depth_mm=depth, synthetic_mm=synthetic, bulk_density_mm=bulk)
        for gantry, depth, synthetic, bulk in np.column_stack([_GANTRY_DEG, *lengths_mm]).round(1)
    ]
    return PathLengths(point_lps_mm=tuple(point_mm.round(1).tolist()), beams=beams)
