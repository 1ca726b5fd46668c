import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mr2ct.core.errors import InputError, UsageError
from mr2ct.dose.structures.files import read_structures, target_first
from mr2ct.dose.structures.structure import Slabs, moved
from tests.dose.phantoms import drawn, saved
from tests.io.dicom.rt.objects import rtstruct, square


def volume_cc(structure):
    return np.count_nonzero(sitk.GetArrayViewFromImage(structure.mask)) * structure.voxel_cc


def drawn_as(contours):
    return Slabs.of(contours).structure("s", "organ", contours)


@pytest.mark.parametrize(
    ("contours", "cc"),
    [
        ([square(10, z) for z in (0, 2, 4)], 2.4),
        ([square(half, z) for z in (0, 2, 4) for half in (10, 5)], 1.8),
        ([square(5, z, x) for z in (0, 2, 4) for x in (-10, 10)], 1.2),
        ([square(10, z) for z in (0, 2, 4, 30, 32, 34)], 4.8),
        ([square(10, z) for z in (0, 3, 6, 7, 8)], 4.0),
    ],
    ids=["box", "hole", "two on a slice", "two apart", "uneven slices"],
)
def test_volumes(contours, cc):
    assert volume_cc(drawn_as(contours)) == pytest.approx(cc, rel=0.01)


@settings(max_examples=10)
@given(st.tuples(*[st.floats(-3, 3)] * 3))
def test_contours_in_any_plane_keep_their_volume_and_centre(angles):
    turn = Rotation.from_euler("xyz", angles)
    structure = drawn_as([turn.apply(square(8, z, 20)) for z in (3, 5, 7)])
    assert volume_cc(structure) == pytest.approx(1.536, rel=0.02)
    np.testing.assert_allclose(structure.centre_mm, turn.apply([20, 0, 5]), atol=0.15)


def test_a_moved_structure_follows_the_transform():
    transform = sitk.Euler3DTransform((5, 0, 0), 0.3, 0.2, 0.1, (10, 20, 30))
    structure = drawn_as([square(5, z, 20) for z in (0, 2)])
    np.testing.assert_allclose(moved(structure, transform).centre_mm, transform.TransformPoint((20, 0, 1)), atol=0.01)


def test_the_target_is_never_guessed(tmp_path):
    box = [square(5, z) for z in (0, 2)]
    regions = {
        ("Cord", "ORGAN"): box,
        ("PTV_60", ""): box,
        ("CTV a", "CTV"): box,
        ("CTV b", "CTV"): box,
        ("Couch", "SUPPORT"): box,
    }
    structures = read_structures(rtstruct(tmp_path / "s", regions)).structures
    assert [each.name for each in target_first(structures, None)] == ["PTV_60", "Cord", "CTV a", "CTV b"]
    assert target_first(structures, "cord")[0].role == "target"
    with pytest.raises(UsageError, match="'CTV a', 'CTV b'"):
        target_first(structures, None, prefer="CTV")
    with pytest.raises(UsageError, match="'Cord'"):
        target_first(structures, "Heart")


def test_masks_are_named_after_their_files(tmp_path):
    saved(drawn(lambda x, y, z: abs(x - 6) < 6), tmp_path / "PTV.nii.gz")
    saved(drawn(lambda x, y, z: x > 30), tmp_path / "Liver.nii")
    target, organ = target_first(read_structures(tmp_path).structures, None)
    assert (target.name, organ.name, organ.role) == ("PTV", "Liver", "organ")
    np.testing.assert_allclose(target.centre_mm, (6, 0, 0), atol=1e-4)


def test_a_cut_structure_set_never_gives_a_smaller_structure(tmp_path):
    whole = rtstruct(tmp_path / "s", {("PTV", "PTV"): [square(5, z) for z in (0, 2, 4)]}).read_bytes()
    for length in range(0, len(whole), 17):
        (tmp_path / "s").write_bytes(whole[:length])
        with pytest.raises(InputError):
            read_structures(tmp_path / "s")


def test_a_clinical_structure_set(data):
    roles = {each.name: each.role for each in read_structures(data / "rt/dcpt-head-phantom.zip").structures}
    assert (roles["BODY"], roles["CTV"], roles["BrainStem"]) == ("body", "target", "organ")
