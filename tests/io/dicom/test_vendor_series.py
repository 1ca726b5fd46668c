import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

import mr2ct
from mr2ct.io.dicom.read.acquisition import read_acquisition
from tests.io.dicom.series import assert_same_volume, centroid_mm, expected, unpacked

READ = """siemens_classic_axial siemens_sagittal_uncorrected siemens_enhanced_axial siemens_enhanced_coronal_dicomdir
siemens_jpeg_lossless_fragments siemens_jpeg2000 siemens_jpegls siemens_rle ge_oblique_3d philips_classic_rescale
philips_enhanced_rawdata canon_classic_axial uih_oblique_sagittal hitachi_oblique_implicit pmod_per_slice_rescale"""
REFUSED = """siemens_two_echoes ge_time_series siemens_mosaic_big_endian ge_missing_slice ge_localizer siemens_phase
siemens_colour ge_two_series philips_ct"""


@pytest.mark.parametrize("name", READ.split())
def test_reads_to_the_published_answer(data, name):
    series, answer = mr2ct.read_series(data / "vendor-series" / f"{name}.zip"), expected(data, name)
    image = series.image
    middle = image.TransformContinuousIndexToPhysicalPoint([(count - 1) / 2 for count in image.GetSize()])
    assert sorted(image.GetSize()) == answer["voxels_sorted"]
    np.testing.assert_allclose(sorted(image.GetSpacing()), answer["spacing_sorted_mm"], atol=1e-3)
    np.testing.assert_allclose(middle, answer["centre_lps_mm"], atol=0.01)
    np.testing.assert_allclose(centroid_mm(image), answer["centroid_lps_mm"], atol=0.01)
    assert sitk.GetArrayViewFromImage(image).mean(dtype=float) == pytest.approx(answer["mean"], rel=1e-4)
    assert bool(series.frame_of_reference_uid) == answer["has_frame_of_reference"]
    if answer["distortion_corrected"] is not None:
        correction = read_acquisition(series.header).correction
        assert correction in (("2D", "3D") if answer["distortion_corrected"] else ("none",))


@pytest.mark.parametrize("name", REFUSED.split())
def test_refusal_names_the_cause_and_the_way_out(data, name):
    with pytest.raises(mr2ct.InputError, match=rf"{expected(data, name)['cause']}.*\. (Export|Choose)"):
        mr2ct.read_series(data / "vendor-series" / f"{name}.zip")


@pytest.mark.parametrize("name", ["siemens_two_echoes", "ge_two_series"])
def test_each_listed_part_can_be_picked(data, name):
    path = data / "vendor-series" / f"{name}.zip"
    first, second = (mr2ct.read_series(path, part.id) for part in mr2ct.inspect(path))
    assert first.image.GetSize() == second.image.GetSize()
    assert first.header.EchoTime != second.header.EchoTime


def test_files_without_preamble_or_file_meta(data, tmp_path):
    for file in unpacked(data, "hitachi_oblique_implicit", tmp_path):
        dataset = pydicom.dcmread(file)
        dataset.preamble = None
        del dataset.file_meta
        dataset.save_as(file, implicit_vr=True)
        assert b"DICM" not in file.read_bytes()[:200]
    original = mr2ct.read_series(data / "vendor-series" / "hitachi_oblique_implicit.zip")
    assert_same_volume(mr2ct.read_series(tmp_path).image, original.image)


@pytest.mark.parametrize("name", ["siemens_jpegls", "siemens_jpeg2000", "siemens_rle"])
def test_a_cut_compressed_frame_is_refused(data, tmp_path, name):
    file = unpacked(data, name, tmp_path)[-1]
    dataset = pydicom.dcmread(file)
    frame = next(pydicom.encaps.generate_frames(dataset.PixelData, number_of_frames=1))
    dataset.PixelData = pydicom.encaps.encapsulate([frame[: len(frame) // 4 * 2]])
    dataset.save_as(file)
    with pytest.raises(mr2ct.InputError, match="damaged"):
        mr2ct.read_series(tmp_path)


def test_ge_marks_a_phase_image_only_in_a_private_tag(data, tmp_path):
    for file in unpacked(data, "ge_missing_slice", tmp_path):
        dataset = pydicom.dcmread(file)
        dataset[0x0043102F].value = 1
        dataset.save_as(file)
    with pytest.raises(mr2ct.InputError, match="phase image"):
        mr2ct.read_series(tmp_path)
