from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

import mr2ct
import mr2ct_models
from mr2ct.bundle.manifest import VIEWS, Network
from mr2ct.imaging.grid import Grid
from mr2ct.synthesis.preprocess import correct_bias, to_model_grid
from mr2ct.synthesis.views import ViewResult, ViewRunner
from tests.bundles import identity_bundle, stub_bundle
from tests.io.dicom.series import centroid_mm

array = sitk.GetArrayFromImage
NETWORKS = {
    "2d": Network(dimensions=2, views=VIEWS, size_multiple=(1, 32, 32)),
    "3d": Network(dimensions=3, size_multiple=(1, 4, 4), tile_overlap=(2, 8, 8)),
}


def image_of(voxels, spacing=(1, 1, 1)):
    return Grid(voxels.shape[::-1], spacing, (-5, 3, 9)).image(voxels.astype(np.float32))


@pytest.fixture(scope="module")
def identities(tmp_path_factory):
    folder = tmp_path_factory.mktemp("identities")
    return {name: mr2ct_models.load(identity_bundle(folder / name, network=one)) for name, one in NETWORKS.items()}


@settings(max_examples=25)
@given(st.tuples(*[st.integers(2, 75)] * 3), st.sampled_from(list(NETWORKS)), st.sampled_from(["fast", "paper"]))
def test_an_identity_model_gives_back_any_shape_exactly(identities, shape, network, tiling):
    voxels = np.random.default_rng(0).uniform(-1, 3000, shape).astype(np.float32)
    voxels[: shape[0] // 2] = 0
    image = image_of(voxels)
    ct = mr2ct.synthesize(image, identities[network], tiling, settings=mr2ct.Settings(tile_memory_mb=16)).ct
    np.testing.assert_array_equal(array(ct), voxels)
    assert Grid.of(ct) == Grid.of(image)


@pytest.mark.parametrize("shape", [(1, 40, 50), (40, 1, 50), (40, 50, 1)])
def test_a_single_slice_runs_in_its_own_plane(identities, shape):
    voxels = np.random.default_rng(0).uniform(0, 99, shape).astype(np.float32)
    np.testing.assert_array_equal(array(mr2ct.synthesize(image_of(voxels), identities["2d"]).ct), voxels)


@settings(max_examples=20)
@given(st.integers(0, 2**32 - 1), st.tuples(*[st.sampled_from([0.3, 0.45, 0.9, 1.0, 1.7])] * 3), st.booleans())
def test_resampling_keeps_a_blob_in_place(seed, spacing, left_handed):
    axes = Rotation.random(rng=seed).as_matrix() * (1, 1, -1 if left_handed else 1)
    size = tuple(round(34 / step) for step in spacing)
    voxels = np.zeros(size[::-1], np.float32)
    voxels[size[2] // 2 - 1, size[1] // 2 + 1, size[0] // 2] = 1
    blob = ndimage.gaussian_filter(voxels, np.divide(2.5, spacing[::-1]))
    image = Grid(size, spacing, (4, -80, 33), tuple(axes.ravel())).image(blob)
    assert np.linalg.norm(centroid_mm(to_model_grid(image, (1.5, 1.5, 2))) - centroid_mm(image)) < 0.05


@given(st.integers(9, 40), st.data())
def test_planes_between_are_interpolated_in_place(count, data):
    start = data.draw(st.integers(0, count - 1))
    wanted = range(start, data.draw(st.integers(start + 1, count)))
    curve = (np.arange(count, dtype=np.float32) ** 2).reshape(-1, 1, 1)
    planes = ViewResult(curve[::2], 2).planes(wanted)
    inner = [index for index, plane in enumerate(wanted) if plane % 2 == 0 or 3 <= plane < count - 3]
    assert len(planes) == len(wanted)
    np.testing.assert_array_equal(planes[inner], curve[start:][inner])


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_crops_grow_until_the_network_says_air(tmp_path, network, device):
    """With the name "cuda", the CPU session is cropped and batched as a GPU's would be."""
    model = mr2ct_models.load(stub_bundle(tmp_path / "line", gain=1000.0, ceiling=np.inf, network=NETWORKS[network]))
    mr, region = np.zeros((3, 160, 150), np.float32), np.zeros((3, 160, 150), bool)
    mr[:, 20:140, 60:80], region[:, 70:80, 55:85] = 1, True
    runner = ViewRunner(replace(model.open(), device=device), model.manifest.network, "fast", 2**26)
    np.testing.assert_array_equal(runner.run(mr, region, lambda _: None).computed, mr * 1000 - 1000)


def test_the_body_has_both_limbs_and_their_cavities_but_no_marker(tmp_path):
    voxels = np.zeros((40, 60, 100))
    voxels[:, 10:50, 5:40] = voxels[:, 10:50, 50:85] = 100
    voxels[:, 25:35, 15:25] = 0
    body = np.zeros_like(voxels)
    body[:, 10:50, 5:40] = body[:, 10:50, 50:85] = 1
    voxels[20:25, 30:35, 91:96] = 300
    result = mr2ct.synthesize(image_of(voxels), mr2ct_models.load(stub_bundle(tmp_path / "line")))
    np.testing.assert_array_equal(array(result.body), body)
    assert [(one.centre_lps_mm, one.volume_ml) for one in result.detached] == [((88, 35, 31), 0.125)]
    assert array(result.patient_ct)[22, 32, 93] == -1000


@pytest.mark.parametrize(("profile", "detached_ml"), [("head", [40]), ("limb", []), (None, [])])
def test_beside_a_head_a_pad_is_no_body(profile, detached_ml, tmp_path):
    voxels = np.zeros((40, 60, 50))
    voxels[:, 5:55, 5:25] = voxels[10:35, 10:35, 35:39] = 100
    bundle = stub_bundle(tmp_path / "line", spacing_mm=(2, 2, 4), qa={"profile": profile})
    result = mr2ct.synthesize(image_of(voxels, (2, 2, 4)), mr2ct_models.load(bundle))
    assert [one.volume_ml for one in result.detached] == detached_ml


def test_n4_runs_only_where_the_manifest_asks(tmp_path):
    tissue = np.random.default_rng(0).normal(100, 2, (24, 24, 24))
    image = image_of(tissue * np.linspace(0.75, 1.25, 24))
    plain, corrected = (
        array(mr2ct.synthesize(image, mr2ct_models.load(identity_bundle(tmp_path / str(n4), n4=n4))).ct)
        for n4 in (False, True)
    )
    np.testing.assert_array_equal(plain, array(image))
    assert corrected.std() < plain.std() / 2
    assert correct_bias(image[:, :, 3:4]).GetSize() == (24, 24, 1)


@pytest.mark.parametrize(
    ("value", "cause"), [(0, "blank"), (7, "blank"), (np.nan, "not finite"), (np.inf, "not finite")]
)
def test_an_mr_without_signal_is_refused(tiny_bundle, value, cause):
    with pytest.raises(mr2ct.InputError, match=cause):
        mr2ct.synthesize(image_of(np.full((8, 8, 8), value), (4, 4, 4)), mr2ct_models.load(tiny_bundle))


def test_a_grid_past_the_limit_is_refused_before_it_is_allocated(identities):
    with pytest.raises(mr2ct.LimitError):
        mr2ct.synthesize(image_of(np.ones((50, 50, 50)), (90, 90, 90)), identities["2d"])
