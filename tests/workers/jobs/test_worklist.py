import pytest

from mr2ct_workers.jobs import worklist
from mr2ct_workers.jobs.decisions import dismiss
from mr2ct_workers.jobs.erasure import erase
from mr2ct_workers.jobs.worklist import JobFilter, Worklist, attention_counts

PATIENTS = {
    "100-1": "Smith^John",
    "100-2": "SMITH^John^Paul",
    "7%_": "O'Brien^Siobhán",
    "ab12": "Łukasz^Großmann",
    "5": "Yamada^Tarou=山田^太郎",
}


@pytest.fixture
def jobs(clinic):
    return {
        patient_id: clinic.job(
            [0, 1],
            PatientID=patient_id,
            PatientName=name,
            SeriesInstanceUID=f"1.{number}",
            SpecificCharacterSet="ISO_IR 192",
        )
        for number, (patient_id, name) in enumerate(PATIENTS.items())
    }


def finder(store, jobs):
    index, patient_ids = Worklist(store), {job.id: patient_id for patient_id, job in jobs.items()}
    return lambda limit=50, before=None, **wanted: [
        patient_ids.get(job.id) for job in index.find(JobFilter(**wanted), limit, before)
    ]


def test_a_patient_is_found_as_people_type_names(store, jobs):
    find = finder(store, jobs)
    searches = {
        "john smith": ["100-2", "100-1"],
        " Smith, J ": ["100-2", "100-1"],
        "smith 100-1": ["100-1"],
        "obrien siobhan": ["7%_"],
        "O’Brien": ["7%_"],
        "%": ["7%_"],
        "lukasz grossmann": ["ab12"],
        "AB12": ["ab12"],
        "山田": ["5"],
        "smith yamada": [],
    }
    assert {text: find(patient=text) for text in searches} == searches


@pytest.mark.parametrize("few_matches", [1000, 1])
def test_filters_and_pages_combine_with_a_search(store, clinic, jobs, monkeypatch, few_matches):
    monkeypatch.setattr(worklist, "_FEW_MATCHES", few_matches)
    for verdict in ("review", "fail", "pass", "review"):
        clinic.convert(verdict)
    find = finder(store, jobs)
    assert find(attention="any") == ["ab12", "100-2", "100-1"]
    assert find(attention="approval", patient="smith") == ["100-1"]
    assert find(limit=1, attention="any", patient="s") == ["ab12"]
    assert find(limit=1, before=jobs["ab12"].number, attention="any", patient="s") == ["100-2"]
    assert {name: count for name, count in attention_counts(store).items() if count} == {"approval": 2, "withheld": 1}


def test_the_index_follows_new_and_erased_jobs(store, clinic, jobs):
    find = finder(store, jobs)
    assert find(patient="smith") == ["100-2", "100-1"]
    erase(store, jobs["100-2"].id, "physicist")
    skipped = clinic.job(PatientName="Smithson^Ann", Modality="CT")
    assert find(patient="smith") == [None, "100-1"]
    assert (len(find()), find(attention="passed-over")) == (5, [None])
    dismiss(store, skipped.id, "physicist")
    assert find(attention="any") == []
