"""Django's PostgreSQL backend, with a time limit on its check of a kept connection."""

import selectors

import psycopg
from django.db.backends.postgresql import base

CHECK_SECONDS = 2


class DatabaseWrapper(base.DatabaseWrapper):
    def is_usable(self) -> bool:
        """Each request starts with this. Django's own would wait for a frozen server for ever."""
        if self.connection is None:
            return False
        libpq = self.connection.pgconn
        try:
            libpq.send_query(b"SELECT 1")
            with selectors.DefaultSelector() as answer:
                answer.register(libpq.socket, selectors.EVENT_READ)
                if not answer.select(CHECK_SECONDS):
                    return False
            statuses = [result.status for result in iter(libpq.get_result, None)]
        except psycopg.Error:
            return False
        return statuses == [psycopg.pq.ExecStatus.TUPLES_OK]
