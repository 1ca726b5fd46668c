import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

import mr2ct_service.app  # noqa: F401 (declares every table)
from mr2ct.core.errors import UsageError
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.database import Database
from mr2ct_workers.store.tables import Base


def test_the_migrations_build_the_tables_that_the_code_expects(store):
    with store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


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
