import pytest

import mr2ct
from mr2ct.io.dicom.read.acquisition import read_acquisition
from mr2ct.io.dicom.write.derived import item
from mr2ct.qa.checks.sequence import check_sequence, other_contrast

T1 = {
    "SeriesDescription": "Sag T1",
    "ImageType": ["ORIGINAL", "PRIMARY", "M"],
    "ScanningSequence": "GR",
    "RepetitionTime": 8,
    "EchoTime": 3,
    "FlipAngle": 12,
    "MagneticFieldStrength": 3,
}


def sequence(model, **changes):
    return check_sequence(read_acquisition(item(**T1 | changes)), model)


def image_type(words):
    return {"ImageType": words.split("/")}


def model_for(brain, name, contrast):
    protocol = brain.qa.protocol.model_copy(update={"contrast": contrast})
    return brain.model_copy(update={"sequence": name, "qa": brain.qa.model_copy(update={"protocol": protocol})})


T1_NAMES = """MEMPRAGE|MEMPRAGE_4e_p2_1mm_iso RMS|MPRAGE2|3D MP-RAGE|sT1W_3D_TFE|T1TFE|Ax3DT1|T1WI+C|IRSPGR
|t1_vibe_dixon_tra_in|InPhase: LAVA-Flex|eTHRIVE|T1 post Gd route 2|T1 stereotaxy 5 minute|T1 subthalamic|T1 f/u|T1_F
|T1 pre-op planning|T1 post op|T1 acute|Ax T1 FLAIR|T1 3D TFE Gd|Ax FSPGR BRAVO"""


@pytest.mark.parametrize("name", T1_NAMES.replace("\n", "").split("|"))
@pytest.mark.parametrize("keyword", ["SeriesDescription", "ProtocolName"])
def test_a_name_alone_says_t1(brain, name, keyword):
    header = item(**{"SeriesDescription": "Planning"} | {keyword: name})
    check = check_sequence(read_acquisition(header), brain)
    assert (check.level, check.value) == ("pass", "T1")


@pytest.mark.parametrize(
    "changes",
    [
        image_type("DERIVED/PRIMARY/DIXON/IN_PHASE"),
        image_type("DERIVED/PRIMARY/IP/IP/DERIVED") | {"EchoTime": 0},
        image_type("DERIVED/PRIMARY/MPR/NORM/DIS3D"),
        image_type("DERIVED/SECONDARY/REFORMATTED/AVERAGE"),
        {"SeriesDescription": "Planning", "AcquisitionContrast": "T1"},
        {"SequenceVariant": ["SS", "SP", "SK"], "AngioFlag": "N", "SteadyStatePulseSequence": "LONGITUDINAL"},
        {"RepetitionTime": 300, "FlipAngle": 80},
        {"ScanningSequence": "SE", "RepetitionTime": 500, "EchoTime": 20, "FlipAngle": 90},
    ],
)
def test_ordinary_t1_scans_pass(brain, changes):
    assert sequence(brain, **changes).level == "pass"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (image_type("DERIVED/PRIMARY/DIXON/FAT"), "fat image"),
        (image_type("DERIVED/PRIMARY/F/F/DERIVED"), "fat image"),
        (image_type("ORIGINAL/PRIMARY/DIXON/FAT_FRACTION"), "fat image"),
        ({"SeriesDescription": "FAT: Ax LAVA-Flex"}, "fat image"),
        ({"SeriesDescription": "t1_vibe_dixon_tra_F"}, "fat image"),
        (image_type("ORIGINAL/PRIMARY/M/OPP_PHASE/NORM"), "opposed-phase"),
        (image_type("DERIVED/PRIMARY/DIXON/OUT_PHASE"), "opposed-phase"),
        (image_type("DERIVED/PRIMARY/DIXON/OUT_OF_PHASE"), "opposed-phase"),
        (image_type("DERIVED/PRIMARY/OP/OP/DERIVED"), "opposed-phase"),
        ({"SeriesDescription": "t1_vibe_dixon_tra_opp"}, "opposed-phase"),
        ({"SeriesDescription": "OutPhase: Ax LAVA-Flex"}, "opposed-phase"),
        (image_type("DERIVED/SECONDARY/MIP"), "projection"),
        (image_type("DERIVED/PRIMARY/M/MIP_SAG/DIS2D"), "projection"),
        (image_type("DERIVED/SECONDARY/PROJECTION IMAGE/M/FFE"), "projection"),
        ({"VolumeBasedCalculationTechnique": "MAX_IP"}, "projection"),
        ({"SeriesDescription": "T1 Gd_MIP_TRA"}, "projection"),
        (image_type("DERIVED/PRIMARY/M/SUB"), "subtraction"),
        (image_type("DERIVED/PRIMARY/T1 MAP"), "map"),
        ({"SeriesDescription": "t1_mp2rage_UNI_Images"}, "map"),
        ({"SeriesDescription": "3D_bTFE"}, "balanced"),
        ({"SeriesDescription": "B-FFE"}, "balanced"),
        ({"SeriesDescription": "TrueFISP"}, "balanced"),
        ({"SequenceName": "*tfi3d1_128"}, "balanced"),
        ({"SteadyStatePulseSequence": "FREE_PRECESSION"}, "balanced"),
        ({"RepetitionTime": 4.5, "EchoTime": 2.2, "FlipAngle": 45}, "balanced"),
        ({"SeriesDescription": "Ax oZTEo"}, "ultrashort"),
        ({"SeriesDescription": "t1_petra_tra"}, "ultrashort"),
        ({"EchoTime": 0.016}, "ultrashort"),
        ({"EchoTime": 0}, "ultrashort"),
        ({"SeriesDescription": "3DTOF"}, "angiogram"),
        ({"ProtocolName": "TOF_3D_multi-slab"}, "angiogram"),
        ({"AngioFlag": "Y"}, "angiogram"),
        ({"TimeOfFlightContrast": "YES"}, "angiogram"),
        ({"ScanOptions": ["FC", "VASCTOF_GEMS"]}, "angiogram"),
        (image_type("ORIGINAL/PRIMARY/M/SWI"), "susceptibility"),
        ({"RepetitionTime": 28, "EchoTime": 20}, "contrast as T2"),
    ],
)
def test_a_special_image_does_not_pass_as_t1_whatever_its_name(brain, changes, words):
    check = sequence(brain, **changes)
    assert check.level == "review"
    assert words in check.message
    assert words in other_contrast(item(**T1 | changes), brain)


def test_a_model_for_a_special_image_takes_that_and_no_other(brain):
    model = model_for(brain, "ZTE", None)
    assert sequence(model, SeriesDescription="Ax ZTE", EchoTime=0.016).level == "pass"
    assert sequence(model).level == "review"
    assert sequence(model, SeriesDescription="TOF").level == "review"


@pytest.mark.parametrize(
    ("timing", "contrast"),
    [
        ({}, "T1"),
        ({"RepetitionTime": 2300, "InversionTime": 900}, "T1"),
        ({"ScanningSequence": "SE", "RepetitionTime": 4000, "EchoTime": 100, "FlipAngle": 90}, "T2"),
    ],
)
def test_timing_alone_does_not_pass_but_the_series_is_converted(brain, timing, contrast):
    model = model_for(brain, contrast, contrast)
    guessed = sequence(model, SeriesDescription="Planning", **timing)
    assert (guessed.level, guessed.value) == ("review", contrast)
    assert "Only the timing" in guessed.message
    assert other_contrast(item(**T1 | timing | {"SeriesDescription": "Planning"}), model) is None
    assert sequence(model, SeriesDescription=f"Planning {contrast}", **timing).level == "pass"


def test_the_name_of_a_ge_examination_says_nothing_of_one_series(brain):
    tags = {"Manufacturer": "GE MEDICAL SYSTEMS"}
    assert sequence(brain, **tags, ProtocolName="Brain T1", SeriesDescription="Ax 3D").level == "review"
    assert sequence(brain, **tags, ProtocolName="Brain with MRA").level == "pass"


@pytest.mark.parametrize(
    ("tags", "contrast"),
    [
        ({"ScanningSequence": "SE", "RepetitionTime": 4000, "EchoTime": 100, "SeriesDescription": "T1"}, "T2"),
        ({"ScanningSequence": "IR", "RepetitionTime": 9000, "EchoTime": 90, "InversionTime": 2500}, "FLAIR"),
        ({"RepetitionTime": 2000, "EchoTime": 9, "InversionTime": 860, "SeriesDescription": "Ax T1 FLAIR"}, "T1"),
        ({"ScanningSequence": "SE", "RepetitionTime": 3000, "EchoTime": 12}, "proton-density"),
        ({"ImageType": ["DERIVED", "PRIMARY", "DIFFUSION", "ADC"]}, "diffusion"),
        ({"SeriesDescription": "t2_tse_tra"}, "T2"),
        ({"SeriesDescription": "spine T12 update"}, None),
        ({"SeriesDescription": "spine T1-T4 test1"}, None),
    ],
)
def test_clear_timing_overrules_names(brain, tags, contrast):
    assert read_acquisition(item(**tags)).contrast == contrast
    assert (other_contrast(item(**tags), brain) is None) == (contrast in ("T1", None))


@pytest.mark.parametrize(
    "changes",
    [
        {"MagneticFieldStrength": 7},
        {"ScanOptions": "FS"},
        {"SpectrallySelectedExcitation": "WATER"},
        {"SeriesDescription": "t1_tse_fs_tra"},
        image_type("DERIVED/PRIMARY/DIXON/WATER"),
    ],
)
def test_another_field_or_suppressed_fat_asks_for_review(limb, changes):
    assert sequence(limb, SeriesDescription="T1 non-FS").level == "pass"
    assert sequence(limb, **changes).level == "review"


def test_the_real_head_passes_until_philips_calls_it_balanced(data, brain):
    header = mr2ct.inspect(data / "head/philips-mprage.zip")[0].header
    assert check_sequence(read_acquisition(header), brain).level == "pass"
    header[0x20011020].value = "B-TFE"
    assert "balanced" in check_sequence(read_acquisition(header), brain).message
