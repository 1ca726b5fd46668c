import hashlib
import io
import zipfile

import pytest

from mr2ct_workers.jobs import archive


@pytest.mark.parametrize("in_memory_bytes", [2**20, 100])
def test_the_same_files_give_the_same_zip_and_leave_nothing_behind(tmp_path, monkeypatch, in_memory_bytes):
    contents = {"1.dcm": b"", "2.dcm": bytes(range(256)) * 50}
    files = [tmp_path / name for name in contents]
    for path in files:
        path.write_bytes(contents[path.name])
    first, first_sha256 = archive.pack_zip(files, tmp_path)
    files[0].touch()
    monkeypatch.setattr(archive, "_IN_MEMORY_BYTES", in_memory_bytes)
    second, sha256 = archive.pack_zip(files, tmp_path)
    with first, second:
        data = second.read()
        assert sorted(tmp_path.iterdir()) == files
    assert first_sha256 == sha256 == hashlib.sha256(data).hexdigest()
    unpacked = zipfile.ZipFile(io.BytesIO(data))
    assert {name: unpacked.read(name) for name in unpacked.namelist()} == contents
