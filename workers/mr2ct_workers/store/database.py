"""Sessions on SQLite or PostgreSQL, and the upgrade of the schema."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Executable,
    create_engine,
    event,
    make_url,
    text,
)
from sqlalchemy.exc import ArgumentError, DatabaseError
from sqlalchemy.orm import Session

from mr2ct.core.errors import Mr2ctError, UsageError
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.clock import database_now

if TYPE_CHECKING:
    from alembic.config import Config

SQLITE_FILE = "jobs.sqlite3"
_UPGRADE_LOCK = 0x6D72326374
_NEWER_SCHEMA = "The database belongs to a newer mr2ct; upgrade this one."


class Database:
    """The job database that the settings name."""

    def __init__(self, settings: JobSettings) -> None:
        url = _url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        try:
            self.engine = create_engine(
                url,
                connect_args={"timeout": 30} if self.is_sqlite else {"connect_timeout": 5},
                pool_pre_ping=not self.is_sqlite,
                max_overflow=15,
                hide_parameters=True,
            )
        except ImportError as error:
            raise UsageError("PostgreSQL needs its driver: in a clone of mr2ct, pip install '.[postgres]'") from error
        if self.is_sqlite:
            event.listen(self.engine, "connect", _tune_sqlite)

    @property
    def now(self) -> ColumnElement[float]:
        """The database's clock, so that leases hold between hosts whose clocks differ."""
        return database_now(self.engine.dialect)

    def read(self) -> Session:
        """A session for queries only."""
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. Select `with_for_update` what it changes: PostgreSQL locks rows, SQLite the whole file."""
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            if self.is_sqlite:
                session.execute(text("BEGIN IMMEDIATE"))
            else:  # a host that loses power here must not keep its rows locked for hours
                session.execute(text("SET LOCAL idle_in_transaction_session_timeout = '60s'"))
            yield session

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection that sees all tables as they were at one moment, and holds up no writer."""
        with self.engine.connect() as connection:
            if self.is_sqlite:
                connection.execute(text("BEGIN"))
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    def close(self) -> None:
        """Closes the idle connections."""
        self.engine.dispose()

    def change(self, statement: Executable) -> int:
        """One statement, which holds no lock beyond its own end. Returns how many rows it changed."""
        with self.engine.connect() as connection:
            if not self.is_sqlite:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            return connection.execute(statement).rowcount

    def upgrade(self) -> None:
        """Brings the schema up to date. Any number of processes may do so at once."""
        from alembic import command, util

        alembic = _alembic_config()
        try:
            with self.write() as session:
                if not self.is_sqlite:
                    session.execute(text(f"SELECT pg_advisory_xact_lock({_UPGRADE_LOCK})"))
                alembic.attributes["connection"] = session.connection()
                command.upgrade(alembic, "head")
        except DatabaseError as error:
            raise Mr2ctError(f"Cannot use the database: {error.orig}") from error
        except util.CommandError as error:
            raise UsageError(_NEWER_SCHEMA) from error

    def describe_schema(self) -> str:
        """Says whether the schema is up to date, without changing it. Refuses that of a newer version."""
        from alembic import migration, script

        known = [one.revision for one in script.ScriptDirectory.from_config(_alembic_config()).walk_revisions()]
        with self.engine.connect() as connection:
            revision = migration.MigrationContext.configure(connection).get_current_revision()
        if revision not in (None, *known):
            raise UsageError(_NEWER_SCHEMA)
        return "its schema is up to date" if revision == known[0] else "its schema is upgraded at the next start"


def _alembic_config() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "mr2ct_workers.store:migrations")
    return config


def _url(settings: JobSettings) -> URL:
    if not settings.database_url:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / SQLITE_FILE))
    advice = "MR2CT_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME or sqlite:////PATH"
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        raise UsageError(advice) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise UsageError(advice)
    return url


def _tune_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
