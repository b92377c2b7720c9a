"""Alembic's entry point. `decodelab serve` hands over a connection; the `alembic` command opens its own."""

from alembic import context
from sqlalchemy import Connection

from decodelab_server.all_tables import METADATA
from decodelab_server.config import Config
from decodelab_server.database import connect


def run(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=METADATA, render_as_batch=True)
    with context.begin_transaction():
        context.run_migrations()


if connection := context.config.attributes.get("connection"):
    run(connection)
else:
    with connect(Config()).begin() as own_connection:
        run(own_connection)
