"""Gathers the places that the checks doubt, for `qa.json` and for the structure `DOUBT`."""

from collections.abc import Iterable, Sequence

import numpy as np

from mr2ct.qa.judge import Reading
from mr2ct.qa.record import Check, Doubt
from mr2ct.qa.regions import DOUBT, MaskRegion, Region
from mr2ct.qa.scan import Scan, Voxels, largest_piece


def locate_doubts(judged: Iterable[tuple[Check, Sequence[Reading]]], scan: Scan) -> tuple[list[Doubt], Region | None]:
    """The place of each reading that is outside its limit and has one, and the region that holds them all."""
    doubts = []
    union = np.zeros(scan.body.shape, bool)
    for check, readings in judged:
        flagged = {one.name for one in check.measurements if one.level != "pass" and check.limit}
        for reading in readings:
            if reading.name in flagged and reading.find and (voxels := reading.find()).any():
                union |= voxels
                doubts.append(
                    Doubt(
                        check=check.name,
                        measure=reading.name,
                        centre_lps_mm=scan.grid.centre_of(largest_piece(voxels)),
                        volume_ml=round(scan.volume_ml(voxels), 1),
                    )
                )
    return doubts, MaskRegion(DOUBT, Voxels(union, scan.grid)) if doubts else None
