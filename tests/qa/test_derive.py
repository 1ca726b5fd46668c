import numpy as np
import pytest
import SimpleITK as sitk

import mr2ct
from mr2ct.phantom import head_phantom
from mr2ct.qa.derive import TrainingImages, derive_limits
from tests.qa import cases
from tests.qa import variations as vary


def anatomy(image, manifest, limits):
    return cases.without_network(image, manifest.model_copy(update={"qa": limits}))["anatomy"].level


def test_a_new_head_model_takes_its_own_contrast_and_no_other(brain):
    dark = head_phantom(2)
    bright = vary.bright_fluid(vary.Subject(dark))
    for own, other, sequence in ((dark, bright, "T1"), (bright, dark, "T2")):
        limits = derive_limits("Brain", sequence, [TrainingImages(str(n), own, None) for n in range(10)], "Phantoms")
        assert limits.protocol.contrast == sequence
        assert anatomy(own, brain, limits) == "pass"
        assert anatomy(other, brain, limits) == "fail"
        assert anatomy(vary.turned(own, np.diag([1, 1, -1])), brain, limits) == "fail"


def test_a_head_model_cannot_be_derived_from_axial_planes():
    with pytest.raises(mr2ct.InputError, match="sagittal"):
        derive_limits("brain", "T1", [TrainingImages("a", head_phantom(4)[:, :, 25:26], None)], "Planes")


def test_an_unpaired_abdomen_takes_another_liver_but_no_phantom(data, limb):
    first, second = (mr2ct.read_series(data / path).image for path in cases.LIVERS[1:])
    ct = sitk.ReadImage(data / "abdomen/ct/crlm-1004.nii.gz")
    limits = derive_limits("abdomen", "T1", [TrainingImages("a", first, None), TrainingImages("b", None, ct)], "Two")
    assert limits.head is None
    assert limits.measures["bone_share"].patients == limits.measures["texture"].patients == 1
    assert anatomy(second, limb, limits) != "fail"
    assert anatomy(mr2ct.read_series(data / cases.PHANTOMS[0]).image, limb, limits) == "fail"


@pytest.mark.parametrize(
    ("sequence", "suppressed"),
    [
        ("T1", None),
        ("T1, fat-suppressed", True),
        ("T1 without fat suppression", False),
        ("with or without fat sat", None),
    ],
)
def test_fat_suppression_is_read_from_the_stated_sequence(sequence, suppressed):
    assert derive_limits("pelvis", sequence, [], "None").protocol.fat_suppressed is suppressed


def test_shipped_limits_come_from_the_training_patients(brain, limb):
    assert {limit.patients for limit in brain.qa.measures.values()} == {0, 126}
    assert {limit.patients for limit in limb.qa.measures.values()} == {0, 34}
