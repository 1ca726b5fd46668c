import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydicom.sr.codedict import codes
from scipy.spatial.transform import Rotation

from mr2ct.core.errors import InputError, UsageError
from mr2ct.dose.analysis.dvh import Dvh
from mr2ct.dose.structures.contours import ContourStack
from mr2ct.dose.structures.files import read_structures, target_first
from mr2ct.dose.structures.roi import Roi
from mr2ct.io.dicom.rt.dose import read_dose
from tests.dose.phantoms import as_dicom, drawn, saved
from tests.io.dicom.rt.objects import rtstruct, square

RAMP = drawn(lambda x, y, z: 50 + 0.1 * x + 0.15 * y + 0.3 * z, (41, 41, 41), 2)
PTV = [square(10, z, 8, -6) for z in range(1, 20, 2)]


def drawn_as(contours):
    stack = ContourStack.of(contours)
    return Roi("s", "organ", *stack.rasterise(stack.slice_mm, 80_000, exclusive_or=False)[:2])


def volumes_cc(found):
    return {each.name: pytest.approx(each.volume_cc, rel=0.01) for each in found.structures}


@pytest.mark.parametrize(
    ("contours", "cc"),
    [
        ([square(10, z) for z in (0, 2, 4)], 2.4),
        ([square(half, z) for z in (0, 2, 4) for half in (10, 5)], 1.8),
        ([square(5, z, x) for z in (0, 2, 4) for x in (-10, 10)], 1.2),
        ([square(10, z) for z in (0, 2, 4, 30, 32, 34)], 4.8),
        ([square(10, z) for z in (0, 3, 6, 7, 8)], 4.0),
        ([square(10, z) for z in (0, 2, 4, 30, 56, 58)], 4.8),
        ([square(10, z) for z in (0, 5, 10, 12.5, 15, 17.5, 22.5, 27.5)], 13.0),
        ([square(5, z + x / 200, x) for z in (0, 2, 4) for x in (-10, 10)], 1.2),
        ([square(10, z, x) for z in (0, 2, 4) for x in (0, 10)], 3.6),
        ([square(10, z) for z in (0, 2, 4) * 2], 2.4),
        ([square(half, z) for z in (0, 2, 4) for half in (2.5, 10, 5)], 1.95),
        ([square(*each) for z in (0, 2, 4) for each in ((10, z), (10, z, 10), (2, z, 0))], 3.504),
    ],
    ids=[
        "box",
        "hole",
        "two on a slice",
        "two apart",
        "uneven slices",
        "a lone slice",
        "thin slices in the middle",
        "a slice that is not quite level",
        "overlapping",
        "written twice",
        "an island in a hole",
        "a hole in an overlap",
    ],
)
def test_volumes(contours, cc):
    assert drawn_as(contours).volume_cc == pytest.approx(cc, rel=0.01)


@settings(max_examples=10)
@given(st.tuples(*[st.floats(-3, 3)] * 3))
def test_contours_in_any_plane_keep_their_volume_and_centre(angles):
    turn = Rotation.from_euler("xyz", angles)
    structure = drawn_as([turn.apply(square(8, z, 20)) for z in (3, 5, 7)])
    assert structure.volume_cc == pytest.approx(1.536, rel=0.02)
    np.testing.assert_allclose(structure.centre_mm, turn.apply([20, 0, 5]), atol=0.15)


def test_a_moved_structure_follows_the_transform():
    transform = sitk.Euler3DTransform((5, 0, 0), 0.3, 0.2, 0.1, (10, 20, 30))
    structure = drawn_as([square(5, z, 20) for z in (0, 2)])
    np.testing.assert_allclose(structure.moved(transform).centre_mm, transform.TransformPoint((20, 0, 1)), atol=0.01)


def test_the_target_is_never_guessed(tmp_path):
    box = [square(5, z) for z in (0, 2)]
    regions = {
        ("Cord", "ORGAN"): box,
        ("PTV_60", ""): box,
        ("CTV a", "CTV"): box,
        ("CTV b", "CTV"): box,
        ("Couch", "SUPPORT"): box,
        ("NOT_VALIDATED", "ORGAN"): box,
    }
    structures = read_structures(rtstruct(tmp_path / "s", regions))
    assert [each.name for each in target_first(structures, None) if each.role != "other"] == [
        "PTV_60",
        "Cord",
        "CTV a",
        "CTV b",
    ]
    assert target_first(structures, "cord")[0].role == "target"
    with pytest.raises(UsageError, match="'CTV a', 'CTV b'"):
        target_first(structures, None, prefer="CTV")
    with pytest.raises(UsageError, match="'Cord'"):
        target_first(structures, "Heart")


def test_masks_are_named_after_their_files(tmp_path):
    saved(drawn(lambda x, y, z: abs(x - 6) < 6), tmp_path / "PTV.nii.gz")
    saved(drawn(lambda x, y, z: x > 30), tmp_path / "Liver.nii")
    target, organ = target_first(read_structures(tmp_path), None)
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


@settings(max_examples=12)
@given(st.floats(-1, 1), st.sampled_from([0.5, 2, 3]), st.sampled_from([0, 8, 90]), st.integers(1, 9))
@example(0.1, 2, 0, 9)
@example(0, 2, 8, 9)
def test_no_structure_changes_another_s_figures(tmp_path_factory, offset_mm, step_mm, tilt_deg, slices):
    tilt = Rotation.from_euler("x", tilt_deg, degrees=True)
    organ = [tilt.apply(square(5, 1 + offset_mm + step_mm * index, -20)) for index in range(slices)]
    path = rtstruct(tmp_path_factory.mktemp("set") / "s", {("PTV", "PTV"): PTV, ("Organ", "ORGAN"): organ})
    target, other = read_structures(path, ct_slice_mm=step_mm).structures
    assert (target.volume_cc, Dvh.of(RAMP, target).points().dmean_gy) == pytest.approx((8, 52.9), abs=0.005)
    assert other.volume_cc == pytest.approx(0.1 * step_mm * slices, rel=0.01)


@pytest.mark.parametrize(("geometry", "cc", "notes"), [("CLOSED_PLANAR", 3.6, 1), ("CLOSEDPLANAR_XOR", 2.4, 0)])
def test_an_overlap_is_joined_with_a_note_unless_the_file_says_exclusive_or(tmp_path, geometry, cc, notes):
    overlapping = [square(10, z, x) for z in (0, 2, 4) for x in (0, 10)]
    ring = [square(half, z) for z in (0, 2, 4) for half in (10, 5)]
    found = read_structures(rtstruct(tmp_path / "s", {("A", ""): overlapping, ("B", ""): ring}, geometry=geometry))
    assert volumes_cc(found) == {"A": cc, "B": 1.8}
    assert found.notes == ("Contours of 'A' overlap within a plane. Their union is measured.",)[:notes]


def test_an_organ_that_cannot_be_measured_is_named_and_such_a_target_is_refused(tmp_path):
    crossed = [square(5, 0), square(5, 0)[:, [0, 2, 1]]]
    found = read_structures(rtstruct(tmp_path / "s", {("PTV", "PTV"): PTV, ("Lens", "ORGAN"): crossed}))
    assert (volumes_cc(found), "'Lens' is left out" in found.notes[0]) == ({"PTV": 8}, True)
    with pytest.raises(InputError, match="'PTV2' cannot be measured"):
        read_structures(rtstruct(tmp_path / "s", {("PTV", "PTV"): PTV, ("PTV2", "PTV"): crossed}))


def test_two_targets_of_one_name_are_told_apart_by_number(tmp_path):
    found = read_structures(rtstruct(tmp_path / "s", {("Lesion", "PTV"): PTV, ("Lesion", "GTV"): PTV[:5]}))
    for name in (None, "lesion"):
        with pytest.raises(UsageError, match="'Lesion#1', 'Lesion#2'"):
            target_first(found, name)
    assert target_first(found, "Lesion#2")[0].volume_cc == pytest.approx(4)


def test_a_thin_plate_keeps_its_volume(data):
    export = data / "rt/dcpt-water-ramp.zip"
    found = {each.name: each for each in read_structures(export).structures}
    assert found["PMMA"].volume_cc == pytest.approx(205.0, abs=0.05)
    assert Dvh.of(read_dose(export).image, found["External"]).volume_cc == pytest.approx(found["External"].volume_cc)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_a_segmentation_gives_what_its_contours_would(tmp_path, kind):
    def labels(x, y, z):
        cube = (abs(x - 8) < 10) & (abs(y + 6) < 10) & (abs(z - 10) < 10)
        return np.select([cube, (x < -20) & (y > 0) & (abs(abs(z) - 15) < 1)], [1, 2])

    image = drawn(labels, (60, 20, 24), (1, 2, 2))
    slices = [pydicom.dcmread(file) for file in as_dicom(image, tmp_path / "ct").iterdir()]
    slices.sort(key=lambda each: each.ImagePositionPatient[2])
    described = [
        highdicom.seg.SegmentDescription(number, name, codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL")
        for number, name in enumerate(("PTV", "Cord", "Never drawn"), 1)
    ]
    voxels = sitk.GetArrayFromImage(image).astype(np.uint8)
    made = highdicom.seg.Segmentation(slices, voxels, kind, described, "1.5", 1, "1.6", 1, "m", "m", "1", "1")
    made.save_as(tmp_path / "seg.dcm")
    found = read_structures(tmp_path)
    assert volumes_cc(found) == {"PTV": 8, "Cord": 0.8}
    assert Dvh.of(RAMP, target_first(found, None)[0]).points().dmean_gy == pytest.approx(52.9, abs=0.005)
