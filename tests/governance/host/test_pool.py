"""Real threads on real connections, told apart by PostgreSQL's process ids."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection, transaction

from governance.host import pool, sql

pytestmark = pytest.mark.django_db


@pytest.fixture
def at_once():
    def at_once(count, job):
        def borrow():
            with pool.borrowing(among=8):
                return job()

        with ThreadPoolExecutor(count) as threads:
            return [each.result() for each in [threads.submit(borrow) for _ in range(count)]]

    yield at_once
    pool.close_spare(0)


def backend():
    return sql.query("SELECT pg_backend_pid()")[0][0]


def together(count):
    """A job in which each thread keeps its connection until all have one."""
    barrier = threading.Barrier(count, timeout=20)
    return lambda: (backend(), barrier.wait())[0]


def test_many_threads_that_wait_need_few_connections(at_once, monkeypatch):
    monkeypatch.setattr(pool, "PATIENCE_SECONDS", 60)
    barrier = threading.Barrier(12, timeout=20)

    def job():
        before = backend()
        with pool.waiting():
            barrier.wait()
        return {before, backend()}

    assert len(set().union(*at_once(12, job))) <= 3


def test_a_transaction_keeps_its_connection_while_it_waits(at_once):
    def job():
        with transaction.atomic():
            before = backend()
            with pool.waiting():
                (other,) = at_once(1, backend)
            return before, other, backend()

    ((before, other, after),) = at_once(1, job)
    assert before == after != other


def test_threads_that_are_stuck_starve_no_other(at_once, monkeypatch):
    monkeypatch.setattr(pool, "PATIENCE_SECONDS", 0.01)
    assert len(set(at_once(5, together(5)))) == 5


def test_only_a_connection_that_has_gone_unused_is_closed(at_once):
    first = at_once(1, backend)
    pool.close_spare(600)
    assert at_once(1, backend) == first
    pool.close_spare(0)
    assert at_once(1, backend) != first


def test_after_a_restart_only_one_job_meets_a_broken_connection(at_once):
    with connection.cursor() as cursor:
        for pid in at_once(3, together(3)):
            cursor.execute("SELECT pg_terminate_backend(%s, 5000)", [pid])

    with pytest.raises(OperationalError):
        at_once(1, backend)
    assert len(set(at_once(3, together(3)))) == 3
