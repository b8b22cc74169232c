"""Alembic runs this on the connection that `storage.database` has locked."""

from alembic import context

context.configure(context.config.attributes["connection"], version_table="logitserve_version")
context.run_migrations()
