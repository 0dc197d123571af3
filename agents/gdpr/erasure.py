"""Erasing a person, and previewing that. The package's docstring lists the steps."""

from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext as _
from redis import RedisError

from agents.gdpr import (
    emptying,
    footprint,
    holds,
    instructions,
    inventory,
    journal,
    mentions,
    others,
    people,
    places,
    receipt,
    register,
    review,
    stopping,
)
from agents.gdpr.footprint import Footprint
from agents.gdpr.people import Person
from agents.gdpr.places import Place
from agents.gdpr.review import Remainder
from agents.gdpr.scrubbing import Scrubber
from agents.gdpr.stopping import ERASED
from agents.models import Run
from crm.errors import CrmError
from governance import killswitch
from governance.actors import Actor, Can
from governance.audit.erasure import erase_entries
from governance.audit.record import record
from governance.containment import halts
from governance.errors import Conflict
from governance.host import keys, locks
from governance.host.store import redis
from governance.models import Alert, AuditEntry, Event, Example, Exclusion, Halt, PrivacyRequest
from governance.privacy.masking import mask, name_parts
from governance.text import required_reason

SHARED_DEAL = ("deal_id", "deal_name")


def preview(*, actor: Actor, email: str = "", contact_id: str = "") -> dict[str, Any]:
    """What `erase_person` would do, and `refusal` if it would not.

    Of other people's runs it opens only the held ones, so `mentions` is the most there can be.
    """
    actor.require(Can.PRIVACY)
    person = _identify(email, contact_id)
    found = footprint.trace(person)
    result = receipt.draw_up(found)
    naming = others.runs_naming(person) - set(found.run_ids)
    result["removed"]["mentions"] = len(naming)
    left = Remainder(person=person, last_run=0, held=_kept_by_holds(found, naming))
    result["remains"] += receipt.unfinished(left)
    return result | {
        "addresses": sorted(person.addresses),
        "names": sorted(person.names),
        "contact_ids": sorted(person.contact_ids),
        "refusal": str(_refusal(person) or ""),
    }


def _kept_by_holds(found: Footprint, naming: set[int]) -> set[str]:
    """The places that an erasure would have to wait for."""
    held = review.held_places() - set(map(places.run_key, found.run_ids))
    if not held:
        return held
    footprint.learn_their_words(found)
    held_halts = []
    if any(key.startswith("halt:") for key in held):
        held_halts = [place for place in places.outside_runs() if place.key in held]

    def held_among(runs: set[int]) -> Iterator[Place]:
        yield from places.of_runs(pk for pk in runs if places.run_key(pk) in held)
        yield from held_halts

    person = found.person
    certain = (each for each in others.search(person, held_among(naming)) if each.is_certain)
    doubtful = others.in_doubt(person, held_among(others.runs_maybe_naming(person)))
    named = {each.place.key for some in (certain, doubtful) for each in some}
    taught = instructions.shown(Example.objects.filter(run_id__in=found.run_ids))
    return named | held.intersection(map(places.run_key, taught))


def erase_person(
    *, actor: Actor, reason: str, email: str = "", contact_id: str = "", request_id: int = 0
) -> dict[str, Any]:
    """Erase one person. Returns counts under `removed`, and sentences under `remains`.

    Unless it is `complete`, its `request` stays open; `review` has the rest. With a `request_id`,
    it erases only while that request still waits.
    """
    actor.require(Can.PRIVACY)
    reason = required_reason(reason)
    person = _identify(email, contact_id)
    if refusal := _refusal(person, request_id):
        raise refusal
    return carry_out(person, actor=actor, reason=reason, request_id=request_id)


def carry_out(
    person: Person,
    *,
    actor: Actor,
    reason: str,
    request_id: int = 0,
    repeats: journal.Erasure | None = None,
) -> dict[str, Any]:
    """Erase, for an actor whose right has been checked. A restore `repeats` an earlier erasure."""
    _stopped(footprint.trace(person), actor)  # before any lock is taken
    with transaction.atomic():
        locks.hold(mentions.LOCK)
        if not repeats and (refusal := _refusal(person, request_id)):
            raise refusal
        mentions.catch_up()
        found = _stopped(footprint.trace(person), actor)  # mail keeps arriving
        result = receipt.draw_up(found)
        requests = register.complete(PrivacyRequest.Kind.ERASE, person)
        result["removed"]["mentions"], left = _remove(found, actor)
        names = [*person.names, *name_parts(person.names)]
        record(
            Event.ERASURE,
            actor=actor,
            verb="erase_person",
            code="reapplied" if repeats else ERASED,
            figures={"requests": [row.pk for row in requests], **result["removed"]},
            reason=Scrubber(person).text(mask(reason, names)),
        )
        review.carry_on(actor)  # what another erasure waited for may have gone with this one
        review.save(requests[0], left)
        _forget_halt_keys(person.customers)
        journal.mark_done(repeats or journal.append(found))
    result["remains"] += receipt.unfinished(left)
    return result | {"request": requests[0].pk, "complete": not requests[0].remainder}


def _identify(email: str, contact_id: str) -> Person:
    """Also learns whom the legal holds cover today."""
    person = people.identify(email, contact_id)
    try:
        holds.refresh()
    except CrmError as error:
        person.note(error)
    return person


def _refusal(person: Person, request_id: int = 0) -> Conflict | None:
    if request_id and (refusal := register.refusal_unless_waiting(request_id)):
        return refusal
    if holds.is_held(person):
        return Conflict(_("A legal hold keeps this person's data. Lift it first."), code="on_hold")
    if person.hubspot_error and holds.is_anyone_held():
        message = _(
            "%(why)s Nobody can be erased until HubSpot says whom the legal holds cover. "
            "Try again then."
        )
        return person.refusal(message)
    if person.requests().filter(kind=PrivacyRequest.Kind.EXPORT, completed_at=None).exists():
        message = _("They also asked for a copy. Download it, or close that request, first.")
        return Conflict(message, code="export_first")
    return people.refusal_if_unconfirmed(person)


def _stopped(found: Footprint, actor: Actor) -> Footprint:
    for run_id in found.runs().filter(finished_at=None).values_list("pk", flat=True):
        stopping.stop(run_id, actor=actor)
    undos = found.steps().filter(run__finished_at=None)
    for run_id in set(undos.values_list("run", flat=True)):
        stopping.interrupt(run_id, found.step_ids, ERASED)
    return found


def _remove(found: Footprint, actor: Actor) -> tuple[int, Remainder]:
    """Returns from how many of other people's runs they went, and what is left."""
    person = found.person
    footprint.learn_their_words(found)
    left = Remainder(person=person, last_run=Run.objects.aggregate(pk=Max("pk"))["pk"] or 0)
    # Runs first: their workers may be waiting for the locks on the settings and on the halts.
    naming = others.runs_naming(person) - set(found.run_ids)
    scrubbed = left.remove_certain(places.of_runs(naming), actor)

    requests = person.requests()
    entries = [*found.entries().values_list("pk", flat=True)]
    entries += register.entries_about(requests).values_list("pk", flat=True)
    left.prompts += emptying.empty_around(
        found.run_ids, ticket_ids=found.ticket_ids, actor=actor, code=ERASED
    )
    # A deal that others share keeps the record of its stage and amount, without them.
    ledger = emptying.ledger_among(found.steps()).exclude(
        change__deal_id__in=[*person.sole_deal_ids]
    )
    stays = emptying.blank_but_ledger(found.runs(), found.steps(), ledger, keep=SHARED_DEAL)
    emptying.blank(requests)
    theirs = AuditEntry.objects.filter(pk__in=entries).exclude(stays)
    erase_entries(theirs, actor=actor, code=ERASED)
    left.remove_certain(places.of_runs(found.run_ids), actor)
    mentions.refresh({*found.run_ids, *naming})

    _keep_restrictions(found)
    left.remove_certain(places.outside_runs(), actor)
    return scrubbed, left


def _keep_restrictions(found: Footprint) -> None:
    """Their exclusions and open halts go on under a pseudonym, or their next mail would be read."""
    for row in found.exclusions():
        row.delete()
        Exclusion.objects.get_or_create(kind=row.kind, value=keys.pseudonym(row.value))
    locks.hold("halts")  # or the sweeper could restore the Redis key of a halt changed here
    for halt in found.halts():
        Alert.objects.filter(fold_key=f"halt:{halt.pk}").delete()
        customer, same = keys.pseudonym(halt.customer), Halt.objects.filter(pk=halt.pk)
        if halt.resumed_at or halts.open_halts().filter(customer=customer).exists():
            same.delete()
        else:
            same.update(**inventory.blanks(Halt) | {"customer": customer})


def _forget_halt_keys(customers: list[str]) -> None:
    if not customers:
        return
    try:
        redis().delete(*map(killswitch.key_for, customers))
        redis().hdel(halts.UNRECORDED, *customers)
    except RedisError as error:
        message = _("Redis does not answer, so nothing was erased. Try again.")
        raise Conflict(message, code="no_redis") from error
