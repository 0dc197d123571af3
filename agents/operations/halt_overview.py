"""What a person who halts or resumes needs to know: whom, what is under way, and what waits."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Exists, Min, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.history import lookup
from agents.intake.screening import MAX_AGE
from agents.models import Run, Step
from agents.runs.halted import runs_held_by
from agents.tools import title_of
from crm.errors import CrmError
from crm.reader import Reader
from governance.containment.halts import open_halts
from governance.models import Halt

MAX_MATCHES = 8
SEARCH_SECONDS = 2


class Call(NamedTuple):
    what: str
    customer_name: str


class Matches(NamedTuple):
    names: dict[str, str]  # by customer
    hubspot_answered: bool

    @property
    def is_full(self) -> bool:
        return len(self.names) == MAX_MATCHES


class Backlog(NamedTuple):
    size: int
    oldest: datetime | None
    too_old: int  # these go to a person instead
    approved: int  # changes and mails that go out on resuming
    first: QuerySet[Run]


def calls_under_way(customers: Sequence[str]) -> list[Call]:
    """What was authorised before the halt and has not come back yet."""
    runs = runs_held_by(customers)
    steps = Step.objects.filter(status=Step.Status.STARTED, run__in=runs)
    asking = runs.exclude(reserved_on=None).values_list("customer_name", flat=True)
    calls = [Call(_("Ask the model"), name) for name in asking]
    writing = steps.select_related("run")
    return [Call(title_of(step), step.run.customer_name) for step in writing] + calls


def find_customers(words: str) -> Matches:
    named = lookup.has_words(words, "customer_name", "contact_name")
    runs = Run.objects.filter(lookup.recent(), named).exclude(customer="")
    latest = runs.order_by("customer", "-pk").distinct("customer")
    names = dict(latest.values_list("customer", "customer_name")[:MAX_MATCHES])
    try:
        in_hubspot = Reader(timeout=SEARCH_SECONDS).find_customers(words)
    except CrmError:
        return Matches(names, hubspot_answered=False)
    for customer, name in in_hubspot:
        if len(names) < MAX_MATCHES:
            names.setdefault(customer, name)
    return Matches(names, hubspot_answered=True)


def backlog_of(halt: Halt) -> Backlog:
    """What lifting this halt sets free. Customers with a halt of their own keep waiting."""
    others = open_halts().exclude(pk=halt.pk).exclude(customer="")
    still_halted = runs_held_by(others.values_list("customer", flat=True))
    runs = runs_held_by([halt.customer]).exclude(pk__in=still_halted)
    held = runs.filter(status__in=[Run.Status.HALTED, Run.Status.QUEUED])
    unbegun = Step.objects.filter(run=OuterRef("pk"), status=Step.Status.PLANNED)
    stale = Q(Q(planned=False) | Q(Exists(unbegun)), created_at__lt=timezone.now() - MAX_AGE)
    return Backlog(
        **held.aggregate(
            size=Count("pk"), oldest=Min("created_at"), too_old=Count("pk", filter=stale)
        ),
        approved=Step.objects.filter(status=Step.Status.APPROVED, run__in=runs).count(),
        first=held.select_related("ticket").order_by("pk")[:20],
    )
