"""What Alembic runs. The caller brings the connection, and commits it."""

from alembic import context

from junior.store import tables

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=tables.metadata,
    version_table="junior_alembic_version",
)
context.run_migrations()
