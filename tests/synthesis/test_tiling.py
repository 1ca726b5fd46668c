import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mr2ct.synthesis.tiling import Tiling, fuse, largest_tiling, paper_tiling


def triples(low, high):
    return st.tuples(*[st.integers(low, high)] * 3)


@st.composite
def tilings(draw):
    tile = draw(triples(4, 20))
    overlap = tuple(draw(st.integers(0, side * 2 // 3)) for side in tile)
    return Tiling(tile, overlap, draw(triples(1, 8)), draw(st.booleans()))


@given(triples(1, 30), tilings(), st.integers(1, 10**5))
def test_an_identity_network_gives_back_its_input_exactly(shape, tiling, batch_voxels):
    def identity(tiles):
        assert not np.mod(tiles.shape[1:], tiling.multiple).any()
        return tiles

    volume = np.random.default_rng(0).normal(0, 500, shape).astype(np.float32)
    np.testing.assert_array_equal(fuse(volume, tiling, identity, batch_voxels), volume)


@pytest.mark.parametrize("shape", [(45, 50, 67), (20, 50, 67)])
@pytest.mark.parametrize("blend", [False, True])
def test_large_patches_neither_shift_a_cube_nor_leave_a_shell_of_water(shape, blend):
    volume, tiling = np.zeros(shape, np.float32), Tiling((32,) * 3, (4,) * 3, (1, 1, 1), blend)
    volume[5:15, 25:35, 28:40] = 0.5
    np.testing.assert_array_equal(fuse(volume, tiling, lambda tiles: tiles, 1), volume)
    assert (fuse(volume, tiling, lambda tiles: np.full_like(tiles, -1000), 1) == -1000).all()


def test_the_papers_tiling_is_the_plain_mean_of_its_patches():
    volume = np.random.default_rng(0).random((9, 80, 75), np.float32)
    total, count = np.zeros(volume.shape), np.zeros(volume.shape)
    for z in (0, 3, 4):
        for y in (0, 8, 16):
            for x in (0, 8, 11):
                patch = np.s_[z : z + 5, y : y + 64, x : x + 64]
                total[patch] += volume[patch] - volume[patch][0, 0, 0]
                count[patch] += 1
    fused = fuse(volume, paper_tiling(3, (1, 4, 4)), lambda tiles: tiles - tiles[:, :1, :1, :1], 10**5)
    np.testing.assert_allclose(fused, total / count, atol=1e-5)


def test_blending_leaves_no_seam_between_tiles_that_disagree():
    volume = np.zeros((1, 1, 48), np.float32)
    volume[..., 16:] = 100
    tiling = Tiling((1, 1, 32), (0, 0, 16), (1, 1, 1), blend=True)
    row = fuse(volume, tiling, lambda tiles: np.broadcast_to(tiles[..., :1], tiles.shape), 1)[0, 0]
    assert (row[0], row[-1]) == (0, 100)
    assert 0 <= np.diff(row).min() <= np.diff(row).max() < 13


@given(triples(1, 900), st.integers(150_000, 10**7))
def test_the_fast_tiling_keeps_within_its_budget(shape, max_voxels):
    tiling = largest_tiling(shape, (6, 32, 32), (1, 4, 4), max_voxels)
    assert math.prod(tiling.tile) <= max_voxels
    if math.prod(np.add(shape, (0, 3, 3))) <= max_voxels:
        assert len(tiling.boxes(shape)) == 1
