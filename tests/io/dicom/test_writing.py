import subprocess
from typing import get_args

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import mr2ct
import mr2ct_models
from mr2ct.imaging.grid import IDENTITY, Grid
from mr2ct.io.dicom.write.derived import decimal_string
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.qa.record import CheckName
from tests.bundles import stub_bundle
from tests.io.dicom.series import centroid_mm, edit, unpacked
from tests.io.dicom.validators import errors
from tests.tools import tool

SAGITTAL, CORONAL = (0, 0, -1, 1, 0, 0, 0, -1, 0), (1, 0, 0, 0, 0, 1, 0, -1, 0)
FEET_FIRST, OBLIQUE = (-1, 0, 0, 0, 1, 0, 0, 0, -1), tuple(Rotation.random(rng=3).as_matrix().ravel())


@pytest.fixture(scope="module")
def pass_through(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle") / "pass-through"
    return mr2ct_models.load(stub_bundle(folder, gain=1.0, ceiling=np.inf, normalisation=None))


def convert(source, output, model, **site):
    qa = mr2ct.convert(
        source, output, model, accept=get_args(CheckName), settings=mr2ct.Settings(**site), report=False
    ).qa
    return qa, [pydicom.dcmread(file) for file in sorted((output / "ct").iterdir())]


def marked_mr(direction):
    """Water with one bright cube off its centre, at 2 × 2 × 3 mm."""
    voxels = np.zeros((20, 28, 24), np.float32)
    voxels[2:-2, 2:-2, 2:-2] = 1000
    voxels[7:10, 15:19, 8:12] = 3000
    return Grid((24, 28, 20), (2, 2, 3), (13.3, -70.1, 41.7), direction).image(voxels)


def marker_mm(image, water):
    return centroid_mm(sitk.Maximum(sitk.Cast(image, sitk.sitkFloat32), water), water)


def read_with_itk(folder):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


@settings(max_examples=10)
@given(seed=st.integers(0, 2**32 - 1), slice_mm=st.sampled_from([None, 0.7, 2.0]))
def test_a_marker_keeps_its_place_in_any_orientation(tmp_path_factory, pass_through, seed, slice_mm):
    folder, mr = tmp_path_factory.mktemp("marker"), marked_mr(tuple(Rotation.random(rng=seed).as_matrix().ravel()))
    convert(write_mr_series(mr, folder / "mr"), folder / "out", pass_through, ct_slice_spacing_mm=slice_mm)
    ct = read_with_itk(folder / "out" / "ct")
    assert ct.GetDirection() == IDENTITY
    assert np.linalg.norm(marker_mm(ct, 0) - marker_mm(mr, 1000)) < 0.1


@pytest.mark.parametrize(
    ("direction", "position"),
    [(IDENTITY, "HFS"), (SAGITTAL, "HFP"), (CORONAL, "FFP"), (FEET_FIRST, "FFS"), (OBLIQUE, "HFDL")],
)
def test_plastimatch_finds_the_marker_and_the_outline(tmp_path, pass_through, direction, position):
    mr, out = marked_mr(direction), tmp_path / "out"
    _, slices = convert(write_mr_series(mr, tmp_path / "mr", PatientPosition=position), out, pass_through)
    assert {one.PatientPosition for one in slices} == {position}
    (out / "rtstruct.dcm").rename(out / "ct" / "rtstruct.dcm")
    outputs = ["--output-img", tmp_path / "ct.mha", "--output-prefix", tmp_path / "masks"]
    subprocess.run([tool("plastimatch"), "convert", "--input", out / "ct", *outputs], check=True, capture_output=True)
    ct, body = sitk.ReadImage(tmp_path / "ct.mha"), sitk.ReadImage(tmp_path / "masks" / "BODY.mha")
    assert np.linalg.norm(marker_mm(ct, 0) - marker_mm(mr, 1000)) < 0.1
    np.testing.assert_array_equal(sitk.GetArrayFromImage(body) > 0, sitk.GetArrayFromImage(ct) > -1000)


@pytest.mark.parametrize("direction", [IDENTITY, FEET_FIRST])
def test_an_axial_mr_keeps_its_slice_positions(tmp_path, pass_through, direction):
    mr = marked_mr(direction)
    _, slices = convert(write_mr_series(mr, tmp_path / "mr"), tmp_path / "out", pass_through)
    depths = sorted(mr.TransformIndexToPhysicalPoint((0, 0, index))[2] for index in range(20))
    np.testing.assert_allclose([one.ImagePositionPatient[2] for one in slices], depths, atol=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        "ge_oblique_3d",
        "siemens_enhanced_axial",
        "philips_enhanced_rawdata",
        "uih_oblique_sagittal",
        "hitachi_oblique_implicit",
        "pmod_per_slice_rescale",
        "canon_classic_axial",
    ],
)
def test_validators_accept_the_ct_of_each_vendor(data, tmp_path, tiny_bundle, name):
    source, out = data / "vendor-series" / f"{name}.zip", tmp_path / "out"
    qa, slices = convert(source, out, mr2ct_models.load(tiny_bundle))
    files, mr = [*sorted((out / "ct").iterdir()), out / "rtstruct.dcm"], mr2ct.read_series(source)
    assert errors("dciodvfy", files[0]) + errors("dciodvfy", files[-1]) + errors("dcentvfy", *files) == []
    for one in slices:
        assert not any(element.tag.is_private for element in one.iterall())
        assert (one.PatientName, one.PatientID) == (mr.header.get("PatientName", ""), mr.header.get("PatientID", ""))
        assert one.FrameOfReferenceUID == (mr.frame_of_reference_uid or qa.provenance.frame_of_reference_uid)
        assert one.PixelSpacing[0] == one.PixelSpacing[1]
        assert {*one.pixel_array[[0, -1]].ravel(), *one.pixel_array[:, [0, -1]].ravel()} == {-1000}
    assert any("frame of reference" in note for note in qa.notes) == (not mr.frame_of_reference_uid)
    ct = Grid.of(read_with_itk(out / "ct"))
    np.testing.assert_allclose(ct.corners().mean(axis=0), Grid.of(mr.image).corners().mean(axis=0), atol=2.01)


def test_absent_type_2_attributes_are_written_empty(data, tmp_path, tiny_bundle):
    absent = ["StudyID", "ReferringPhysicianName", "PositionReferenceIndicator", "PatientName", "PatientID"]
    edit(unpacked(data, "siemens_classic_axial", tmp_path / "mr"), **dict.fromkeys(absent), SeriesNumber=None)
    _, slices = convert(tmp_path / "mr", tmp_path / "out", mr2ct_models.load(tiny_bundle))
    assert all(one[keyword].is_empty for one in slices for keyword in [*absent, "KVP"])
    assert errors("dciodvfy", slices[0].filename) == []


@pytest.mark.parametrize(
    ("character_set", "name"),
    [("ISO_IR 192", "王^小东"), ("ISO_IR 100", "Müller^Zoë"), (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎")],
)
def test_names_survive_in_their_character_set(tmp_path, pass_through, character_set, name):
    write_mr_series(marked_mr(IDENTITY), tmp_path / "mr", SpecificCharacterSet=character_set, PatientName=name)
    _, slices = convert(tmp_path / "mr", tmp_path / "out", pass_through)
    assert {str(one.PatientName) for one in [*slices, pydicom.dcmread(tmp_path / "out" / "rtstruct.dcm")]} == {name}


def test_site_settings_and_provenance_reach_each_slice(tmp_path, pass_through):
    site = {"ct_manufacturer": "Clinic", "ct_station_name": "SCT1", "ct_kvp": 120, "ct_field_of_view_mm": 500}
    mr = write_mr_series(marked_mr(IDENTITY), tmp_path / "mr")
    qa, slices = convert(mr, tmp_path / "out", pass_through, ct_slice_spacing_mm=2, **site)
    sources = {pydicom.dcmread(file).SOPInstanceUID for file in mr.iterdir()}
    assert len({one.SOPInstanceUID for one in slices} - sources) == len(slices)
    for one in slices:
        assert (one.Manufacturer, one.StationName, one.KVP, one.Rows, one.Columns) == ("Clinic", "SCT1", 120, 500, 500)
        assert (one.SliceThickness, one.SeriesInstanceUID) == (2, qa.provenance.ct_series_uid)
        assert pass_through.sha256 in one.DerivationDescription
        assert f"QA verdict: {qa.verdict}" in one.ImageComments
    assert {item.ReferencedSOPInstanceUID for item in slices[0].SourceImageSequence} == sources


def test_a_small_field_of_view_never_cuts_the_body(tmp_path, pass_through):
    mr = write_mr_series(marked_mr(OBLIQUE), tmp_path / "mr")
    whole, small = (convert(mr, tmp_path / str(mm), pass_through, ct_field_of_view_mm=mm)[1] for mm in (None, 10))
    assert [(one.pixel_array > -1000).sum() for one in small] == [(one.pixel_array > -1000).sum() for one in whole]


@given(st.floats(-1e5, 1e5))
def test_decimal_strings_fit_and_stay_within_a_micrometre(value):
    assert len(decimal_string(value)) <= 16
    assert abs(float(decimal_string(value)) - value) < 1e-3
