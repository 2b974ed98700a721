"""Alembic's entry point. `fcc migrate` hands it a connection whose transaction is already open."""

from alembic import context

from fcc_models.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
