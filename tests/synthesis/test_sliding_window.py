from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

import mr2ct_models
from mr2ct.bundle.manifest import Network, Tile
from mr2ct.synthesis.sliding_window import SlidingWindow, reoriented, run_sliding_window
from tests.bundles import identity_bundle

ALL_AXES = ["".join(order) for letters in product("LR", "PA", "SI") for order in permutations(letters)]


@pytest.fixture(scope="module")
def identities(tmp_path_factory):
    folders = {n: tmp_path_factory.mktemp("identity") / "ours" for n in (2, 3)}
    return {n: mr2ct_models.load(identity_bundle(folders[n], network=Network(dimensions=n))).open() for n in (2, 3)}


def test_every_axis_order_is_the_one_that_itk_gives():
    voxels = np.arange(24.0).reshape(2, 3, 4)
    for axes in ALL_AXES:
        expected = sitk.GetArrayFromImage(sitk.DICOMOrient(sitk.GetImageFromArray(voxels), axes[::-1]))
        np.testing.assert_array_equal(reoriented(voxels, "SPL", axes), expected)


@pytest.mark.parametrize(("layout", "starts"), [("nnunet", [0, 23, 46]), ("monai", [0, 32, 46])])
def test_each_library_has_its_own_places_for_the_tiles(layout, starts):
    boxes = SlidingWindow((1, 1, 64), Tile(layout=layout)).boxes((1, 1, 110))
    assert [box[2].start for box in boxes] == starts


@settings(max_examples=30)
@given(st.tuples(*[st.integers(1, 14)] * 3), st.sampled_from([2, 3]), st.sampled_from(ALL_AXES), st.data())
def test_an_identity_network_gives_back_any_volume_in_any_view(identities, shape, dimensions, axes, data):
    size = data.draw(st.tuples(*[st.sampled_from([0, 4, 9])] * dimensions))
    tile = Tile(size=size, layout=data.draw(st.sampled_from(["nnunet", "monai"])))
    network = Network(dimensions=dimensions, axes=axes, tile=tile, size_multiple=(1, 4, 2))
    mr = np.random.default_rng(0).random((1, *shape), np.float32)
    view = data.draw(st.integers(0, 2)) if dimensions == 2 else 0
    hu = run_sliding_window(replace(identities[dimensions], network=network), mr, view, lambda _: None)
    np.testing.assert_array_equal(hu, mr[0])


def test_tiles_of_one_value_run_once_for_each_value(identities, monkeypatch):
    session = replace(identities[3], network=Network(dimensions=3, tile=Tile(size=(4, 4, 4), overlap=0)))
    mr, calls, run = np.zeros((1, 4, 4, 40), np.float32), [], type(session).run
    mr[..., 20:], mr[0, 0, 0, 0] = 2, 1
    monkeypatch.setattr(type(session), "run", lambda self, tiles: calls.append(tiles) or run(self, tiles))
    np.testing.assert_array_equal(run_sliding_window(session, mr, 0, lambda _: None), mr[0])
    assert len(calls) == 3
