import random
import shutil
import struct
import subprocess
import zipfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import mr2ct
from mr2ct.io.dicom.write.mr import write_mr_series
from tests.io.dicom.series import assert_same_volume, edit, noise_image, small_series
from tests.tools import tool


@pytest.fixture
def files(tmp_path):
    return sorted(small_series(tmp_path / "mr").iterdir())


@settings(max_examples=25)
@given(seed=st.integers(0, 2**32 - 1))
def test_any_orientation_and_file_order_reads_back(tmp_path_factory, seed):
    image = noise_image(tuple(Rotation.random(rng=seed).as_matrix().ravel()))
    folder = write_mr_series(image, tmp_path_factory.mktemp("mr"), SliceThickness="9")
    for number, file in enumerate(random.Random(seed).sample(sorted(folder.iterdir()), 5)):
        edit([file], InstanceNumber=number)
        file.rename(folder / str(number))
    assert_same_volume(mr2ct.read_series(folder).image, image)


@pytest.mark.parametrize(
    "command",
    ["dcmconv +ti", "dcmconv +tb", "dcmconv +td", "dcmconv -F +te", "dcmconv +p 256 0", "dcmcjpeg", "dcmcrle"],
)
def test_every_way_of_saving_gives_the_same_volume(files, command):
    program, *options = command.split()
    for file in files:
        subprocess.run([tool(program), *options, file, file], check=True)
    assert_same_volume(mr2ct.read_series(files[0].parent).image, noise_image())


def test_clutter_and_second_copies_change_nothing(files, tmp_path):
    with zipfile.ZipFile(tmp_path / "export", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(file, f"a\\b/Müller/{file.stem}")
            archive.writestr(f"__MACOSX/a/._{file.name}", b"\0\5\x16\7" * 50)
        archive.write(files[2], "again.dcm")
        for name, content in {"Thumbs.db": b"\xd0\xcf" * 99, "notes1.txt": b"", ".DS_Store": b"\0\0\0\1Bud1"}.items():
            archive.writestr(f"a/b/Müller/{name}", content)
    assert_same_volume(mr2ct.read_series(tmp_path / "export").image, noise_image())


@pytest.mark.parametrize("kept", [0, 60, 132, 140, 200, 330, 400, 600, 800, 1000, -86, -84, -40, -1])
@pytest.mark.parametrize("end", [0, -1])
def test_a_truncated_end_slice_is_never_dropped_silently(files, end, kept):
    files[end].write_bytes(files[end].read_bytes()[:kept])
    with pytest.raises(mr2ct.InputError, match="truncated"):
        mr2ct.read_series(files[0].parent)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"PatientID": "OTHER"}, "several patients"),
        ({"PatientName": "Other^Person"}, "several patients"),
        ({"FrameOfReferenceUID": "1.2.3"}, "frames of reference"),
        ({"PatientPosition": "FFS"}, "patient positions"),
        ({"EchoTime": 9}, "multi-echo"),
        ({"ImageType": ["DERIVED", "PRIMARY", "DIXON", "WATER"]}, "image types"),
        ({"PixelSpacing": [1.3, 0.9]}, "pixel spacings"),
        ({"ImageOrientationPatient": [-1, 0, 0, 0, -1, 0]}, "mixed orientations"),
        ({"ImagePositionPatient": [-10.5, 20.25, 17]}, "sheared"),
        ({"ImagePositionPatient": [-11.5, 20.25, 17.6]}, "unevenly spaced"),
        ({"ImagePositionPatient": [-11.5, 20.25, 19.5]}, "missing slice"),
        ({"ImagePositionPatient": [-11.5, 20.25, 14.5]}, "repeated positions"),
        ({"ImagePositionPatient": None}, "lacks its position"),
        ({"RescaleSlope": 0}, "rescale"),
    ],
)
def test_one_odd_slice_is_refused_by_name(files, change, cause):
    edit(files[-1:], **change)
    with pytest.raises(mr2ct.InputError, match=cause):
        mr2ct.read_series(files[0].parent)


def test_two_files_with_one_uid_and_different_pixels(files):
    edit([shutil.copy(files[1], files[1].with_name("copy"))], PixelData=bytes(84))
    with pytest.raises(mr2ct.InputError, match="different pixels"):
        mr2ct.read_series(files[0].parent)


def test_a_damaged_series_does_not_spoil_its_neighbour(tmp_path):
    small_series(tmp_path / "good", SeriesNumber=3)
    file = next(small_series(tmp_path / "bad", SeriesNumber=4).iterdir())
    file.write_bytes(file.read_bytes()[:300])
    assert sorted(bool(part.problem) for part in mr2ct.inspect(tmp_path)) == [False, True]
    assert_same_volume(mr2ct.read_series(tmp_path, "3").image, noise_image())


def test_dixon_parts_keep_their_ids_when_copied_apart(tmp_path):
    shared = {"SeriesInstanceUID": "1.2.3", "StudyInstanceUID": "1.2", "FrameOfReferenceUID": "1.4"}
    for part in ("WATER", "FAT"):
        small_series(tmp_path / part, ImageType=["DERIVED", "PRIMARY", "DIXON", part], **shared)
    (water,) = mr2ct.inspect(tmp_path / "WATER")
    assert mr2ct.read_series(tmp_path, water.id).header.ImageType[-1] == "WATER"
    with pytest.raises(mr2ct.InputError, match=f"Dixon.*{water.id}"):
        mr2ct.read_series(tmp_path)


@pytest.mark.parametrize("limit", [{"max_voxels": 209}, {"max_files": 4}, {"max_unpacked_bytes": 2000}])
def test_limits(files, limit):
    with pytest.raises(mr2ct.LimitError, match="limit of"):
        mr2ct.read_series(files[0].parent, settings=mr2ct.Settings(**limit))


def test_a_damaged_zip_is_refused(files, tmp_path):
    archive = tmp_path / "mr.zip"
    with zipfile.ZipFile(archive, "w") as packing:
        for file in files:
            packing.write(file, file.name)
    content = archive.read_bytes()
    pixels = pydicom.dcmread(files[2]).PixelData
    for damaged in (content[:-40], content.replace(pixels, pixels[::-1])):
        archive.write_bytes(damaged)
        with pytest.raises(mr2ct.InputError, match="damaged"):
            mr2ct.read_series(archive)


def test_random_damage_ends_in_a_volume_or_a_refusal(files):
    original, generator, refused = files[2].read_bytes(), random.Random(7), 0
    for _ in range(250):
        damaged = bytearray(original)
        for _ in range(generator.choice([1, 3, 20])):
            damaged[generator.randrange(128, len(damaged))] = generator.randrange(256)
        files[2].write_bytes(damaged)
        try:
            image = mr2ct.read_series(files[0].parent).image
        except mr2ct.InputError:
            refused += 1
        else:
            assert image.GetSize() == (7, 6, 5)
            assert np.isfinite(sitk.GetArrayViewFromImage(image)).all()
    assert 0 < refused < 250


def test_a_huge_zip_directory_is_refused_before_it_is_parsed(tmp_path):
    """The directory is all zeros, so parsing any of it would end in "damaged"."""
    size = 500_000
    end_record = b"PK\5\6" + struct.pack("<4H2LH", 0, 0, 9999, 9999, size, 4, 0)
    (tmp_path / "many.zip").write_bytes(b"PK\3\4" + bytes(size) + end_record)
    with pytest.raises(mr2ct.LimitError, match="limit of 1,000 files"):
        mr2ct.inspect(tmp_path / "many.zip", mr2ct.Settings(max_files=1000))
    with pytest.raises(mr2ct.InputError, match="damaged"):
        mr2ct.inspect(tmp_path / "many.zip")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({}, r"with --series \(over HTTP"),
        ({"option": "--real-series"}, "with --real-series:"),
        ({"option": None}, "just one"),
    ],
)
def test_the_refusal_of_several_series_names_the_callers_option(tmp_path, options, advice):
    small_series(tmp_path / "first")
    small_series(tmp_path / "second")
    with pytest.raises(mr2ct.InputError, match=advice):
        mr2ct.read_series(tmp_path, **options)
