"""A worker process: RQ's non-forking worker on several threads, and the keeper of their leases.

This is the only file that leans on RQ's internals; `pyproject.toml` pins the version for it.
"""

import gc
import logging
import signal
import threading
import time
from typing import Any

import django_rq
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from redis import Redis, RedisError
from rq import Queue, SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer

from agents.execution import loop
from agents.runs import jobs, leases
from governance.host import pool

logger = logging.getLogger(__name__)

IDLE_SECONDS = 1  # how often an idle thread checks whether it must stop
REST_SECONDS = 10  # then a database connection that no thread has needed is closed
HEARTBEAT_SECONDS = 5
HEAD_START_SECONDS = 0.025  # about as long as one run keeps this process and PostgreSQL busy


class HeadStart:
    """Keeps runs from starting all at once.

    The threads share one interpreter, so runs that start together all end as late as the last.
    """

    def __init__(self) -> None:
        self._until, self._ended = 0.0, threading.Event()

    def take(self) -> threading.Event:
        """Wait until the job before has had its head start, or has ended and set its event."""
        self._ended.wait(self._until - time.monotonic())
        self._until, self._ended = time.monotonic() + HEAD_START_SECONDS, threading.Event()
        return self._ended


_listening, _head_start = threading.Lock(), HeadStart()  # one thread at a time takes a job


class ThreadWorker(SimpleWorker):
    threads = 1  # in this process
    _next_heartbeat = 0.0

    def _install_signal_handlers(self) -> None:
        """Only the main thread can handle signals; `serve` does."""

    def procline(self, message: str) -> None:
        """The threads share one process, which keeps its name."""

    def subscribe(self) -> None:
        """No commands over pub/sub: they cost a thread each, and can stall a shutdown."""

    def check_for_suspension(self, burst: bool) -> None:
        """A halt is the way to stop work, and each run checks for that itself."""

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        """RQ sends three heartbeats a job. Far fewer show that it is alive."""
        if time.monotonic() >= self._next_heartbeat:
            self._next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
            super().heartbeat(timeout, pipeline)

    def dequeue_job_and_maintain_ttl(
        self, timeout: int | None, max_idle_time: int | None = None
    ) -> tuple[Job, Queue] | None:
        """Unlike RQ's own, this notices a stop, and leaves a lost connection to `_work`."""
        while not leases.stopping.is_set():
            pool.close_spare(REST_SECONDS)
            self.heartbeat()
            if self.should_run_maintenance_tasks:
                self.run_maintenance_tasks()
            if not _listening.acquire(timeout=IDLE_SECONDS):
                continue
            try:
                if job_id := jobs.take(IDLE_SECONDS):
                    self._ended = _head_start.take()
                    return Job(job_id, self.connection, self.serializer), self.queues[0]
            finally:
                _listening.release()
        return None

    def execute_job(self, job: Job, queue: Queue) -> None:
        """Run it without RQ's registries: PostgreSQL knows what is running and what failed."""
        with pool.borrowing(among=self.threads):
            try:
                loop.work_on(jobs.run_of(job.id))
            except DatabaseError:
                logger.exception("PostgreSQL failed; the sweeper will bring the run back")
                connection.close()
        self._ended.set()


def serve(threads: int) -> None:
    """Work until SIGTERM or Ctrl-C, then let each run finish the call it is making."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: leases.stopping.set())
    ThreadWorker.threads = threads
    gc.freeze()
    gc.set_threshold(20_000)  # a ticket's objects then die before a collection looks at them
    redis: Any = django_rq.get_connection(jobs.QUEUE)
    redis.connection_pool.max_connections = threads + 1  # left alone, it refuses the 101st
    workers = [threading.Thread(target=_work, args=(redis,), daemon=True) for _ in range(threads)]
    for worker in workers:
        worker.start()
    while not leases.stopping.wait(settings.LEASE_SECONDS / 5):
        _renew_leases()
    deadline = time.monotonic() + settings.WORKER_GRACE_SECONDS
    for worker in workers:
        while worker.is_alive() and time.monotonic() < deadline:
            _renew_leases()
            worker.join(settings.LEASE_SECONDS / 5)


def _work(redis: Redis) -> None:
    while not leases.stopping.is_set():
        try:
            worker = ThreadWorker(
                [jobs.QUEUE], connection=redis, serializer=JSONSerializer, worker_ttl=120
            )
            worker.work(logging_level="WARNING")
        except RedisError:
            logger.warning("Redis does not answer")
        leases.stopping.wait(IDLE_SECONDS)


def _renew_leases() -> None:
    try:
        leases.renew()
    except DatabaseError:
        logger.exception("Could not renew leases")
        connection.close()
