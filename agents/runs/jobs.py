"""Telling the workers that a run is due. A job may be lost: the sweeper queues it again."""

import secrets
from contextlib import suppress
from functools import cache, partial

from django.db import transaction
from redis import RedisError
from rq import Queue
from rq.job import Job
from rq.serializers import JSONSerializer

from governance.host.store import command, redis

QUEUE = "default"
FRONT = "-front"  # ends the id of a job that went ahead of the others


@cache
def queue() -> Queue:
    return Queue(QUEUE, connection=redis(), serializer=JSONSerializer)


def enqueue_run(run_id: int, *, at_front: bool = False) -> None:
    """Queue a job for the run once the present transaction, if any, has committed."""
    transaction.on_commit(partial(_enqueue, run_id, at_front))


def queued_runs() -> tuple[set[int], set[int]]:
    """The runs that have a job in the queue, and those of them that have one at its front."""
    ids = queue().get_job_ids()
    return set(map(run_of, ids)), {run_of(job_id) for job_id in ids if job_id.endswith(FRONT)}


def take(seconds: int) -> str | None:
    """The id of the next job, which is all that it has to say. None if the queue stays empty."""
    if not (popped := command("BLPOP", queue().key, seconds)):
        return None
    job_id: str = popped[1].decode()
    command("DEL", Job.key_for(job_id))
    return job_id


def run_of(job_id: str) -> int:
    """A job's id starts with its run's. Any other job gets 0, which is no run."""
    number = job_id.partition("-")[0]
    return int(number) if number.isdecimal() else 0


def _enqueue(run_id: int, at_front: bool) -> None:
    with suppress(RedisError):
        queue().enqueue_call(
            "agents.execution.loop.work_on",
            args=(run_id,),
            job_id=f"{run_id}-{secrets.token_hex(4)}{FRONT if at_front else ''}",
            at_front=at_front,
            timeout=-1,  # the lease and each call's own timeout bound a run
            result_ttl=0,
            failure_ttl=3600,
        )
