"""A ZIP that is made as it is sent, so that no CT is stored twice. The same files always give the same bytes."""

import hashlib
import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

_MEMBER_OVERHEAD_BYTES = 30 + 46  # its local header, and its entry in the central directory
_END_RECORD_BYTES = 22
_CHUNK_BYTES = 128 * 1024


class _Window(io.BytesIO):
    """The part of a growing file that has not been sent yet. zipfile seeks back only within the current member."""

    sent = 0

    def tell(self) -> int:
        return self.sent + super().tell()

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        return self.sent + super().seek(position - self.sent, whence)

    def take(self) -> bytes:
        data = self.getvalue()
        self.sent += len(data)
        self.seek(self.sent)
        self.truncate()
        return data


def zip_chunks(files: Sequence[Path]) -> Iterator[bytes]:
    window = _Window()
    with zipfile.ZipFile(window, "w") as archive:
        for path in files:
            archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes())
            if window.tell() - window.sent > _CHUNK_BYTES:
                yield window.take()
    yield window.take()


def zip_size(files: Sequence[Path]) -> int | None:
    """The length of `zip_chunks`, unless the archive is so large that it needs ZIP64 records."""
    members = sum(_MEMBER_OVERHEAD_BYTES + 2 * len(path.name) + path.stat().st_size for path in files)
    return members + _END_RECORD_BYTES if members * 1.05 < zipfile.ZIP64_LIMIT else None


def zip_sha256(files: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for chunk in zip_chunks(files):
        digest.update(chunk)
    return digest.hexdigest()
