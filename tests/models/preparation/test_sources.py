import pytest

from mr2ct.core.errors import InputError
from mr2ct_models.preparation.sources import find_patients


def found(tmp_path, *paths):
    for path in paths:
        (tmp_path / "in" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / path).touch()
    return {patient.name: sorted(patient.named) for patient in find_patients(tmp_path / "in")}


@pytest.mark.parametrize(
    "layout",
    [
        "{patient}/{role}.nii.gz",
        "{patient}/{ROLE}/1.dcm",
        "{patient}/{patient}_{role}.mha",
        "{patient}-{role}.zip",
        "{patient} {ROLE}/1.dcm",
        "{role}/{patient}.nii",
        "{ROLE}/{patient}/1.dcm",
    ],
)
def test_usual_layouts(layout, tmp_path):
    paths = [layout.format(patient=p, role=r, ROLE=r.upper()) for p in ("P_1", "P_2") for r in ("mr", "ct")]
    assert found(tmp_path, *paths, "notes.txt", "__MACOSX/x", "._P_1-mr.zip") == {
        "P_1": ["ct", "mr"],
        "P_2": ["ct", "mr"],
    }


def test_patients_may_be_grouped_by_site(tmp_path):
    paths = [f"brain/1BA00{number}/{role}.nii.gz" for number in range(3) for role in ("mr", "ct")]
    assert list(found(tmp_path, *paths)) == ["1BA000", "1BA001", "1BA002"]


def test_a_whole_synthrad_download_holds_its_patients_and_not_its_overviews(tmp_path):
    cases = ["brain/1BA001", "brain/1BA005", "pelvis/1PA001"]
    paths = [f"Task1/{case}/{role}.nii.gz" for case in cases for role in ("mr", "ct", "mask")]
    overviews = [f"Task1/{site}/overview/1.png" for site in ("brain", "pelvis")]
    assert list(found(tmp_path, *paths, *overviews)) == ["1BA001", "1BA005", "1PA001"]


def test_the_folder_may_be_one_patient(tmp_path):
    assert found(tmp_path, "MRI/1.dcm", "MRI/2.dcm", "ct/1.dcm", "ct/2.dcm", "ct_on_mr.nii") == {"in": ["ct", "mr"]}


def test_doubt_is_refused(tmp_path):
    with pytest.raises(InputError, match="twice: a"):
        found(tmp_path, "A/mr.nii", "A-ct.zip")
    (tmp_path / "in/A-ct.zip").rename(tmp_path / "in/A/mr.nii.gz")
    with pytest.raises(InputError, match="2 files or folders named as the mr"):
        find_patients(tmp_path / "in")[0].read("mr")
