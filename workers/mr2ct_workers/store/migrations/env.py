"""Run by `Database.upgrade`, inside its transaction."""

from alembic import context

from mr2ct_workers.store.tables import Base

context.configure(connection=context.config.attributes["connection"], target_metadata=Base.metadata)
context.run_migrations()
