import copy
import subprocess

import numpy as np
import pydicom
import pytest

import mr2ct
from mr2ct.io.dicom.read.acquisition import read_acquisition
from tests.io.dicom.series import unpacked
from tests.tools import tool

# Field, TR, TE, TI, flip angle, bandwidth, fat suppression, part of the software's name, distortion correction.
PUBLISHED = {
    "head/philips-mprage": (3, 6.501, 2.93, 900, 9, 271, False, "5.7.1.1", "3D"),
    "abdomen/mr/tcga-dd-a4nj": (1.5, 2.88, 1.06, None, 15, 610, True, "B17", "2D"),
    "vendor-series/siemens_classic_axial": (1.5, 500, 20, None, 90, 130, False, "E11", "2D"),
    "vendor-series/siemens_enhanced_axial": (1.5, 500, 20, None, 90, 130, False, "XA61", "2D"),
    "vendor-series/siemens_enhanced_coronal_dicomdir": (7, 1230, 20, None, 42, 2367, True, "XA60", "2D"),
    "vendor-series/siemens_jpeg_lossless_fragments": (3, 1800, 2.41, 900, 9, 150, False, "XA30", "2D"),
    "vendor-series/ge_oblique_3d": (3, 2217.66, 3.172, 1000, 8, 244.141, False, "MR29.1", "unknown"),
    "vendor-series/philips_classic_rescale": (3, 500, 20, None, 90, 145, False, "5.7.1.2", "2D"),
    "vendor-series/philips_enhanced_rawdata": (3, 519.523, 23.0556, None, 90, 353.819, False, "11.0.0", "2D"),
    "vendor-series/canon_classic_axial": (3, 500, 30, None, 90, 122, False, "V4.0", "unknown"),
    "vendor-series/uih_oblique_sagittal": (3, 7.25, 3.1, 750, 10, 250, False, "R002", "unknown"),
    "vendor-series/hitachi_oblique_implicit": (None, 4000, 12, None, None, None, False, "", "unknown"),
}


def acquisition(path, series=None):
    return read_acquisition(mr2ct.read_series(path, series).header)


def enhanced(data, name, folder):
    """The image file of a vendor's series, and its data set."""
    file = max(unpacked(data, name, folder), key=lambda file: file.stat().st_size)
    return file, pydicom.dcmread(file)


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_parameters_of_each_vendor(data, name):
    found = read_acquisition(mr2ct.inspect(data / f"{name}.zip")[0].header)
    *numbers, software, correction = PUBLISHED[name]
    assert list(found.parameters.model_dump(exclude={"image_type", "software"}).values()) == numbers
    assert software in (found.parameters.software or "")
    assert found.parameters.image_type[:2] == ("ORIGINAL", "PRIMARY")
    assert found.correction == correction


def test_a_real_header(data):
    found = read_acquisition(mr2ct.inspect(data / "head/philips-mprage.zip")[0].header)
    assert (found.scanner, found.contrast, found.position) == ("Philips Ingenia Elition X 45053", "T1", "HFS")
    assert found.fat_water_shift_mm == pytest.approx(3.4 * 127.75 / 271, abs=0.01)


@pytest.mark.parametrize("name", ["philips_enhanced_rawdata", "siemens_enhanced_axial", "philips_classic_rescale"])
def test_implicit_vr_changes_nothing(data, tmp_path, name):
    for file in unpacked(data, name, tmp_path):
        subprocess.run([tool("dcmconv"), "+ti", file, file], check=True)
    assert acquisition(tmp_path) == acquisition(data / f"vendor-series/{name}.zip")


def test_a_private_tag_is_found_through_its_creator(data, tmp_path):
    file, dataset = enhanced(data, "philips_enhanced_rawdata", tmp_path)
    dataset[0x200512A9].value = "NONE"
    dataset.add_new(0x200510A9, "CS", "3D")  # in another creator's block
    dataset.save_as(file)
    assert acquisition(file).correction == "none"
    del dataset[0x200512A9]
    dataset.save_as(file)
    assert acquisition(file).correction == "unknown"


def test_siemens_tags_in_another_block(data, tmp_path):
    file, dataset = enhanced(data, "siemens_enhanced_axial", tmp_path)
    for frame in dataset.PerFrameFunctionalGroupsSequence:
        frame.remove_private_tags()
        inner = pydicom.Dataset()
        inner.private_block(0x0021, "SIEMENS MR SDI 02", create=True).add_new(0x75, "CS", ["ORIGINAL", "M", "ND"])
        frame.private_block(0x0021, "SIEMENS MR SDI 02", create=True).add_new(0xFE, "SQ", [inner])
    dataset.save_as(file)
    assert acquisition(file).correction == "none"


@pytest.mark.parametrize(
    ("echo_ms", "stated", "contrast"),
    [(100, "T2", "T2"), (100, "UNKNOWN", "T2"), (None, "PROTON_DENSITY", "proton-density")],
)
def test_each_part_of_an_enhanced_file_is_judged_by_its_own_frames(data, tmp_path, echo_ms, stated, contrast):
    file, dataset = enhanced(data, "philips_enhanced_rawdata", tmp_path)
    later = copy.deepcopy(list(dataset.PerFrameFunctionalGroupsSequence))
    for frame in later:
        frame.MRImageFrameTypeSequence[0].AcquisitionContrast = stated
        if echo_ms:
            frame.MREchoSequence[0].EffectiveEchoTime = echo_ms
    dataset.PerFrameFunctionalGroupsSequence.extend(later)
    dataset.NumberOfFrames *= 2
    dataset.PixelData *= 2
    dataset.save_as(file)
    parts = mr2ct.inspect(file)
    assert [read_acquisition(part.header).contrast for part in parts] == ["T1", contrast]
    second = acquisition(file, parts[1].id)
    assert (second.contrast, second.parameters.echo_time_ms) == (contrast, echo_ms or 23.0556)


def test_interpolation_does_not_shrink_the_fat_water_shift(data, tmp_path):
    file, dataset = enhanced(data, "siemens_enhanced_axial", tmp_path)
    assert acquisition(file).fat_water_shift_mm == pytest.approx(1.63, abs=0.005)
    dataset.PixelData = np.repeat(np.repeat(dataset.pixel_array, 2, axis=1), 2, axis=2).tobytes()
    dataset.Rows = dataset.Columns = 512
    for frame in dataset.PerFrameFunctionalGroupsSequence:
        frame.PixelMeasuresSequence[0].PixelSpacing = [0.488281, 0.488281]
    dataset.save_as(file)
    assert acquisition(file).fat_water_shift_mm == pytest.approx(1.63, abs=0.005)
