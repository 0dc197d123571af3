"""The database connections that a worker's threads share.

A busy connection costs PostgreSQL 9 MB, and a run mostly waits for the model or HubSpot. So a
thread gives its connection back for each such wait. Django's own pool would set a connection up
anew each time, use all its connections in turn, and fail a run for which it has none.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

PATIENCE_SECONDS = 1  # how long a thread waits for one to come back, before it opens one more

# Each with when it was given back. The last is taken first, so that the spare ones grow old.
_free: deque[tuple[BaseDatabaseWrapper, float]] = deque()
_lent: set[BaseDatabaseWrapper] = set()
_changing = threading.Condition()
_first_in_line = threading.Lock()  # so that a line that moves uses up nobody's patience


class _Thread(threading.local):
    has_loan = False
    usual = 0  # how many connections there may be before it waits for one


_thread = _Thread()


@contextmanager
def borrowing(*, among: int) -> Iterator[None]:
    """Within this, the thread's `django.db.connection` is one that `among` threads share."""
    # Python runs one thread at a time, and a few more can meanwhile wait for PostgreSQL.
    _thread.usual = max(3, among // 3)
    _take()
    try:
        yield
    finally:
        _give_back()


@contextmanager
def waiting() -> Iterator[None]:
    """Around a wait that needs no database. A thread in a transaction keeps its connection."""
    if not _thread.has_loan or connections[DEFAULT_DB_ALIAS].in_atomic_block:
        yield
        return
    _give_back()
    try:
        yield
    finally:
        _take()


def sleep(seconds: float) -> None:
    """For every pause in a run: one that kept its connection could hold up what it waits for."""
    with waiting():
        time.sleep(seconds)


def close_spare(unused_seconds: float) -> None:
    with _changing:
        while _free and _free[0][1] <= time.monotonic() - unused_seconds:
            _free.popleft()[0].close()


def _take() -> None:
    with _first_in_line, _changing:
        _changing.wait_for(lambda: _free or len(_lent) < _thread.usual, PATIENCE_SECONDS)
        database = _free.pop()[0] if _free else _unopened()
        _lent.add(database)
    connections[DEFAULT_DB_ALIAS], _thread.has_loan = database, True


def _give_back() -> None:
    database, _thread.has_loan = connections[DEFAULT_DB_ALIAS], False
    del connections[DEFAULT_DB_ALIAS]
    if database.errors_occurred:  # a test of every connection would cost each job a round trip
        database.close_if_unusable_or_obsolete()
    with _changing:
        _lent.remove(database)
        if database.connection is not None:
            _free.append((database, time.monotonic()))
        elif database.errors_occurred:
            close_spare(0)  # what broke this one, such as a restart, broke the others too
        _changing.notify()


def _unopened() -> BaseDatabaseWrapper:
    database = connections.create_connection(DEFAULT_DB_ALIAS)
    database.inc_thread_sharing()
    return database
