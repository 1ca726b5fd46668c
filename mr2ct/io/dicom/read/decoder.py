"""Turns one instance's pixel data into stored values.

Run as a program, it does so for a pickled list on standard input. It imports little, so that it starts quickly.
"""

import os
import pickle
import sys
from typing import Any

import numpy as np
from pydicom import uid
from pydicom.pixels import get_decoder

# The transfer syntax, the value of PixelData, and pydicom's description of the pixels.
Encoded = tuple[uid.UID, bytes, dict[str, Any]]


def decode(encoded: Encoded) -> np.ndarray:
    """Returns the stored values, indexed (frame, row, column)."""
    syntax, data, options = encoded
    # Pillow survives more damage than GDCM, but reads only JPEG 2000 well.
    plugin = "pillow" if syntax in uid.JPEG2000TransferSyntaxes else ""
    stored, _ = get_decoder(syntax).as_array(data, decoding_plugin=plugin, **options)
    return stored.reshape(options["number_of_frames"], options["rows"], options["columns"])


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # whatever a decoder prints must not mix with the answer
        pickle.dump([decode(encoded) for encoded in pickle.load(sys.stdin.buffer)], answer)
