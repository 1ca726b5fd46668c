"""Catches a Dixon scan whose water and fat images are swapped, wholly or in a part such as one leg.

Scanners do swap them, and label each as the other. Under the skin lies more fat than deep in the body; in a swap it
seems to be less.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.bundle.channels import Channel
from mr2ct.core.errors import InputError
from mr2ct.imaging.grid import Box, Grid, bounding_box
from mr2ct.synthesis.mr_body import mr_body

UNDER_SKIN_MM = (2.0, 8.0)
DEEP_FROM_MM = 15.0
# How far the share of fat under the skin may lie below that in the depth. A fatty tumour can fill a small part.
LEAST_LEAD, LEAST_LEAD_IN_A_PART = -0.03, -0.35
WHOLE = "the whole scan"
_SAMPLE_MM = 2.0
_LEAST_LAYER_ML = 10.0
_STATIONS = 3


def refuse_swapped_water_and_fat(images: Sequence[sitk.Image], channels: Sequence[Channel]) -> None:
    """Raises if the pixels contradict the channels that are named water or fat. The images share a grid along LPS."""
    leads = dict(fat_leads(images, channels))
    swapped = [
        place for place, lead in leads.items() if lead < (LEAST_LEAD if place == WHOLE else LEAST_LEAD_IN_A_PART)
    ]
    if swapped:
        where = WHOLE if WHOLE in swapped else f"a part of the scan ({'; '.join(swapped)})"
        raise InputError(
            f"Water and fat seem to be swapped in {where}: the fat under the skin shows as water. "
            "Check which series is which. If the scanner swapped them, reconstruct or scan again."
        )


def fat_leads(images: Sequence[sitk.Image], channels: Sequence[Channel]) -> Iterator[tuple[str, float]]:
    """For each part of the body that shows enough skin, the share of fat under the skin less that in the depth."""
    if len(channels) < 2 or not any(channel.tissue for channel in channels):
        return
    steps = [max(1, int(_SAMPLE_MM / spacing)) for spacing in images[0].GetSpacing()]
    sampled = [image[:: steps[0], :: steps[1], :: steps[2]] for image in images]
    grid = Grid.of(sampled[0])
    signals = [sitk.GetArrayFromImage(image) for image in sampled]
    alone = {channel.tissue: signal for channel, signal in zip(channels, signals, strict=True) if channel.tissue}
    total = np.sum(list(alone.values()) if len(alone) == 2 else signals, axis=0)
    fat = alone["fat"] if "fat" in alone else total - alone["water"]

    body = mr_body(grid.image(total))
    # Depths are taken within slices, and from air only: an edge of the scan is no skin.
    depth_mm = np.zeros(body.shape, np.float32)
    for z in np.flatnonzero(~body.all(axis=(1, 2))):
        depth_mm[z] = ndimage.distance_transform_edt(body[z], grid.spacing[1::-1])
    layers = (depth_mm > UNDER_SKIN_MM[0]) & (depth_mm <= UNDER_SKIN_MM[1]), depth_mm > DEEP_FROM_MM
    for place, box in _parts(body):
        if all(np.count_nonzero(layer[box]) * grid.voxel_ml >= _LEAST_LAYER_ML for layer in layers):
            under_skin, deep = (fat[box][layer[box]].sum() / total[box][layer[box]].sum() for layer in layers)
            yield place, float(under_skin - deep)


def _parts(body: np.ndarray) -> Iterator[tuple[str, Box]]:
    """The whole, and each side of each third along the patient."""
    yield WHOLE, (slice(None),)
    if box := bounding_box(body):
        ends = np.linspace(box[0].start, box[0].stop, _STATIONS + 1).astype(int)
        middle = (box[2].start + box[2].stop) // 2
        for third, start, stop in zip(("lower", "middle", "upper"), ends, ends[1:], strict=False):
            for side, columns in (("right", slice(middle)), ("left", slice(middle, None))):
                yield f"{third} third, {side}", (slice(start, stop), slice(None), columns)
