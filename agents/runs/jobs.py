"""Telling the workers that a run is due. A job may be lost: the sweeper queues it again."""

import secrets
from contextlib import suppress
from functools import cache, partial

from django.db import transaction
from redis import RedisError
from rq import Queue
from rq.serializers import JSONSerializer

from governance.host.store import redis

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
    numbers = ((job_id.partition("-")[0], job_id) for job_id in queue().get_job_ids())
    found = [(int(number), job_id) for number, job_id in numbers if number.isdecimal()]
    return {pk for pk, _id in found}, {pk for pk, job_id in found if job_id.endswith(FRONT)}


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
