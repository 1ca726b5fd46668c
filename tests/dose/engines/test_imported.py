import numpy as np
import pydicom
import pytest

from mr2ct.core.errors import InputError
from mr2ct.dose.engines.imported import as_beam_set
from mr2ct.imaging.grid import sample
from mr2ct.io.dicom.rt.plan import read_plan
from tests.dose.phantoms import centroid_mm, drawn, pencil_dose, tank
from tests.io.dicom.rt.objects import photon_plan


def dose_of(path, ct=None, **plan):
    return pencil_dose(as_beam_set(read_plan(photon_plan(path / "plan", **plan))), ct or tank(size=(40, 40, 30)))


@pytest.mark.parametrize(
    ("plan", "expected_mm"),
    [
        ({}, (20, None, 10)),
        ({"first": {"BeamLimitingDeviceAngle": 90}}, (-10, None, 20)),
        ({"first": {"GantryAngle": 90}}, (None, 20, 10)),
        ({"first": {"PatientSupportAngle": 90}}, (10, None, -20)),
        ({"position": "FFS"}, (-20, None, -10)),
        ({"position": "HFP"}, (-20, None, 10)),
        ({"position": "FFP"}, (20, None, -10)),
        ({"first": {"GantryAngle": 90, "PatientSupportAngle": 90}}, (10, 20, None)),
    ],
    ids=["plain", "collimator", "gantry", "couch", "feet first", "prone", "feet first prone", "from the feet"],
)
def test_a_field_off_the_axis_lands_where_iec_61217_says(tmp_path, plan, expected_mm):
    centre = centroid_mm(dose_of(tmp_path, x=(10, 30), y=(0, 20), **plan))
    along = expected_mm.index(None)
    np.testing.assert_allclose(np.delete(centre, along), [mm for mm in expected_mm if mm is not None], atol=1)
    from_front_or_feet = along > 0 and plan.get("position") not in ("HFP", "FFP")
    assert (centre[along] < 0) == from_front_or_feet


def test_a_sweeping_leaf_makes_a_wedge_on_its_own_half(tmp_path):
    dose = dose_of(
        tmp_path, x=(-30, 30), y=(-30, 30), first={"leaves": (-30, -30, 30, 30)}, last={"leaves": (30, -30, 30, 30)}
    )
    swept, still = (sample(dose, np.array([(x, 0, z) for x in (-15, 0, 15)])) for z in (-16, 16))
    np.testing.assert_allclose(swept / still, (0.25, 0.5, 0.75), atol=0.05)


def test_bone_beside_the_axis_casts_a_shadow(tmp_path):
    half_slab = drawn(lambda x, y, z: np.select([abs(y) > 54, (abs(y + 30) < 15) & (x > 9)], [-1000, 1500]))
    left, right = sample(dose_of(tmp_path, half_slab, x=(-30, 30)), np.array([(20, 20, 0), (-20, 20, 0)]))
    assert 0.86 < left / right < 0.94


def test_an_arc_is_spread_over_its_angles(tmp_path):
    path = photon_plan(
        tmp_path / "plan", first={"GantryAngle": 340, "GantryRotationDirection": "CW"}, last={"GantryAngle": 20}
    )
    beams = as_beam_set(read_plan(path)).beams
    middles = [beam.rays[0].beamlets[0].mask.max() for beam in beams]
    assert [round(beam.gantry_angle) for beam in beams] == [340, 350, 0, 10, 20]
    assert middles == pytest.approx([12.5, 25, 25, 25, 12.5], rel=1e-4)


def test_a_clinical_proton_plan_keeps_its_spots_and_range_shifter(data):
    plan = as_beam_set(read_plan(data / "rt/dcpt-head-phantom.zip"))
    assert len(plan.beams) == 3
    assert {spot.range_shifter.eq_thickness for ray in plan.beams[0].rays for spot in ray.beamlets} == {57}
    np.testing.assert_allclose(plan.isocentre_mm, (0, -170.16, -2.12), atol=0.01)


@pytest.mark.parametrize(
    ("where", "keyword", "value", "name"),
    [
        ("point", "NominalBeamEnergy", 250, "250 MeV"),
        ("beam", "ScanMode", "UNIFORM", "uniformly scanned"),
        ("beam", "BeamType", "DYNAMIC", "beam that moves"),
        ("beam", "RadiationType", "ION", "ion beams"),
    ],
)
def test_proton_plans_beyond_the_engine_are_refused(unzip, where, keyword, value, name):
    (path,) = unzip("dcpt-water-ramp.zip").glob("ramped*")
    dataset = pydicom.dcmread(path)
    beam = dataset.IonBeamSequence[0]
    setattr(beam if where == "beam" else beam.IonControlPointSequence[0], keyword, value)
    dataset.save_as(path)
    with pytest.raises(InputError, match=name):
        as_beam_set(read_plan(path))
