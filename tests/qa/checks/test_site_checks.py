from dataclasses import replace
from datetime import date, timedelta

import pytest

import mr2ct
from mr2ct.io.dicom.read.acquisition import Acquisition
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.qa.checks.commissioning import check_commissioning, commissioned_beam_types
from mr2ct.qa.checks.distortion import check_distortion
from mr2ct.qa.site_record import Commissioned, SiteRecord, Vouched
from tests.dose.phantoms import drawn
from tests.qa.trusted import provenance_of

SOUND = Acquisition(scanner="Maker Model 1", correction="3D", fat_water_shift_mm=1.0, position="HFS")
TODAY, DAY = date.today(), timedelta(days=1)
MEASURED = {"scanner": "maker  model 1", "distortion_mm": 0.8, "on": TODAY - 30 * DAY, "expires": TODAY + DAY}
VOUCHED = SiteRecord(vouched=[Vouched(**MEASURED)])
PROTOCOL = {
    "Manufacturer": "Maker",
    "ProtocolName": "T1 RT",
    "SoftwareVersions": "R5",
    "InversionTime": 900,
    "FlipAngle": 9,
    "MagneticFieldStrength": 3,
}


@pytest.mark.parametrize(
    ("changes", "site", "level"),
    [
        ({}, SiteRecord(), "pass"),
        ({"correction": "2D"}, SiteRecord(), "review"),
        ({"correction": "unknown"}, SiteRecord(), "review"),
        ({"correction": "unknown"}, VOUCHED, "pass"),
        ({"correction": "unknown", "scanner": "Maker Model 2"}, VOUCHED, "review"),
        ({"correction": "none"}, VOUCHED, "fail"),
        ({"correction": "none", "fat_water_shift_mm": 3}, VOUCHED, "fail"),
        ({"fat_water_shift_mm": 3}, VOUCHED, "review"),
    ],
)
def test_distortion(brain, changes, site, level):
    assert check_distortion(replace(SOUND, **changes), site, brain.qa).level == level


@pytest.mark.parametrize(
    ("entries", "level", "words"),
    [
        ([{}], "pass", "0.8 mm"),
        ([{"distortion_mm": None, "expires": None}], "review", "needs `distortion_mm`"),
        ([{"expires": TODAY - DAY}], "review", "expired"),
        ([{"on": TODAY + 2 * DAY}], "review", "future"),
        ([{"distortion_mm": 3.5, "on": TODAY}, {}], "review", "over 2 mm"),
        ([{"on": TODAY - 400 * DAY, "expires": TODAY - 35 * DAY}, {}, {"on": None}], "pass", "until"),
    ],
)
def test_only_the_latest_measurement_vouches_and_only_while_it_holds(brain, entries, level, words):
    site = SiteRecord(vouched=[Vouched(**MEASURED | changes) for changes in entries])
    check = check_distortion(replace(SOUND, correction="2D"), site, brain.qa)
    assert (check.level, words in check.message) == (level, True)


@pytest.fixture
def conversion(tmp_path_factory, tiny_bundle):
    def of(slices=10, voxel_mm=1.0, **tags):
        image = drawn(lambda x, y, z: 500 + x, (4, 4, slices), voxel_mm)
        mr = write_mr_series(image, tmp_path_factory.mktemp("mr") / "mr", **PROTOCOL | tags)
        return provenance_of(mr, mr2ct.Model(tiny_bundle))

    return of


@pytest.fixture
def site(conversion):
    cohort = [conversion(), conversion(slices=14, RepetitionTime=8.6)]
    return SiteRecord(commissioned=[Commissioned.of(cohort, beam_types=["photon"])])


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"FlipAngle": 20}, "flip angle is 20° (commissioned: 9°)"),
        ({"RepetitionTime": 10}, "TR is 10 ms (commissioned: 8 to 8.6 ms)"),
        ({"EchoTime": 4.6}, "TE is 4.6 ms"),
        ({"InversionTime": None}, "TI is not stated"),
        ({"MagneticFieldStrength": 1.5}, "field strength is 1.5 T"),
        ({"PixelBandwidth": 200}, "bandwidth is 200 Hz"),
        ({"ScanOptions": "FS"}, "fat suppression is on"),
        ({"voxel_mm": (1.15, 1, 1)}, "voxel width is 1.15 mm"),
        ({"voxel_mm": (1, 1, 1.15)}, "slice spacing) is 1.15 mm"),
        ({"slices": 9}, "slice count is 9"),
        ({"SoftwareVersions": "R11"}, "software is R11 (commissioned: R5)"),
        ({"ImageType": ["DERIVED", "SECONDARY", "M", "DIS3D"]}, "image type is DERIVED"),
        ({"ProtocolName": "T1 fast"}, 'protocol is "T1 fast'),
    ],
)
def test_the_daily_check_names_the_one_thing_that_differs(conversion, site, changes, named):
    check = check_commissioning(conversion(**changes), "", site)
    assert (check.level, check.message.count("(commissioned: ")) == ("review", 1)
    assert named in check.message
    assert commissioned_beam_types([check]) == []


@pytest.mark.parametrize("changes", [{"model_sha256": "cd" * 32}, {"precision": "int8"}, {"tiling": "paper"}])
def test_another_way_of_running_the_model_is_not_commissioned(conversion, site, changes):
    check = check_commissioning(conversion().model_copy(update=changes), "", site)
    assert (check.level, f'"{next(iter(changes.values()))[:12]}"' in check.message) == ("review", True)


def test_an_mr_within_the_range_passes_for_the_beams_that_were_signed_for(conversion, site):
    today = conversion(slices=12, RepetitionTime=8.7, EchoTime=2.95)
    photons = check_commissioning(today, "", site)
    assert (commissioned_beam_types([photons]), "photon plans only" in photons.message) == (["photon"], True)
    for other, beams in ((today, ["photon", "proton"]), (conversion(FlipAngle=20), ["photon"])):
        both = SiteRecord(commissioned=[*site.commissioned, Commissioned.of([other], beam_types=["proton"])])
        assert commissioned_beam_types([check_commissioning(today, "", both)]) == beams


def test_a_released_entry_names_the_command_that_renews_it(conversion, site):
    today = conversion()
    old = Commissioned(model_sha256="ab" * 32, precision="fp32", scanner=today.scanner, protocol=today.protocol)
    check = check_commissioning(today, "ab" * 32, SiteRecord(commissioned=[old]))
    assert (check.level, "Renew it" in check.message, "mr2ct sign" in check.message) == ("review", True, True)
    assert check_commissioning(today, "ab" * 32, SiteRecord(commissioned=[old, *site.commissioned])).level == "pass"


@pytest.mark.parametrize(("changes", "cause"), [({"ProtocolName": "B"}, "protocol"), ({"InversionTime": None}, "TI")])
def test_two_protocols_make_no_entry(conversion, changes, cause):
    with pytest.raises(mr2ct.InputError, match=cause):
        Commissioned.of([conversion(), conversion(**changes)])
