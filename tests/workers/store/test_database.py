import itertools

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, select, text

from mr2ct.core.errors import UsageError
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.database import Database
from mr2ct_workers.store.tables import Base, Job, new_id


def test_the_migrations_build_the_tables_that_the_code_expects(store):
    with store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_the_upgrade_gives_each_kind_of_released_job_its_place_on_the_worklist(store):
    alembic, tables = Config(), MetaData()
    alembic.set_main_option("script_location", "mr2ct_workers.store:migrations")
    outcomes = [("queued", None), ("failed", None), ("rejected", None), ("rejected", "fail"), ("succeeded", "review")]
    outcomes += [("succeeded", "pass")]
    endings = [{}, {"approved_by": "a"}, {"erased_at": 1}, {"superseded_by": "b"}]
    deliveries = [{}, {"delivery_due_at": 0}, {"delivered_to": ["A"], "delivered_at": 1}]
    deliveries += [{"delivered_to": ["A"], "delivery_due_at": 1, "delivery_error": "B is down."}]
    shared = dict.fromkeys(["model", "submitted_by", "request_sha256", "input_sha256", "work"], "")
    shared |= {"progress": 0, "created_at": 0, "attempts": 0, "files_stored": True}
    with store.database.write() as session:
        connection = alembic.attributes["connection"] = session.connection()
        Base.metadata.drop_all(connection)
        session.execute(text("DROP TABLE alembic_version"))
        command.upgrade(alembic, "0001")
        tables.reflect(connection)
        for (state, verdict), ending, delivery in itertools.product(outcomes, endings, deliveries):
            row = {"id": new_id(), "state": state, "verdict": verdict, **shared, **ending, **delivery}
            connection.execute(tables.tables["jobs"].insert(), row)
    store.database.upgrade()
    with store.database.read() as session:
        jobs = session.scalars(select(Job)).all()
    assert len({job.attention for job in jobs}) == 6
    for job in jobs:
        assert job.attention == job.needed_attention()
        assert job.awaits_sending == (job.delivery in ("sending", "retrying"))


def test_the_database_of_a_newer_version_is_refused(store):
    with store.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UsageError, match="newer"):
        store.database.upgrade()


@pytest.mark.parametrize("url", ["hunter2", "mysql://me:hunter2@127.0.0.1/x", "sqlite://"])
def test_a_wrong_url_is_refused_without_being_quoted(url):
    with pytest.raises(UsageError, match="MR2CT_DATABASE_URL") as refusal:
        Database(JobSettings(database_url=url))
    assert "hunter2" not in str(refusal.value)
