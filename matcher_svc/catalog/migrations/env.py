"""Runs migrations on the connection, and inside the transaction, that the catalog hands to Alembic."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
