"""The Redis client that a process shares."""

import os
from functools import cache
from typing import Any

import hiredis
from django.conf import settings
from redis import ConnectionPool, Redis
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as Disconnected
from redis.retry import Retry

# For a person who is halting: showing the page, pressing and showing it again each wait this long.
HURRIED = 0.4


@cache
def redis(timeout: float = 2) -> Redis:
    # One quick retry replaces a connection that a restart broke. A hang is not waited for twice.
    retry = Retry(NoBackoff(), 1, supported_errors=(Disconnected,))
    return Redis.from_url(
        settings.REDIS_URL, socket_timeout=timeout, socket_connect_timeout=timeout, retry=retry
    )


def command(*words: Any) -> Any:
    """One command and its bare answer, for those that every call of a ticket needs.

    The client's pool, metrics and encoder take several times the CPU of the round trip itself.
    """
    pool = redis().connection_pool
    idle = _idle(pool, os.getpid())
    try:
        connection = idle.pop()
    except IndexError:
        connection = pool.connection_class(**pool.connection_kwargs)

    def exchange() -> Any:
        connection.send_packed_command([hiredis.pack_command(words)])
        return connection.read_response()

    try:
        return connection.retry.call_with_retry(exchange, lambda _error: connection.disconnect())
    finally:
        idle.append(connection)  # after a timeout it has hung up, so no late answer reaches another


@cache
def _idle(pool: ConnectionPool, process: int) -> list[Any]:
    """The connections that `command` has made and is not using. A forked process makes its own."""
    return []
