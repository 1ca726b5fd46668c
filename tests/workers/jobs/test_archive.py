import io
import random
import tempfile
import zipfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from mr2ct_workers.jobs.archive import zip_chunks, zip_size


@settings(max_examples=30)
@given(st.lists(st.sampled_from([0, 1, 600_000, 2**20 + 1]), max_size=5))
def test_the_streamed_zip_holds_the_files_and_has_the_announced_length(sizes):
    contents = {f"{number}.dcm": random.Random(number).randbytes(size) for number, size in enumerate(sizes)}
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in contents]
        for path in files:
            path.write_bytes(contents[path.name])
        data = b"".join(zip_chunks(files))
        assert len(data) == zip_size(files)
    archive = zipfile.ZipFile(io.BytesIO(data))
    assert {name: archive.read(name) for name in archive.namelist()} == contents
