"""Alembic's entry point. `fcc migrate` hands it a connection whose transaction is already open."""

from alembic import context

from fcc_models.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
if (stored := context.get_context().get_current_revision()) and stored < str(context.get_head_revision()):
    context.config.attributes["before_upgrade"](stored)
context.run_migrations()
