"""The cores that this process may use."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int = CORES) -> Iterator[Result]:
    """Like `map`, for work that releases the GIL. An error, here or in the caller, drops what has not started."""
    pool = ThreadPoolExecutor(max(1, threads))
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)
