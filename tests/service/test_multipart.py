import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from mr2ct_service.api.multipart import MultipartWriter
from mr2ct_workers.store.storage import JobFolder, files_in

# Pieces that look like the boundary, without ever being it.
contents = st.lists(st.sampled_from([b"\r\n", b"--", b"\r\n--edg", b"\0", b"\xff"]), max_size=8).map(b"".join)


@given(st.lists(st.tuples(st.booleans(), contents), min_size=1, max_size=5), st.integers(1, 50))
def test_each_part_arrives_whole_however_the_body_is_cut(parts, piece_bytes):
    headers = {
        True: b'Content-Disposition: form-data; name="reference"; filename="1.dcm"',
        False: b"Content-Type: application/dicom",
    }
    body = b"".join(b"--edge\r\n%b\r\n\r\n%b\r\n" % (headers[kind], data) for kind, data in parts) + b"--edge--"
    with tempfile.TemporaryDirectory() as scratch:
        folder = JobFolder(Path(scratch))
        writer = MultipartWriter(b"edge", folder, max_files=5)
        for start in range(0, len(body), piece_bytes):
            writer.write(body[start : start + piece_bytes])
        writer.require_complete()
        for is_reference, root in ((True, folder.reference), (False, folder.input)):
            expected = [data for kind, data in parts if kind == is_reference]
            assert [path.read_bytes() for path in files_in(root)] == expected
