"""One customer's runs execute one at a time, oldest first."""

import time
from datetime import timedelta
from typing import Any

from django.db import IntegrityError
from django.db.models import Exists, OuterRef, Q, QuerySet

from agents import jobs
from agents.models import Run
from agents.models.runs import unfinished_runs
from agents.running.session import Session
from agents.running.stops import TURN, Pause
from governance.terms import Origin

# How long to wait for older runs to learn who their customer is.
SCOPE_PATIENCE = 2.0
TAKES_TURNS = (Origin.TRIAGE, Origin.AGENT)


def _older(pk: Any) -> QuerySet[Run]:
    runs = unfinished_runs().filter(pk__lt=pk, origin__in=TAKES_TURNS)
    return runs.exclude(status=Run.Status.WAITING)


def is_blocked() -> Exists:
    """For a query on runs: whether an older run of the same customer goes first."""
    same = Q(customer=OuterRef("customer")) | Q(customer="", address=OuterRef("address"))
    return Exists(_older(OuterRef("pk")).filter(same))


def take(session: Session) -> None:
    run, deadline = session.run, time.monotonic() + SCOPE_PATIENCE
    older = _older(run.pk).filter(customer__in=[run.customer, ""])
    while rows := list(older.values_list("customer", "address", "status")):
        if any(customer for customer, _, _ in rows):
            raise Pause(TURN)
        if time.monotonic() < deadline and any(row[2] == Run.Status.RUNNING for row in rows):
            with session.commit():  # newer runs may be waiting for our answer in the same way
                pass
            time.sleep(0.02)
        elif any(address == run.address for _, address, _ in rows):
            raise Pause(TURN)
        else:
            break
    try:
        with session.commit():
            session.set(has_turn=True)
    except IntegrityError:
        raise Pause(TURN, seconds=0.2) from None


def pass_on(run: Run) -> None:
    waiting = unfinished_runs().filter(customer=run.customer, wait_code=TURN)
    for pk in waiting.order_by("pk").values_list("pk", flat=True)[:1]:
        jobs.hint(pk)


def earlier_this_hour(run: Run) -> int:
    return Run.objects.filter(
        customer=run.customer,
        created_at__gt=run.created_at - timedelta(hours=1),
        pk__lt=run.pk,
        origin=Origin.TRIAGE,
    ).count()
