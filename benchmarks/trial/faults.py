"""Every kind of fault in the trial, by name."""

import inspect
import zlib

import numpy as np

from benchmarks.trial import patient_faults, scanner_faults

FAULTS = {
    name.replace("_", " "): function
    for module in (scanner_faults, patient_faults)
    for name, function in vars(module).items()
    if inspect.isfunction(function) and function.__module__ == module.__name__ and not name.startswith("_")
}


def spoil(head, kind, strength, seed):
    """The head's MR with one fault, at a place that the seed decides."""
    random = np.random.default_rng(zlib.crc32(f"{seed}/{kind}".encode()))
    return head.grid.image(np.ascontiguousarray(FAULTS[kind](head, strength, random), np.float32))
