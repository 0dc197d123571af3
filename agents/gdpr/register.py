"""The register of requests with their deadlines, and legal holds."""

from contextlib import suppress
from datetime import date, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from agents.gdpr import holds, mentions, people, review
from agents.gdpr.people import Person
from crm.errors import CrmError
from governance.access.owners import people_with
from governance.actors import SYSTEM, Actor, Can
from governance.alerts import links, outbox
from governance.audit.record import record
from governance.errors import Conflict, Invalid
from governance.host import locks
from governance.models import AuditEntry, Event, LegalHold, PrivacyRequest
from governance.models.audit import about
from governance.policy import editing, snapshots
from governance.text import required_reason

REMIND_BEFORE = timedelta(days=7)


def today() -> date:
    return snapshots.current().day_of(timezone.now())


def open_requests() -> QuerySet[PrivacyRequest]:
    return PrivacyRequest.objects.filter(completed_at=None)


@transaction.atomic
def open_request(
    *,
    kind: str,
    actor: Actor,
    email: str = "",
    contact_id: str = "",
    received_on: date | None = None,
    reason: str = "",
) -> PrivacyRequest:
    """Register a request, or return the same one while it is open. Nothing is erased yet."""
    if actor != SYSTEM:
        actor.require(Can.PRIVACY)
    if kind not in PrivacyRequest.Kind.values:
        raise Invalid(_("A request asks for a copy or for erasure."), field="kind")
    if received_on and received_on > today():
        raise Invalid(_("That day has not come yet."), field="received_on")
    email, contact_id = people.clean(email, contact_id)
    locks.hold("privacy-register")
    same = Person({email} - {""}, {contact_id} - {""}).requests().filter(kind=kind)
    if earlier := same.filter(completed_at=None).first():
        return earlier
    request = PrivacyRequest.objects.create(
        kind=kind, email=email, contact_id=contact_id, received_on=received_on or today()
    )
    _audit(request, "open", actor, reason=reason)
    _alert(request, _("Privacy request %(number)s has come in. Answer it by %(day)s."))
    return request


@transaction.atomic
def close_request(request_id: int, *, actor: Actor, reason: str) -> None:
    """For a request that was withdrawn, refused or entered by mistake."""
    actor.require(Can.PRIVACY)
    locks.hold(mentions.LOCK)
    reason, request = required_reason(reason), PrivacyRequest.objects.get(pk=request_id)
    if refusal := refusal_unless_waiting(request_id):
        raise refusal
    request.completed_at = timezone.now()
    request.save(update_fields=["completed_at"])
    _audit(request, "close", actor, reason=reason)


def refusal_unless_waiting(request_id: int) -> Conflict | None:
    request = PrivacyRequest.objects.get(pk=request_id)
    if request.remainder:
        message = _("This erasure has begun. It closes by itself when nothing is left of it.")
        return Conflict(message, code="erasure_begun")
    if request.completed_at:
        return Conflict(_("This request is already closed."), code="already_closed")
    return None


def complete(kind: str, person: Person) -> list[PrivacyRequest]:
    """Mark their requests of this kind as answered. One that nobody had entered is added."""
    requests = list(person.requests().filter(kind=kind, completed_at=None)) or [
        PrivacyRequest(
            kind=kind,
            email=person.asked_as or min(person.addresses, default=""),
            contact_id=min(person.contact_ids, default=""),
            received_on=today(),
        )
    ]
    for request in requests:
        request.completed_at = timezone.now()
        request.save()
    return requests


def remind() -> None:
    for request in open_requests().exclude(pk__in=review.waiting_for_holds()):
        if request.due_on - today() <= REMIND_BEFORE:
            _alert(request, _("Privacy request %(number)s is still open. Its deadline is %(day)s."))


def entries_about(requests: QuerySet[PrivacyRequest]) -> QuerySet[AuditEntry]:
    return AuditEntry.objects.filter(about(map(editing.target_of, requests)))


def _audit(request: PrivacyRequest, verb: str, actor: Actor, reason: str) -> None:
    record(
        Event.PRIVACY_REQUESTED,
        actor=actor,
        verb=verb,
        code=request.kind,
        figures={"request": request.pk},
        target=editing.target_of(request),
        reason=reason,
    )


def _alert(request: PrivacyRequest, message: str | Promise) -> None:
    values = {"number": request.pk, "day": request.due_on}
    officers = people_with(Can.PRIVACY).values_list("email", flat=True)
    outbox.send(
        "privacy",
        message,
        values,
        about=request.pk,
        link=links.to("privacy"),
        to=[snapshots.current().alert_email, *officers],
        fold=timedelta(days=1),
    )


def place_hold(*, actor: Actor, reason: str, email: str = "") -> LegalHold:
    """Keep all data of one person or, with no address, of everyone."""
    actor.require(Can.PRIVACY)
    email, reason = people.clean_address(email), required_reason(reason)
    others = []
    with suppress(CrmError):  # expiry asks again, and waits for the answer
        others = holds.find_other_addresses(LegalHold(email=email)) if email else []
    with transaction.atomic():
        locks.hold(mentions.LOCK)
        details = {"reason": reason, "other_addresses": others}
        hold, is_new = LegalHold.objects.get_or_create(email=email, defaults=details)
        if is_new:
            _audit_hold(hold, "place", actor, reason)
            review.carry_on(actor)  # an erasure under review may now have to wait for it
    return hold


@transaction.atomic
def lift_hold(hold_id: int, *, actor: Actor, reason: str) -> None:
    actor.require(Can.PRIVACY)
    reason = required_reason(reason)
    locks.hold(mentions.LOCK)
    hold = LegalHold.objects.get(pk=hold_id)
    _audit_hold(hold, "lift", actor, reason)
    hold.delete()
    review.carry_on(actor)


def _audit_hold(hold: LegalHold, verb: str, actor: Actor, reason: str) -> None:
    figures = {"hold": hold.pk, "everyone": not hold.email}
    record(
        Event.HOLD_CHANGED, actor=actor, verb=verb, figures=figures, email=hold.email, reason=reason
    )
