"""A progress bar for the library's `progress(percent, stage)` calls."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Yields a `progress` function that draws a bar on stderr."""
    from tqdm import tqdm

    layout = "{desc:<10} {percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(total=100, bar_format=layout, miniters=0, mininterval=0.1 if sys.stderr.isatty() else 2) as bar:

        def show(percent: float, stage: str) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(percent - bar.n)

        yield show
