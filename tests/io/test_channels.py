import numpy as np
import pytest
import SimpleITK as sitk

import mr2ct
from mr2ct.bundle.channels import Channel
from mr2ct.io.channels import MissingChannelError, read_channels
from tests.models.cohorts import limb, write_dicom
from tests.models.dixon import ONE_STUDY, WATER_AND_FAT, dixon_of, write_dixon

array = sitk.GetArrayFromImage
WATER, FAT = dixon_of(limb(0)[1])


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
