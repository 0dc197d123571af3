"""One customer's runs execute one at a time, oldest first. A halted one holds up nobody."""

import time
from datetime import timedelta
from typing import NamedTuple

from django.db import IntegrityError
from django.db.models import Exists, OuterRef, Q

from agents.models import Run
from agents.models.runs import unfinished_runs
from agents.runs import halted, jobs
from agents.runs.context import RunContext
from agents.runs.stops import INBOX_COPY, TURN, Pause
from governance.host import pool, sql
from governance.terms import BY_AN_AGENT

# How long to wait for older runs to learn who their customer is.
MAX_SCOPE_WAIT_SECONDS = 2.0


class Earlier(NamedTuple):
    """What there is to know about the runs before this one."""

    go_first: bool
    any_halted: bool
    may_be_ours: bool  # one is still finding out who its customer is
    this_hour: int


def take(context: RunContext) -> Earlier:
    run, deadline = context.run, time.monotonic() + MAX_SCOPE_WAIT_SECONDS
    hour = run.created_at - timedelta(hours=1)
    params = [run.address, run.customer, hour, run.pk, run.customer, run.pk]
    while True:
        earlier = Earlier(*sql.query(sql.EARLIER_RUNS, params)[0])
        if earlier.go_first:
            raise Pause(TURN)
        if earlier.any_halted and halted.release():
            continue  # a halt was lifted just now, and its runs keep their place
        if not earlier.may_be_ours or time.monotonic() > deadline:
            break
        context.save()  # newer runs may likewise be waiting to learn this run's customer
        pool.sleep(0.02)
    context.set(has_turn=True, wait_code="")
    try:
        context.save()
    except IntegrityError:
        raise Pause(TURN) from None
    return earlier


def pass_on(run: Run) -> None:
    for (pk,) in sql.query(sql.NEXT_IN_TURN, [run.customer]):
        jobs.enqueue_run(pk)


def is_blocked() -> Exists:
    """`Earlier.go_first`, for a query on runs."""
    older = unfinished_runs().filter(pk__lt=OuterRef("pk"), origin__in=BY_AN_AGENT)
    older = older.exclude(wait_code=INBOX_COPY)  # its work is done, but for logging a sent mail
    same = Q(customer=OuterRef("customer")) | Q(customer="", address=OuterRef("address"))
    return Exists(older.filter(same).filter(status__in=[Run.Status.QUEUED, Run.Status.RUNNING]))
