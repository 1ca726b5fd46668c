import numpy as np
import pytest
import SimpleITK as sitk

import mr2ct
from mr2ct.phantom import head_phantom
from mr2ct.qa.derive import TrainingImages, derive_limits, training_scan
from mr2ct.qa.profiles.head.pose import SAGITTAL_MM, Head, Template, centre_under, rotation, silhouette
from mr2ct.qa.profiles.head.vault import Rays, fluid_brightness
from tests.qa import cases
from tests.qa import variations as vary


def anatomy(image, manifest, limits):
    return cases.without_network(image, manifest.model_copy(update={"qa": limits}))["anatomy"].level


def test_a_new_head_model_takes_its_own_contrast_and_no_other(brain):
    dark = head_phantom(2)
    bright = vary.bright_fluid(vary.Subject(dark))
    for own, other, sequence in ((dark, bright, "T1"), (bright, dark, "T2")):
        limits = derive_limits("head", sequence, [TrainingImages(str(n), own, None) for n in range(10)], "Phantoms")
        assert limits.protocol.contrast == sequence
        assert anatomy(own, brain, limits) == "pass"
        assert anatomy(other, brain, limits) == "fail"
        assert anatomy(vary.turned(own, np.diag([1, 1, -1])), brain, limits) == "fail"


def test_a_head_model_cannot_be_derived_from_axial_planes():
    with pytest.raises(mr2ct.InputError, match="sagittal"):
        derive_limits("head", "T1", [TrainingImages("a", head_phantom(4)[:, :, 25:26], None)], "Planes")


def test_an_unpaired_abdomen_takes_another_liver_but_no_phantom(data, limb):
    first, second = (mr2ct.read_series(data / path).image for path in cases.LIVERS[1:])
    ct = sitk.ReadImage(data / "abdomen/ct/crlm-1004.nii.gz")
    limits = derive_limits("trunk", "T1", [TrainingImages("a", first, None), TrainingImages("b", None, ct)], "Two")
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
    assert derive_limits("trunk", sequence, [], "None").protocol.fat_suppressed is suppressed


def test_shipped_limits_come_from_the_training_patients(brain, limb):
    assert {limit.patients for limit in brain.qa.measures.values()} == {0, 27, 126}
    assert {limit.patients for limit in limb.qa.measures.values()} == {0, 34}


def test_other_patients_planes_lie_within_the_brains_limits_and_face_forward(data, brain):
    limits, template = brain.qa.measures, Template.of((SAGITTAL_MM, brain.qa.head.sagittal))
    patients = sorted(data.glob("brain-planes/val/*"))
    assert len(patients) == 24
    for patient in patients:
        sagittal, coronal = (
            training_scan(TrainingImages("", sitk.ReadImage(patient / plane / "mr.nii.gz"), None), (1, 1, 1))
            for plane in ("sagittal", "coronal")
        )
        volume = silhouette(sagittal)
        forward, backward = (
            max(
                template.fitted(
                    volume, Head(centre_under(volume), facing @ rotation(np.array([nod, 0, 0]))), 10
                ).likeness
                for nod in (0, -25, 25)
            )
            for facing in (np.eye(3), np.diag([-1, -1, 1]))
        )
        head = Head(centre_under(coronal.mr), np.eye(3))
        assert forward > backward + 0.02
        assert limits["head_likeness"].level(forward) == "pass"
        assert limits["skull_share"].level(Rays.through_vault(coronal, head).skull_share()) == "pass"
        assert limits["fluid_brightness"].level(fluid_brightness(coronal, head)) != "fail"  # set on whole heads
