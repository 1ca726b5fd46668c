"""Files and folders that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from mr2ct.core.errors import UsageError


def require_free(output: Path) -> None:
    """Refuses an output folder that holds anything: results never replace earlier ones."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise UsageError(f"{output} already exists and is not empty. Nothing is overwritten: name a new folder.")


@contextmanager
def published_folder(output: Path) -> Iterator[Path]:
    """Yields a hidden folder to fill, which becomes `output` if the block succeeds."""
    require_free(output)
    output = output.resolve()
    # An empty folder that is already there may be a mount point or someone's working directory, so it is kept.
    home = output if output.exists() else output.parent
    staging = home / f".{output.name[:100]}.partial-{secrets.token_hex(4)}"
    try:
        staging.mkdir(parents=True)
    except (PermissionError, NotADirectoryError) as error:
        raise UsageError(f"{output} cannot be written: {error.strerror}. Name another folder.") from None
    moved = []
    try:
        yield staging
        if home != output:
            try:
                staging.rename(output)
            except OSError:
                require_free(output)
                raise
        elif list(output.iterdir()) != [staging]:
            require_free(output)
        else:
            for entry in sorted(staging.iterdir(), key=Path.is_dir):  # the CT's folder comes last
                moved.append(entry.rename(output / entry.name))
    except BaseException:
        for entry in moved:
            entry.rename(staging / entry.name)
        raise
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def replaced_file(path: Path) -> Iterator[Path]:
    """Yields a hidden file to write, which becomes `path`. A reader or a crash finds the old file or the new one."""
    draft = path.with_name(f".partial-{secrets.token_hex(4)}-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_text(path: Path, text: str) -> None:
    """Writes UTF-8 text in place of a file, all at once."""
    with replaced_file(path) as draft:
        draft.write_text(text, "utf-8")


def flush(path: Path) -> None:
    """Makes a file, or a folder's list of names, outlast a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def flush_tree(folder: Path) -> None:
    """Makes a folder outlast a power cut. Flushing its files side by side lets the disk commit them together."""
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(flush, [folder, *folder.rglob("*")]))
