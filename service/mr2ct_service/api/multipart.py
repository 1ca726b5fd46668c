"""Writes the parts of a multipart body (form-data, or the related parts of STOW-RS) to numbered files as they come."""

from pathlib import Path, PurePosixPath
from typing import BinaryIO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.exceptions import HTTPException

from mr2ct.bundle.channels import Channels
from mr2ct.core.errors import LimitError, UsageError
from mr2ct_workers.jobs.channel_files import ChannelFileNames
from mr2ct_workers.store.storage import JobFolder

_MALFORMED = "The multipart body is malformed or cut short."
_QUERY_PARAMETERS = (b"model", b"series")


class MultipartWriter:
    """Takes a multipart body piece by piece."""

    def __init__(self, boundary: bytes, folder: JobFolder, max_files: int, channels: Channels = ()) -> None:
        self._folder = folder
        self._max_files = max_files
        self._channel_names = ChannelFileNames(channels)
        self._headers: dict[bytes, bytes] = {}
        self._name, self._value = b"", b""
        self._file: BinaryIO | None = None
        self._count = 0
        self._subfolders: dict[PurePosixPath, int] = {}
        self._complete = False
        if not boundary:
            raise HTTPException(400, "The multipart Content-Type names no boundary.")
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": self._on_header_field,
                    "on_header_value": self._on_header_value,
                    "on_header_end": self._on_header_end,
                    "on_headers_finished": self._on_headers_finished,
                    "on_part_data": self._on_part_data,
                    "on_part_end": self.close,
                    "on_end": self._on_end,
                },
            )
        except FormParserError as error:
            raise HTTPException(400, _MALFORMED) from error

    def write(self, data: bytes) -> None:
        """Takes the next piece of the body."""
        try:
            self._parser.write(data)
        except FormParserError as error:
            raise HTTPException(400, _MALFORMED) from error

    def require_complete(self) -> None:
        """Refuses a body without its closing boundary: it would give a short CT, with no gap to show that."""
        if not self._complete:
            raise HTTPException(400, _MALFORMED)

    def close(self) -> None:
        """Closes the file of the current part."""
        file, self._file = self._file, None
        if file:
            file.close()

    def _on_header_field(self, data: bytes, start: int, end: int) -> None:
        self._name += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def _on_header_end(self) -> None:
        self._headers[self._name.lower()] = self._value
        self._name, self._value = b"", b""

    def _on_headers_finished(self) -> None:
        _, options = parse_options_header(self._headers.get(b"content-disposition"))
        self._headers = {}
        self._count += 1
        if self._count > self._max_files:
            raise LimitError(f"The upload holds more than the limit of {self._max_files:,} files.")
        field = options.get(b"name")
        if field in _QUERY_PARAMETERS and b"filename" not in options:
            raise UsageError("Give `model` and `series` in the query string, not as form fields.")
        if options.get(b"filename") == b"":  # a form's file input that was left empty
            return
        path = self._path(self._folder.reference if field == b"reference" else self._folder.input, options)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("xb")

    def _path(self, root: Path, options: dict[bytes, bytes]) -> Path:
        """The part's file, named by numbers. They keep only what the reader needs: which files shared a folder,
        whether a file was named like a slice, and which channel a volume is.
        """
        name = PurePosixPath(options.get(b"filename", b"").decode("latin-1").replace("\\", "/"))
        subfolder = self._subfolders.setdefault(name.parent, len(self._subfolders))
        if name.name.startswith("._"):
            suffix = ".other"
        elif root == self._folder.input and (channel_name := self._channel_names.stored_name(name)):
            return root / str(subfolder) / channel_name
        elif name.suffix.lower() in (".dcm", ".ima"):
            suffix = ".dcm"
        else:
            suffix = "" if any(map(str.isdigit, name.name)) and not name.suffix[1:].isalpha() else ".other"
        return root / str(subfolder) / f"{self._count:06}{suffix}"

    def _on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._file:
            self._file.write(memoryview(data)[start:end])

    def _on_end(self) -> None:
        self._complete = True
