import pytest

from mr2ct.core.errors import InputError
from mr2ct.io.dicom.rt.plan import read_plan
from tests.io.dicom.rt.objects import photon_plan


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"NumberOfWedges": 1}, "a wedge"),
        ({"NumberOfBoli": 1}, "a bolus"),
        ({"NumberOfBlocks": 1}, "a block"),
        ({"RadiationType": "ELECTRON"}, "electron beams"),
        ({"position": "HFDL"}, "patient position HFDL"),
        ({"position": None}, "how the patient lies"),
        ({"first": {"TableTopPitchAngle": 2.0}}, "table pitch"),
        ({"last": {"PatientSupportAngle": 10}}, "couch that turns"),
        ({"last": {"IsocenterPosition": [0, 0, 5]}}, "isocentre that moves"),
        ({"TreatmentDeliveryType": "SETUP"}, "no treatment beams"),
    ],
)
def test_what_the_engines_cannot_model_is_refused_by_name(tmp_path, changes, name):
    with pytest.raises(InputError, match=name):
        read_plan(photon_plan(tmp_path / "plan", **changes))


@pytest.mark.parametrize(("direction", "end_deg"), [("CW", 539), ("CC", 179)])
def test_an_arc_of_two_control_points_turns_the_stated_way(tmp_path, direction, end_deg):
    first = {"GantryAngle": 181, "GantryRotationDirection": direction}
    plan = read_plan(photon_plan(tmp_path / "plan", first=first, last={"GantryAngle": 179}))
    assert plan.photon_fields[0].segments[0].gantry_deg == (181, end_deg)
    assert plan.prescription_gy == 10


def test_a_clinical_sliding_window_plan(data):
    plan = read_plan(data / "rt/dicompyler-photon.zip")
    assert [field.segments[0].gantry_deg[0] for field in plan.photon_fields] == [327, 0, 56, 150]
    assert sum(segment.monitor_units for segment in plan.photon_fields[0].segments) == pytest.approx(97)
    assert len(plan.photon_fields[0].segments[-1].end) == 3, "the jaws carry over from the first control point"
