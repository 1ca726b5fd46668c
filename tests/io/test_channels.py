from typing import get_args

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

import mr2ct
import mr2ct_models
from mr2ct.bundle.channels import Channel
from mr2ct.io.channels import MissingChannelError, channel_sets, read_channels
from mr2ct.qa.record import CheckName
from mr2ct_service.cli import main
from tests.io.dicom.series import edit
from tests.io.two_channels import FAT, GAINS, WATER, assert_is_the_limbs_ct, import_two_channels
from tests.models.cohorts import write_dicom
from tests.models.dixon import ONE_STUDY, WATER_AND_FAT, write_dixon

array = sitk.GetArrayFromImage


@pytest.mark.parametrize("form", ["one series", "two series", "NIfTI"])
def test_channels_come_in_the_models_order_and_the_mr_is_their_sum(form, tmp_path):
    if form == "NIfTI":
        sitk.WriteImage(WATER, tmp_path / "P1_Water.nii.gz")
        sitk.WriteImage(FAT, tmp_path / "fat.nii")
    else:
        write_dixon([WATER, FAT], tmp_path, one_series=form == "one series")
    mr, (fat, water) = read_channels(tmp_path, WATER_AND_FAT[::-1])
    np.testing.assert_array_equal([array(water), array(fat)], [array(WATER), array(FAT)])
    np.testing.assert_array_equal(array(mr.image), array(WATER + FAT))


def test_two_real_echoes_are_told_apart_by_their_times(data):
    export = data / "vendor-series/siemens_two_echoes.zip"
    early, late = sorted(mr2ct.inspect(export), key=lambda part: part.kind.echo[0])
    channels = [Channel(name="late", echo_ms=7.65), Channel(name="early", echo_ms=5.19)]
    mr, images = read_channels(export, channels)
    assert list(map(sitk.Hash, images)) == [sitk.Hash(mr2ct.read_series(export, one.id).image) for one in (late, early)]
    assert mr.header.EchoTime == 7.65
    with pytest.raises(MissingChannelError, match=r"lacks the channel 'third' \(echo_ms 9"):
        read_channels(export, [*channels, Channel(name="third", echo_ms=9)])
    with pytest.raises(mr2ct.InputError, match="One series fits several"):
        read_channels(export, [channels[0], Channel(name="again", echo_ms=7.7)])


@pytest.mark.parametrize(
    ("images", "fat_tags", "cause"),
    [
        ([WATER], {}, "lacks the channel 'fat'"),
        ([WATER, FAT], {"PatientID": "another"}, "share one patient"),
        ([WATER, FAT], {"StudyInstanceUID": "1.9"}, "share one study"),
        ([WATER, FAT], {"FrameOfReferenceUID": "1.9"}, "share one frame of reference"),
        ([WATER, FAT[:, :, :-1]], {}, "'fat' does not cover"),
        ([WATER[:, :, :-1], FAT], {}, "'water' does not cover"),
        ([WATER, FAT], {"ImageType": ["DERIVED", "PRIMARY", "FAT", "ND"]}, "corrected for distortion"),
        ([WATER, WATER], {}, "the same image"),
    ],
)
def test_channels_that_do_not_belong_together_are_refused(images, fat_tags, cause, tmp_path):
    with pytest.raises(mr2ct.InputError, match=cause):
        read_channels(write_dixon(images, tmp_path, **fat_tags), WATER_AND_FAT)


def test_a_repeated_scan_must_be_chosen(tmp_path):
    write_dixon([WATER, FAT], tmp_path)
    write_dicom(FAT + 1, tmp_path / "again", SeriesNumber=7, ImageType=["DERIVED", "PRIMARY", "FAT"], **ONE_STUDY)
    with pytest.raises(mr2ct.InputError, match="Several series fit the channel 'fat'"):
        read_channels(tmp_path, WATER_AND_FAT)
    np.testing.assert_array_equal(array(read_channels(tmp_path, WATER_AND_FAT, "1, 7")[1][1]), array(FAT + 1))
    with pytest.raises(mr2ct.InputError, match="No series with that ID"):
        read_channels(tmp_path, WATER_AND_FAT, "8")


def test_water_and_fat_of_two_scans_are_told_apart_by_their_times(tmp_path):
    for number, (word, time) in enumerate(
        [("WATER", "101500"), ("FAT", "101500.2"), ("WATER", "1019"), ("FAT", "101900")]
    ):
        tags = {"SeriesNumber": number + 1, "AcquisitionTime": time.ljust(6, "0"), **ONE_STUDY}
        write_dicom(WATER + number, tmp_path / str(number), ImageType=["DERIVED", "PRIMARY", word], **tags)

    def sets():
        return sorted([part.id[0] for part in way] for way in channel_sets(mr2ct.inspect(tmp_path), WATER_AND_FAT))

    assert sets() == [["1", "2"], ["3", "4"]]
    with pytest.raises(mr2ct.InputError, match="of two scans"):
        read_channels(tmp_path, WATER_AND_FAT, "1,4")
    edit(tmp_path.glob("*/*"), AcquisitionTime=None)
    assert sets() == [["1", "2"], ["1", "4"], ["3", "2"], ["3", "4"]]


@pytest.mark.parametrize("order", [1, -1])
def test_an_imported_dixon_model_converts_and_passes_sequence(tmp_path, order, capsys):
    bundle = import_two_channels(tmp_path / "dixon", WATER_AND_FAT[::order], gains=GAINS[::order])
    mr = write_dixon([WATER, FAT], tmp_path / "mr", one_series=order == 1)
    qa = mr2ct.convert(mr, tmp_path / "out", mr2ct_models.load(bundle), accept=["validation"], report=False).qa
    slices = [pydicom.dcmread(path) for path in sorted(tmp_path.glob("out/ct/*"))]
    assert_is_the_limbs_ct(slices)
    assert {check.name: check.level for check in qa.checks}["sequence"] == "pass"
    assert len(slices[0].SourceImageSequence) == len(list(mr.glob("*/*")))

    assert main(["convert", str(mr / "WATER"), str(tmp_path / "short"), "--model", str(bundle)]) == 3
    assert "lacks the channel 'fat'" in capsys.readouterr().err
    swapped = write_dixon([FAT, WATER], tmp_path / "swapped")
    assert main(["convert", str(swapped), str(tmp_path / "wrong"), "--model", str(bundle)]) == 3
    assert "swapped" in capsys.readouterr().err


def test_two_real_echoes_reach_an_imported_network_in_its_order(data, tmp_path):
    export = data / "vendor-series/siemens_two_echoes.zip"
    channels = [Channel(name="late", echo_ms=7.65), Channel(name="early", echo_ms=5.19)]
    _, (late, early) = read_channels(export, channels)
    model = mr2ct_models.load(import_two_channels(tmp_path / "echoes", channels, gains=(1, 0.1)), precision="fp32")
    made = mr2ct.convert(export, tmp_path / "out", model, accept=get_args(CheckName), report=False).synthesis.ct
    expected = sitk.Resample(late + 0.1 * early - 1000, made, defaultPixelValue=-1000)
    assert np.median(abs(array(made) - array(expected))[array(expected) > -600]) < 1
