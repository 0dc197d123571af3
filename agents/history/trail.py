"""Audit entries for lists and exports: found by their runs, and masked with those runs' names."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from agents.history import lookup, wording
from agents.models import Run, Step
from governance.audit import search
from governance.errors import Invalid
from governance.models import AuditEntry
from governance.models.audit import about
from governance.policy import snapshots
from governance.privacy.masking import mask, name_parts
from governance.terms import SIMULATED_ORIGINS, Origin

FACTS = ("deal_id", "deal_name", "customer_name", "contact_name", "ticket__sender_name")
# A setting, an account or another row of our own: policy:1, user:3.
OTHER_TARGET = re.compile(r"([a-z_]{1,30}) ?(?:: ?(\w{1,60})|[- ]([0-9]{1,18}))")


class Found(NamedTuple):
    entries: QuerySet[AuditEntry]
    target: str = ""  # the one record that was asked for, if any
    crm_error: str = ""  # if set, entries under a former id or another address may be missing


def find(filters: Mapping[str, str]) -> Found:
    """The entries that match what `search.filters_in` gave. Raises `Invalid` naming a filter."""
    entries = search.find(filters)
    if not (text := filters.get("target")):
        return Found(entries)
    target = ":".join(lookup.record_in(text) or ())
    if not (subject := lookup.identify(text)):
        if (number := search.run_number_in(text)) is not None:
            return Found(entries.filter(run_id=number))
        if own := _own_target(text):
            return Found(entries.filter(about([own])), own)
        if not re.search(r"\w", text):
            raise Invalid(_("Give a name, an address, an id or a HubSpot link."), field="target")
        subject = lookup.by_name(text)
    return Found(entries.filter(search.found_first(_about(subject))), target, subject.crm_error)


def _own_target(text: str) -> str:
    if not (match := OTHER_TARGET.fullmatch(text.lower())):
        return ""
    target = f"{match[1]}:{match[2] or match[3]}"
    # Without its colon, "Studio 54" is more likely a customer.
    return target if match[2] or AuditEntry.objects.filter(target=target).exists() else ""


def _about(subject: lookup.Subject) -> Q:
    """A run's first entries are written before its deal is known, and an undo covers many deals."""
    runs = list(lookup.real_runs().filter(subject.runs).values_list("pk", flat=True))
    undoing = dict(Step.objects.filter(undoes__run__in=runs).order_by().values_list("pk", "run"))
    in_undos = Q(run_id__in=set(undoing.values())) & (Q(step_id__in=undoing) | Q(step_id=None))
    return about(subject.targets) | Q(run_id__in=runs) | in_undos


@dataclass
class _Known:
    """What a run knows that its entries do not."""

    customers: set[str] = field(default_factory=set)
    people: set[str] = field(default_factory=set)
    deals: dict[str, str] = field(default_factory=dict)  # names by id
    is_undo: bool = False


def masked(entries: Sequence[AuditEntry]) -> list[dict[str, Any]]:
    return _masked(entries, _known_to_runs(entries))


def worded(entries: Sequence[AuditEntry]) -> list[dict[str, Any]]:
    """The `masked` rows, each also in words, with its deal and the company's time."""
    known, policy = _known_to_runs(entries), snapshots.current()
    rows = _masked(entries, known)
    undos = {pk for pk, run in known.items() if run.is_undo}
    # A company's name stays here, or few deals could be told apart.
    deal_name = cache(lambda pk, deal_id: mask(known[pk].deals.get(deal_id, ""), known[pk].people))
    for row, words in zip(rows, wording.in_words(rows, policy, undos=undos), strict=True):
        run = known[row["run"]]
        only_deal = next(iter(run.deals)) if len(run.deals) == 1 and not row["target"] else ""
        deal_id = wording.deal_in(row["target"]) or only_deal
        row |= words | {
            "local_time": row["at"].astimezone(policy.zone).isoformat(" ")[:19],
            "time_zone": policy.time_zone,
            "deal_id": deal_id,
            "deal_name": deal_name(row["run"], deal_id),
        }
    return rows


def _masked(entries: Sequence[AuditEntry], known: dict[Any, _Known]) -> list[dict[str, Any]]:
    names = {pk: frozenset(run.customers | run.people) for pk, run in known.items()}
    return search.present(entries, names)


def _known_to_runs(entries: Sequence[AuditEntry]) -> dict[Any, _Known]:
    ids = {entry.run_id for entry in entries if entry.run_id}
    own = Run.objects.filter(pk__in=ids).values_list("pk", "origin", *FACTS)
    # An undo has no names of its own, and repeats the words of the runs that it takes back.
    undone = Run.objects.filter(steps__undone_by__run__in=ids)
    borrowed = undone.values_list("steps__undone_by__run", "origin", *FACTS)
    known: dict[Any, _Known] = defaultdict(_Known)
    for pk, origin, deal_id, deal_name, customer, *people in own.union(borrowed):
        run, whole = known[pk], [person for person in people if person]
        run.customers.add(customer)
        run.people.update(whole, name_parts(whole))
        run.is_undo |= origin == Origin.UNDO
        if deal_id and origin not in SIMULATED_ORIGINS:
            run.deals[deal_id] = deal_name
    return known
