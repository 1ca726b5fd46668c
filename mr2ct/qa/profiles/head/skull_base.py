"""The part of a head that a model of the cranial vault is not meant for."""

import numpy as np

from mr2ct.qa.profiles.head.pose import Head
from mr2ct.qa.record import NotValidated
from mr2ct.qa.regions import NOT_VALIDATED, BodyBelowPlane, Region
from mr2ct.qa.scan import Scan

# In the head's own frame, a plane from the floor of the orbits to just under the foramen magnum.
_BELOW_CENTRE_MM = 68.0
_UP = np.array([0.0, np.sin(np.radians(12)), np.cos(np.radians(12))])


def below_skull_base(scan: Scan, head: Head) -> tuple[NotValidated | None, Region]:
    """The face, jaw and neck: their figures, if the scan holds any of them, and their region."""
    region = BodyBelowPlane(NOT_VALIDATED, head.points_mm(np.array([0, 0, -_BELOW_CENTRE_MM])), head.axes @ _UP)
    counts = region.on(scan.grid, scan.body).sum(axis=(1, 2))
    if not counts.any():
        return None, region
    figures = NotValidated(
        what="the face, jaw and neck",
        volume_ml=round(counts.sum() * scan.grid.voxel_ml),
        body_percent=round(100 * counts.sum() / np.count_nonzero(scan.body)),
        up_to_z_mm=round(scan.grid.origin[2] + np.flatnonzero(counts)[-1] * scan.grid.spacing[2], 1),
    )
    return figures, region
