"""Storing many megabytes in one row. The ORM would make several copies of them, in hex."""

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model
from psycopg import Cursor

from governance.host import sql

LARGE_BYTES = 1024 * 1024


def insert(row: Model) -> None:
    """Insert it in the current transaction, with its bytes sent as they are."""
    database = connections[DEFAULT_DB_ALIAS]
    fields = [field for field in row._meta.concrete_fields if not field.primary_key]
    statement = sql.insert_row(type(row), [str(field.column) for field in fields])
    database.ensure_connection()
    with database.wrap_database_errors, Cursor(database.connection) as cursor:
        cursor.execute(statement, [field.pre_save(row, add=True) for field in fields])
    # libpq never shrinks a connection's buffer, so have Django close it after this request.
    database.close_at = 0
