"""The volume that the review page scrolls through. The worker writes it, since the gateway decodes no pixels.

Inside the gzip: one line of JSON (`size`, `spacing_mm`, `origin_mm`, all as x, y, z in LPS; `uncertainty_step_hu`;
`structures`), then for each slice five planes of bytes, x fastest: the MR, the uncertainty, the high and low byte of
HU + 1024, and one bit for each structure. Release 0.1.0 wrote no structures and four planes.
"""

import json
import math
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.qa.regions import COLOURS, Region
from mr2ct.result.writing import BODY_COLOUR
from mr2ct.synthesis.synthesize import Synthesis

MAX_VOXELS = 24_000_000
_HU_OFFSET = 1024
_UNCERTAINTY_STEP_HU = 16
_GREYS = 85  # finer steps would store mostly noise
_GZIP_WINDOW = 31


def write_preview(synthesis: Synthesis, regions: Sequence[Region], path: Path) -> None:
    """Writes the MR, the CT, its uncertainty, the outline and the regions that the checks have marked."""
    grid = Grid.of(synthesis.ct)
    steps = _steps(grid)
    sample = tuple(slice(None, None, step) for step in steps[::-1])
    images = (synthesis.mr, synthesis.uncertainty, synthesis.ct, synthesis.body)
    mr, spread, hu, body = (sitk.GetArrayViewFromImage(image)[sample] for image in images)
    spacing_mm = tuple(spacing * step for spacing, step in zip(grid.spacing, steps, strict=True))
    sampled = Grid(hu.shape[::-1], spacing_mm, grid.origin)
    body = body > 0
    bits = body.astype(np.uint8)
    for number, region in enumerate(regions, 1):
        bits[region.on(sampled, body)] |= 1 << number
    header = {
        "size": sampled.size,
        "spacing_mm": sampled.spacing,
        "origin_mm": sampled.origin,
        "uncertainty_step_hu": _UNCERTAINTY_STEP_HU,
        "structures": [{"name": "BODY", "colour": BODY_COLOUR}]
        + [{"name": region.name, "colour": COLOURS[region.name]} for region in regions],
    }
    sparse = mr[::2, ::4, ::4]
    black, white = float(sparse.min()), float(np.percentile(sparse, 99.7))
    packer = zlib.compressobj(1, wbits=_GZIP_WINDOW, strategy=zlib.Z_RLE)
    with path.open("wb") as file:
        file.write(packer.compress(json.dumps(header).encode() + b"\n"))
        for z in range(len(hu)):
            stored = np.clip(np.where(body[z], hu[z], AIR_HU) + (_HU_OFFSET + 0.5), 0, 2**16 - 1).astype(np.uint16)
            grey = _bytes_of((mr[z] - black) * (_GREYS / (white - black or 1)), _GREYS) * (255 // _GREYS)
            planes = (grey, _bytes_of(spread[z] / _UNCERTAINTY_STEP_HU, 255), stored >> 8, stored, bits[z])
            file.write(packer.compress(np.array(planes).astype(np.uint8).tobytes()))
        file.write(packer.flush())


def _steps(grid: Grid) -> list[int]:
    """Every how many voxels one is kept along x, y and z. The finest axis gives way first."""
    steps = [1, 1, 1]
    while math.prod(math.ceil(size / step) for size, step in zip(grid.size, steps, strict=True)) > MAX_VOXELS:
        steps[int(np.argmin(np.multiply(grid.spacing, steps)))] += 1
    return steps


def _bytes_of(values: np.ndarray, highest: int) -> np.ndarray:
    values += 0.5
    return np.clip(values, 0, highest, out=values).astype(np.uint8)
