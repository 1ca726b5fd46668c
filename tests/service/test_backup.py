import pytest
from sqlalchemy import select

from mr2ct.core.errors import InputError, UsageError
from mr2ct_service.backup import back_up, restore
from mr2ct_service.cli import main
from mr2ct_service.keys import Role, add_key, find_caller, resume_key, revoke_key
from mr2ct_workers.jobs.clearance import may_leave
from mr2ct_workers.jobs.decisions import approve
from mr2ct_workers.jobs.worklist import JobFilter, Worklist
from mr2ct_workers.routing.closing import close_now
from mr2ct_workers.routing.inbox import open_series
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.storage import remove_tree
from mr2ct_workers.store.tables import Job
from tests.workers.clinic import Clinic
from tests.workers.conftest import clinic, store  # noqa: F401


def whole_row(store, job_id):  # noqa: F811
    with store.database.read() as session:
        return session.execute(select(Job.__table__).filter_by(id=job_id)).one()


@pytest.fixture
def backup(clinic, tmp_path):  # noqa: F811
    """Of a site with one job that passed and has not been sent."""
    clinic.job(PatientID="WRONG")
    clinic.convert()
    back_up(clinic.store, tmp_path / "backup")
    return tmp_path / "backup"


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_restore_holds_every_unsent_ct_and_suspends_every_key(clinic, phantom, template, tmp_path, request, target):  # noqa: F811
    clinic.job(SeriesInstanceUID="1.1")
    sent = clinic.convert()
    clinic.deliver()
    clinic.job(SeriesInstanceUID="1.2", PatientID="WRONG")
    wrong, queued = clinic.convert(), clinic.job(SeriesInstanceUID="1.3")
    clinic.receive(SeriesInstanceUID="1.4")
    keys = {name: add_key(clinic.store, name, Role.APPROVER) for name in ("stays", "leaves", "left")}
    revoke_key(clinic.store, "left")
    assert back_up(clinic.store, tmp_path / "backup") == 3
    assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o700
    revoke_key(clinic.store, "leaves")

    url = request.getfixturevalue("postgres").new_database() if target == "postgres" else None
    settings = JobSettings(data_dir=tmp_path / "new", database_url=url)
    restored = restore(tmp_path / "backup", settings)
    assert (restored.held, restored.suspended_keys) == ([wrong.id, queued.id], ["leaves", "stays"])
    new = JobStore.open(settings)
    after = Clinic(new, phantom, template, tmp_path)
    close_now(new, *open_series(new))
    assert [after.convert().attention for _ in range(2)] == ["approval"] * 2
    assert after.deliver() == []
    assert [job.id for job in Worklist(new).find(JobFilter("wrong", "approval"), 9, None)] == [wrong.id]
    with may_leave(new, sent.id, unattended=True) as outgoing:
        assert outgoing.job.delivery == "sent"
    assert whole_row(new, sent.id) == whole_row(clinic.store, sent.id)
    assert [entry.detail for entry in after.audit(sent.id)] == [entry.detail for entry in clinic.audit(sent.id)]

    approve(new, queued.id, "physicist", [], "Nothing has changed.")
    assert after.deliver() == ["A", "B"]
    resume_key(new, "stays")
    assert [name for name, key in keys.items() if find_caller(new, key)] == ["stays"]
    with pytest.raises(UsageError, match="revoked"):
        resume_key(new, "left")
    new.database.close()


def test_nothing_is_overwritten_and_a_backup_is_not_served_from(backup, store):  # noqa: F811
    with pytest.raises(UsageError, match="not empty"):
        back_up(store, backup)
    with pytest.raises(UsageError, match="inside the data folder"):
        back_up(store, store.storage.root / "backup")
    with pytest.raises(UsageError, match="already holds"):
        restore(backup, store.settings)
    with pytest.raises(UsageError, match="mr2ct restore"):
        JobStore.open(JobSettings(data_dir=backup))


def test_a_damaged_backup_is_named(backup, tmp_path):
    [folder] = backup.glob("jobs/*")
    remove_tree(folder)
    assert restore(backup, JobSettings(data_dir=tmp_path / "first")).missing == [folder.name]
    for content in ((backup / "jobs.sqlite3").read_bytes()[:50_000], b""):
        (backup / "jobs.sqlite3").write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            restore(backup, JobSettings(data_dir=tmp_path / "second"))


def test_the_commands_say_what_they_did(backup, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("MR2CT_DATA_DIR", str(tmp_path / "new"))
    assert main(["backup", str(tmp_path / "again")]) == 2
    assert main(["restore", str(backup)]) == main(["backup", str(tmp_path / "again")]) == 0
    said = capsys.readouterr().out
    assert f"review page: 1\n  {next(backup.glob('jobs/*')).name}\n" in said
    assert "WRONG" not in said
