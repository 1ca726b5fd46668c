"""`ct.zip`. It is packed whenever it is needed, so that no CT is stored twice. The same files give the same bytes."""

import hashlib
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

_IN_MEMORY_BYTES = 64 * 2**20


def pack_zip(files: Sequence[Path], scratch: Path) -> tuple[IO[bytes], str]:
    """Returns an open ZIP of the files, and its SHA-256. A large one goes to a nameless file in `scratch`."""
    packed = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(scratch))  # noqa: SIM115 (the caller closes it)
    with zipfile.ZipFile(packed, "w") as archive:
        for path in files:
            archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes())
    packed.seek(0)
    sha256 = hashlib.file_digest(packed, "sha256").hexdigest()
    packed.seek(0)
    return packed, sha256
