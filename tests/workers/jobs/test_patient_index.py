import pytest

from mr2ct_workers.jobs import patient_index
from mr2ct_workers.jobs.erasure import erase
from mr2ct_workers.jobs.patient_index import PatientIndex


@pytest.fixture
def add(clinic, monkeypatch):
    monkeypatch.setattr(patient_index, "_JOBS_PER_FILE", 2)
    return lambda name: clinic.job([0, 1], PatientName=name, SeriesInstanceUID=f"1.{sum(name.encode())}")


def stored_text(store):
    return "".join(path.read_text() for path in store.storage.patients.iterdir())


def test_a_start_reads_only_the_labels_that_the_files_lack(store, add, monkeypatch):
    ann, bo, cy, _ = map(add, ["Smith^Ann", "Smith^Bo", "Smith^Cy", "Jones^Di"])
    monkeypatch.setattr(patient_index, "_LONGEST_COMMIT_S", 0)
    PatientIndex(store).update()
    late, read = add("Smith^Ed"), []
    (store.storage.patients / "0.json").write_text("{damaged")
    read_label = patient_index.read_label
    monkeypatch.setattr(patient_index, "read_label", lambda folder: read.append(folder.path.name) or read_label(folder))
    assert sorted(PatientIndex(store).matching(["smith"])) == [job.number for job in (ann, bo, cy, late)]
    assert set(read) == {ann.id, late.id}


def test_an_erased_name_leaves_the_files_at_once_and_no_gateway_puts_it_back(store, add):
    first, second = PatientIndex(store), PatientIndex(store)
    _, erased = add("Jones^Di"), add("Quirin^Zed")
    first.update()
    second.update()
    assert "quirin" in stored_text(store)
    erase(store, erased.id, "physicist")
    assert "quirin" not in stored_text(store)
    neighbour = add("Smith^Ann")
    for index in (second, first, PatientIndex(store)):
        assert (index.matching(["quirin"]), index.matching(["smith"])) == ([], [neighbour.number])
        assert "quirin" not in stored_text(store)
