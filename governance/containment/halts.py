"""Halting and resuming. Halted means a key in Redis or an open row; either is enough."""

import json
import logging
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from redis import Redis, RedisError

from governance import killswitch
from governance.actors import Actor, Can
from governance.alerts import links, outbox
from governance.audit.record import record
from governance.containment import budgets
from governance.errors import Conflict, Invalid
from governance.host import keys, locks
from governance.host.datadir import DataFolder
from governance.host.store import HURRIED, redis
from governance.models import Alert, Event, Halt
from governance.policy import snapshots
from governance.reasons import explain
from governance.text import MAX_REASON, required_reason, storable

logger = logging.getLogger(__name__)

CUSTOMER = re.compile(r"(company|contact)-[0-9]{1,30}")
# Who set which key and when, until its row is written; with PostgreSQL down that can take a while.
UNRECORDED = "inkader:halted-by"
SECONDS_TO_RECORD = 3

# Sent with `actor` and `reason`, in the transaction that lifts the halt on everything.
resuming_everything = Signal()


def open_halts() -> QuerySet[Halt]:
    return Halt.objects.filter(resumed_at=None)


def holding(customers: Iterable[str]) -> QuerySet[Halt]:
    """The open halts on these customers."""
    return open_halts().filter(customer__in=keys.with_pseudonyms(customers))


def is_halted(*customers: str) -> bool:
    everything = open_halts().filter(customer="")
    return killswitch.is_set(*customers) or (everything | holding(customers)).exists()


def halt(
    *,
    actor: Actor,
    reason: str = "",
    customer: str = "",
    customer_name: str = "",
    code: str = "by_person",
    run_id: int | None = None,
) -> Halt:
    """Halt one customer, or everything. Halting twice returns the first halt.

    It holds as soon as either store has it. With PostgreSQL down the halt returned is unsaved.
    """
    actor.require(Can.HALT)
    customer = customer.strip().lower()
    if customer and not CUSTOMER.fullmatch(customer):
        raise Invalid(_("A customer is company-<id> or contact-<id>."), field="customer")
    row = Halt(
        customer=customer,
        customer_name=storable(customer_name)[:200],
        code=code,
        reason=storable(reason).strip()[:MAX_REASON],
        halted_by=actor.name[:200],
    )
    key_is_set = _set_key(redis(HURRIED), row, actor)
    try:
        row = _record(row, actor, run_id)
    except DatabaseError:
        if not (_file(row, actor) or key_is_set or _set_key(redis(), row, actor)):
            raise
        logger.exception("Halted without PostgreSQL")
    else:
        if key_is_set:
            with suppress(RedisError):
                redis(HURRIED).hdel(UNRECORDED, customer)
    return row


def _set_key(client: Redis, row: Halt, actor: Actor) -> bool:
    who = json.dumps([actor.id, actor.name, row.code, time.time()])
    with suppress(RedisError), client.pipeline() as both:
        both.set(killswitch.key_for(row.customer), "1")
        both.hset(UNRECORDED, row.customer, who)
        return bool(both.execute())
    return False


def _file(row: Halt, actor: Actor) -> bool:
    """On a full disk Redis refuses a key, or loses it at a restart. An empty file needs no room."""
    facts = (row.customer, row.code, actor.id, row.halted_by)
    name = killswitch.FILE_PREFIX + ",".join(quote(fact, safe="") for fact in facts)
    with suppress(OSError):
        if DataFolder(settings.DATA_DIR).is_full:
            Path(settings.DATA_DIR, name[:200]).touch()
            return True
    return False


def on_file() -> list[Halt]:
    return [_filed_in(path)[0] for path in killswitch.files()]


def _filed_in(path: Path) -> tuple[Halt, Actor]:
    _prefix, customer, code, who, name = map(unquote, path.name.split(","))
    return Halt(customer=customer, code=code, halted_by=name), Actor(who, name)


@transaction.atomic
def _record(row: Halt, actor: Actor, run_id: int | None = None) -> Halt:
    locks.hold("halts")
    if earlier := open_halts().filter(customer=row.customer).first():
        return earlier
    row.save()
    _audit(Event.HALTED, row, actor, reason=row.reason, run_id=run_id)
    outbox.send(
        "halt",
        _("The agent is halted for one customer. %(why)s %(reason)s (%(who)s)")
        if row.customer
        else _("The agent is halted. %(why)s %(reason)s (%(who)s)"),
        {"why": explain(row.code), "reason": row.reason, "who": row.halted_by},
        about=row.pk,
        link=links.to("resume", row.pk),
        names=[row.customer_name] if row.customer_name else [],
        run_id=run_id,
        priority=Alert.Priority.URGENT if row.customer else Alert.Priority.FIRST,
    )
    return row


@transaction.atomic
def resume(halt_id: int, *, actor: Actor, reason: str) -> Halt:
    """Lift a halt. The sweeper then restarts the runs that waited."""
    actor.require(Can.OPERATE)
    reason = required_reason(reason)
    locks.hold("halts")
    row = Halt.objects.get(pk=halt_id)
    if row.resumed_at:
        raise Conflict(_("This halt has already been lifted."), code="already_resumed")
    if not row.customer and (shortfall := budgets.shortfall(snapshots.current())):
        raise Conflict(shortfall, code="usd_per_day")
    row.resumed_at, row.resumed_by, row.resume_reason = timezone.now(), actor.name[:200], reason
    row.save()
    _audit(Event.RESUMED, row, actor, reason=reason)
    try:
        if not row.customer:
            resuming_everything.send(Halt, actor=actor, reason=reason)
        # The row stays open for others until this commits, so nothing starts early.
        redis().hdel(UNRECORDED, row.customer)  # a Redis that hung may have stored it late
        redis().delete(killswitch.key_for(row.customer))
    except RedisError as error:
        raise Conflict(_("Redis does not answer, so the halt stays."), code="no_redis") from error
    return row


@transaction.atomic
def reconcile() -> None:
    """Give every file and key a row, and every open row a key."""
    locks.hold("halts")
    for path in killswitch.files():
        _record(*_filed_in(path))
        transaction.on_commit(partial(path.unlink, missing_ok=True))
    client = redis()
    names: list[Any] = client.keys(killswitch.CUSTOMER_PREFIX + "*")
    names.append(killswitch.GLOBAL_KEY.encode())
    keyed = {
        name.decode(errors="replace")[len(killswitch.CUSTOMER_PREFIX) :]
        for name, value in zip(names, client.mget(names), strict=True)
        if value == b"1"
    }
    recorded = set(open_halts().values_list("customer", flat=True))
    for customer in recorded - keyed:
        client.set(killswitch.key_for(customer), "1")
    for customer in keyed - recorded:
        if not customer or CUSTOMER.fullmatch(customer):
            _adopt(customer)


def _adopt(customer: str) -> None:
    entry = redis().hget(UNRECORDED, customer)
    who, name, code, at = json.loads(entry) if entry else ("redis", "Redis", "by_key", 0)
    if time.time() - at > SECONDS_TO_RECORD:  # until then, `halt` may still record it itself
        _record(Halt(customer=customer, code=code, halted_by=name[:200]), Actor(who, name))
        redis().hdel(UNRECORDED, customer)


def _audit(event: Event, row: Halt, actor: Actor, **fields: Any) -> None:
    record(
        event,
        actor=actor,
        code=row.code,
        figures={"halt": row.pk, "everything": not row.customer},
        target=row.customer.replace("-", ":"),
        **fields,
    )
