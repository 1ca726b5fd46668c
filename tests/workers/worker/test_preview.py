import gzip
import json

import numpy as np
import pytest

from mr2ct.imaging.grid import Grid
from mr2ct.qa.regions import NOT_VALIDATED, BodyBelowPlane
from mr2ct.synthesis.synthesize import Synthesis
from mr2ct_workers.worker import preview


@pytest.mark.parametrize(("max_voxels", "step_x"), [(1000, 1), (200, 2)])
def test_the_preview_holds_the_cts_own_values_and_places(tmp_path, monkeypatch, max_voxels, step_x):
    monkeypatch.setattr(preview, "MAX_VOXELS", max_voxels)
    grid, generator = Grid((9, 7, 5), (1.0, 2.0, 3.0), (-4.0, 5.0, 6.0)), np.random.default_rng(0)
    hu = generator.integers(-1024, 3000, grid.size[::-1]).astype(np.float32)
    body = generator.random(hu.shape) < 0.7
    images = map(grid.image, (hu, hu / 3000, body, np.full_like(hu, 320)))
    below = BodyBelowPlane(NOT_VALIDATED, np.array([0, 0, 10.0]), np.array([0, 0, 1.0]))
    preview.write_preview(Synthesis(*images, detached=()), [below], tmp_path / "preview.gz")

    line, _, voxels = gzip.decompress((tmp_path / "preview.gz").read_bytes()).partition(b"\n")
    header = json.loads(line)
    columns, rows, slices = header["size"]
    planes = np.frombuffer(voxels, np.uint8).reshape(slices, 5, rows, columns)
    _, spread, high, low, bits = planes.swapaxes(0, 1).astype(int)
    assert (header["origin_mm"], header["spacing_mm"]) == ([-4, 5, 6], [step_x, 2, 3])
    assert np.array_equal(high * 256 + low - 1024, np.where(body, hu, -1000)[..., ::step_x])
    assert set(spread.flat) == {320 / header["uncertainty_step_hu"]}
    assert [structure["name"] for structure in header["structures"]] == ["BODY", NOT_VALIDATED]
    assert np.array_equal(bits, body[..., ::step_x] * np.array([3, 3, 1, 1, 1])[:, None, None])
