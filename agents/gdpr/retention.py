"""Letting data go when its time is up. `docs/privacy.md` has the table."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from axes.models import AccessAttempt
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.gdpr import emptying, footprint, holds, mentions, register
from agents.models import Run, Step
from crm.errors import CrmError
from governance.actors import SYSTEM
from governance.alerts import links, outbox
from governance.audit import safeguards
from governance.audit.erasure import erase_entries
from governance.host import locks
from governance.models import Alert, AuditEntry, Event, Halt, PrivacyRequest, VaultItem
from governance.models.audit import not_erased
from governance.privacy.vault import LONG_LIFE, SHORT_LIFE
from governance.reasons import explain

BATCH = 200
EXPIRED = "retention"
# The ledger is kept as long as Dutch bookkeeping is, with the address and ids by which an erasure
# finds it.
LEDGER_LIFE = timedelta(days=7 * 365 + 2)
LEDGER_RUN = ("address", "contact_id", "customer", "customer_name", "deal_id", "deal_name")


def expire() -> None:
    """The hourly chore. It works in small transactions, and can be cut short at any point."""
    now = timezone.now()
    long_ago, a_while_ago = now - LONG_LIFE, now - SHORT_LIFE
    register.remind()
    Session.objects.filter(expire_date__lt=now).delete()
    AccessAttempt.objects.filter(attempt_time__lt=a_while_ago).delete()
    try:
        holds.refresh()
    except CrmError as error:
        outbox.send(
            "hubspot",
            _("No data expires until HubSpot says whom the legal holds cover. %(why)s"),
            {"why": explain(error.code)},
            about=EXPIRED,
            link=links.to("setup"),
            fold=timedelta(days=1),
        )
        return

    kept = Run.objects.filter(emptied_at=None, finished_at__lt=a_while_ago)
    set_aside = Q(stop_reason=Run.StopReason.SET_ASIDE, rerun=None)
    _in_batches(kept.filter(Q(finished_at__lt=long_ago) | set_aside), _empty)
    ledger = Run.objects.filter(created_at__lt=now - LEDGER_LIFE, emptied_at__isnull=False)
    _in_batches(ledger.filter(steps__record_id__gt=""), _close_ledger)
    _in_batches(VaultItem.objects.filter(expires_at__lte=now), QuerySet.delete)
    _in_batches(Alert.objects.filter(created_at__lt=a_while_ago), QuerySet.delete)
    _in_batches(Halt.objects.filter(resumed_at__lt=long_ago), _forget_halts)
    answered = PrivacyRequest.objects.filter(completed_at__lt=long_ago)
    _in_batches(answered.exclude(email="", contact_id=""), _forget_requests)
    of_holds = AuditEntry.objects.filter(not_erased(), event=Event.HOLD_CHANGED)
    _in_batches(of_holds.filter(verb="lift", at__lt=long_ago), _forget_holds)


def _in_batches(rows: QuerySet[Any], let_go: Callable[[QuerySet[Any]], object]) -> None:
    """`let_go` must take its rows out of `rows`. Legal holds are read again for every batch."""
    while True:
        with transaction.atomic():
            locks.hold(mentions.LOCK)
            # A restore may have lost a hold, so nothing goes until it has been reviewed.
            if holds.is_everyone_held() or safeguards.unreviewed_since():
                return
            ids = list(_not_held(rows).order_by().values_list("pk", flat=True)[:BATCH])
            if not ids:
                return
            let_go(rows.model.objects.filter(pk__in=ids))


def _not_held(rows: QuerySet[Any]) -> QuerySet[Any]:
    held = holds.held_people()
    if rows.model is Halt:
        return rows.exclude(customer__in=held.runs().values("customer"))
    if rows.model is PrivacyRequest:
        return rows.exclude(pk__in=held.requests())
    runs = holds.held_runs(held)
    return rows.exclude(pk__in=runs) if rows.model is Run else rows.exclude(run_id__in=runs)


def _empty(batch: QuerySet[Run]) -> None:
    ids = footprint.with_rehearsals(set(batch.values_list("pk", flat=True)))
    runs = Run.objects.filter(pk__in=ids).exclude(finished_at=None)
    run_ids = list(runs.values_list("pk", flat=True))
    steps = Step.objects.filter(run__in=run_ids)
    # A prompt under a legal hold keeps an expired example, until it expires itself.
    emptying.empty_around(run_ids, actor=SYSTEM, code=EXPIRED)
    ledger = emptying.blank_but_ledger(runs, steps, emptying.ledger_among(steps), keep=LEDGER_RUN)
    entries = AuditEntry.objects.filter(run_id__in=run_ids)
    erase_entries(entries.exclude(ledger), actor=SYSTEM, code=EXPIRED)
    mentions.refresh(run_ids)


def _close_ledger(runs: QuerySet[Run]) -> None:
    emptying.blank(Step.objects.filter(run__in=runs))
    emptying.blank(runs)
    erase_entries(AuditEntry.objects.filter(run_id__in=runs), actor=SYSTEM, code=EXPIRED)
    mentions.refresh([run.pk for run in runs])


def _forget_halts(halts: QuerySet[Halt]) -> None:
    numbers = list(halts.values_list("pk", flat=True))
    entries = AuditEntry.objects.filter(
        event__in=[Event.HALTED, Event.RESUMED], figures__halt__in=numbers
    )
    erase_entries(entries, actor=SYSTEM, code=EXPIRED)
    halts.delete()


def _forget_requests(requests: QuerySet[PrivacyRequest]) -> None:
    erase_entries(register.entries_about(requests), actor=SYSTEM, code=EXPIRED)
    emptying.blank(requests)


def _forget_holds(liftings: QuerySet[AuditEntry]) -> None:
    numbers = [entry.figures["hold"] for entry in liftings]
    entries = AuditEntry.objects.filter(event=Event.HOLD_CHANGED, figures__hold__in=numbers)
    erase_entries(entries, actor=SYSTEM, code=EXPIRED)
