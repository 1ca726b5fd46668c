"""Arrays as pictures inside a self-contained page. Rows run from the top of the picture down."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

Colour = tuple[int, int, int]
HEAT: Sequence[Colour] = ((0, 0, 0), (60, 20, 110), (170, 45, 100), (240, 120, 30), (255, 245, 170))
BLUE_WHITE_RED: Sequence[Colour] = ((30, 80, 170), (255, 255, 255), (190, 35, 40))


def windowed(plane: np.ndarray, low: float, high: float) -> np.ndarray:
    """Grey levels, with `low` black and `high` white."""
    return (np.clip((plane - low) / ((high - low) or 1), 0, 1) * 255).astype(np.uint8)


def coloured(grey: np.ndarray, ramp: Sequence[Colour] = HEAT) -> np.ndarray:
    """Grey levels as RGB, along a ramp of colours."""
    stops = np.linspace(0, 255, len(ramp))
    table = np.column_stack([np.interp(np.arange(256), stops, channel) for channel in zip(*ramp, strict=True)])
    return table.astype(np.uint8)[grey]


def tinted(picture: np.ndarray, opacity: np.ndarray, colour: Colour) -> np.ndarray:
    """A grey or RGB picture under a colour. `opacity` is a mask, or runs from 0 to 1."""
    below, share = np.atleast_3d(picture), opacity.astype(np.float32)[..., None]
    return (below * (1 - share) + np.array(colour, np.float32) * share).astype(np.uint8)


def edge(mask: np.ndarray) -> np.ndarray:
    """The pixels of a mask that touch its outside."""
    padded = np.pad(mask, 1)
    return mask & ~(padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:])


def data_uri(picture: np.ndarray, pixel_mm: tuple[float, float] = (1, 1), form: str = "PNG") -> str:
    """A grey or RGB picture as PNG or JPEG, with square pixels. `pixel_mm` is a pixel's height, then its width."""
    image = Image.fromarray(np.ascontiguousarray(picture))
    height, width = np.multiply(picture.shape[:2], pixel_mm) / min(pixel_mm)
    buffer = io.BytesIO()
    image.resize((round(width), round(height)), Image.Resampling.BILINEAR).save(
        buffer, form, compress_level=1, quality=92
    )
    return f"data:image/{form.lower()};base64,{base64.b64encode(buffer.getvalue()).decode()}"
