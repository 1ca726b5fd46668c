"""The files of an export, whether it is a folder, a ZIP or one file. Nothing is unpacked to disk."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from mr2ct.core.errors import InputError, LimitError
from mr2ct.core.settings import Settings

_ZIP_MAGIC = b"PK"
_ENCRYPTED = 0x1
_ZIP_ENTRY_KINDS = (b"\x03\x04", b"\x05\x06")
_BYTES_PER_DIRECTORY_ENTRY = 400  # 46 bytes, a name and extra fields
_DAMAGED_ZIP = "The ZIP archive is damaged or truncated. Pack the export again."


@dataclass(frozen=True)
class File:
    """One file. `name` is relative to the export; it may hold a patient's name, so it goes into no message."""

    name: PurePosixPath
    size: int
    opener: Callable[[], Any] = field(compare=False, repr=False)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Opens the file. This works only inside the `open_export` block that listed this file."""
        try:
            with self.opener() as stream:
                yield stream
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError("A compressed file is damaged or truncated. Export and pack it again.") from error

    def in_memory(self) -> "File":
        """Returns the same file, read once and for all."""
        with self.open() as stream:
            return File(self.name, self.size, partial(io.BytesIO, stream.read()))


@contextmanager
def open_export(path: Path, settings: Settings) -> Iterator[list[File]]:
    """Lists the files of an export, within the limits. A ZIP inside a folder is read too; one inside a ZIP is not."""
    if not path.exists():
        raise InputError("The input does not exist. Give a folder, a ZIP, a DICOM file or a NIfTI file.")
    with ExitStack() as archives:
        files = []
        size = 0
        for file in _list(path, archives, settings):
            files.append(file)
            size += file.size
            if len(files) > settings.max_files:
                raise _too_many_files(settings)
            if size > settings.max_unpacked_bytes:
                raise LimitError(
                    f"The input unpacks to more than the limit of {settings.max_unpacked_bytes:,} bytes. "
                    "Send fewer series at a time."
                )
        yield [file for file in files if not _is_system_file(file.name)]


def _list(path: Path, archives: ExitStack, settings: Settings) -> Iterator[File]:
    root = path if path.is_dir() else path.parent
    for member in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if not member.is_file():
            continue
        name = PurePosixPath(member.relative_to(root).as_posix())
        with member.open("rb") as stream:
            head = stream.read(4)
        if head[:2] == _ZIP_MAGIC and head[2:] in _ZIP_ENTRY_KINDS:
            packed = archives.enter_context(_ZipStream(member))
            yield from _list_zip(archives.enter_context(_open_zip(packed, settings)), name)
        else:
            yield File(name, member.stat().st_size, partial(member.open, "rb"))


class _ZipStream(io.BufferedReader):
    """A ZIP file that refuses any one read of more than `longest_read` bytes, while that is set."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self.longest_read: int | None = None

    def read(self, size: int | None = -1) -> bytes:
        if size and self.longest_read and size > self.longest_read:
            raise OverflowError
        return super().read(size)


def _open_zip(stream: _ZipStream, settings: Settings) -> zipfile.ZipFile:
    """ZipFile loads the whole directory in one read, so a huge one is refused before any of it is parsed."""
    stream.longest_read = _BYTES_PER_DIRECTORY_ENTRY * max(settings.max_files, 1000)
    try:
        archive = zipfile.ZipFile(stream)
    except OverflowError:
        raise _too_many_files(settings) from None
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise InputError(_DAMAGED_ZIP) from error
    stream.longest_read = None
    return archive


def _list_zip(archive: zipfile.ZipFile, prefix: PurePosixPath) -> Iterator[File]:
    for entry in archive.infolist():
        if entry.filename.endswith("/"):
            continue
        if entry.flag_bits & _ENCRYPTED:
            raise InputError("The ZIP archive is encrypted. Pack the export again without a password.")
        name = prefix / entry.filename.replace("\\", "/").lstrip("/")
        yield File(name, entry.file_size, partial(_open_entry, archive, entry))


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> BinaryIO:
    try:
        # Header parsing makes thousands of tiny reads, which the buffer answers in C.
        return io.BufferedReader(archive.open(entry), 2**13)  # type: ignore[type-var]
    except NotImplementedError as error:
        raise InputError(
            "The ZIP archive uses a compression method that cannot be read, such as Deflate64. "
            "Pack it with plain Deflate, or give the unpacked folder."
        ) from error
    except (ValueError, OSError) as error:
        raise InputError(_DAMAGED_ZIP) from error


def _is_system_file(name: PurePosixPath) -> bool:
    return "__MACOSX" in name.parts or name.name.startswith("._")


def _too_many_files(settings: Settings) -> LimitError:
    return LimitError(f"The input holds more than the limit of {settings.max_files:,} files. Send fewer at a time.")
