"""What is left of an erasure: mentions for a privacy officer to judge, and what a hold keeps.

The request stays open until nothing is left. Until then it keeps, encrypted, whom to look for.
"""

from base64 import urlsafe_b64encode
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from cryptography.fernet import Fernet
from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel

from agents.gdpr import holds, instructions, mentions, others, places
from agents.gdpr.instructions import Rewrite
from agents.gdpr.others import Mention
from agents.gdpr.people import Person
from agents.gdpr.places import Place
from agents.gdpr.scrubbing import Scrubber
from agents.gdpr.stopping import ERASED
from governance.actors import Actor, Can
from governance.audit.record import record
from governance.errors import Conflict, Invalid
from governance.host import keys, locks
from governance.models import Event, Halt, PrivacyRequest
from governance.text import MAX_REASON, storable


class Remainder(BaseModel):
    person: Person
    last_run: int  # later mail is new, and no part of this erasure
    held: set[str] = set()  # the places that name them or may, and that a hold keeps
    prompts: list[Rewrite] = []  # which a hold keeps too
    kept: set[str] = set()  # the places that the officer found to be about someone else
    to_review: bool = False

    @property
    def held_runs(self) -> list[int]:
        runs = {int(key[4:]) for key in self.held if key.startswith("run:")}
        return sorted(runs.union(*(rewrite.run_ids for rewrite in self.prompts)))

    @property
    def held_halts(self) -> list[str]:
        """Whom each is on."""
        halts = Halt.objects.filter(
            pk__in=[key[5:] for key in self.held if key.startswith("halt:")]
        )
        return sorted(set(map(str, halts)))

    @property
    def is_held(self) -> bool:
        return bool(self.held or self.prompts)

    def doubts(self, *, held: bool = False) -> Iterator[Mention]:
        """What is for the officer to judge, now or once a hold lifts. It is read as asked for."""
        on_hold = held_places()

        def is_wanted(key: str) -> bool:
            return key not in self.kept and (key in on_hold) == held

        runs = (pk for pk in self.runs_in_doubt() if is_wanted(places.run_key(pk)))
        among = chain(
            (each for each in places.outside_runs() if is_wanted(each.key)), places.of_runs(runs)
        )
        return others.in_doubt(self.person, among)

    def runs_in_doubt(self) -> set[int]:
        return {pk for pk in others.runs_maybe_naming(self.person) if pk <= self.last_run}

    def remove_certain(self, among: Iterable[Place], actor: Actor) -> int:
        """Scrub what code can judge and no hold keeps, and say from how many runs."""
        held = held_places()

        def free() -> Iterator[Mention]:
            for mention in others.search(self.person, among):
                if mention.is_certain and mention.place.key in held:
                    self.held.add(mention.place.key)
                elif mention.is_certain:
                    yield mention

        count, deferred = others.scrub(free(), actor=actor, code=ERASED)
        self.prompts += deferred
        return count


def held_places() -> set[str]:
    held = holds.held_people()
    halts = Halt.objects.filter(customer__in=held.runs().values("customer")).exclude(customer="")
    return {*map(places.run_key, holds.held_runs(held)), *(f"halt:{row.pk}" for row in halts)}


def remainder_of(request: PrivacyRequest) -> Remainder | None:
    if not request.remainder:
        return None
    return Remainder.model_validate_json(_cipher().decrypt(request.remainder))


def save(request: PrivacyRequest, left: Remainder) -> None:
    """Keep the request open with what is left or, with nothing left, close it."""
    left.to_review = next(left.doubts(), None) is not None
    if holds.is_anyone_held():
        left.held |= {each.place.key for each in left.doubts(held=True)}
    if left.to_review or left.is_held:
        request.remainder = _cipher().encrypt(left.model_dump_json().encode()).decode()
        request.completed_at = None
    else:
        request.remainder, request.completed_at = "", timezone.now()
    request.save(update_fields=["remainder", "completed_at"])


def carry_on(actor: Actor) -> None:
    """Fit open erasures to today's holds, and close what is done. The caller holds the lock."""
    for request in PrivacyRequest.objects.filter(completed_at=None):
        if (left := remainder_of(request)) and not holds.is_held(left.person):
            runs, waiting, left.held = left.held_runs, left.held, set()
            among = chain(places.of_runs(runs), places.outside_runs())
            left.prompts = instructions.rewrite_prompts(left.prompts)
            left.remove_certain((place for place in among if place.key in waiting), actor)
            save(request, left)
            if request.completed_at:
                _audit(request, "complete", actor)


def waiting_for_holds() -> list[int]:
    """The open requests that nobody can do anything about."""
    requests = PrivacyRequest.objects.filter(completed_at=None)
    return [
        row.pk
        for row in requests
        if (left := remainder_of(row)) and (not left.to_review or holds.is_held(left.person))
    ]


@transaction.atomic
def redact(request_id: int, key: str, *, actor: Actor, also: str = "") -> None:
    """Take their name, and the words in `also`, out of one listed place."""
    request, left = _begin(request_id, actor)
    runs = (pk for pk in left.runs_in_doubt() if places.run_key(pk) == key)
    among = (place for place in (*places.of_runs(runs), *places.outside_runs()) if place.key == key)
    if (mention := next(others.in_doubt(left.person, among), None)) is None:
        raise Conflict(_("This no longer names them."), code="already_redacted")
    if key in held_places():
        raise Conflict(_("A legal hold keeps this. Lift it first."), code="on_hold")
    if also := " ".join(storable(also)[:MAX_REASON].split()):
        mention = replace(mention, scrubber=_widened(mention, also))
    left.prompts += others.scrub([mention], actor=actor, code=ERASED)[1]
    _audit(request, "redact", actor, place=key)
    save(request, left)


def _widened(mention: Mention, also: str) -> Scrubber:
    person, staff = mention.scrubber.person, others.staff_names()
    spare, mails = mention.own_names, mention.place.mails
    scrubber = Scrubber(person, spare=spare, staff=staff, mails=mails, also=also, lower_case=True)
    if all(
        scrubber.text(text) == mention.scrubber.text(text) for _key, text in mention.place.texts
    ):
        raise Invalid(_("Those words do not stand there. Nothing was redacted."), field="also")
    return scrubber


@transaction.atomic
def keep(request_id: int, shown: list[str], *, actor: Actor, all_runs: bool = False) -> None:
    """The officer finds that these places, or all runs as well, are about someone else."""
    request, left = _begin(request_id, actor)
    runs = set(map(places.run_key, left.runs_in_doubt())) - held_places() if all_runs else set()
    left.kept |= {*shown, *runs}
    _audit(request, "keep", actor, places=shown, all_runs=all_runs)
    save(request, left)


def _begin(request_id: int, actor: Actor) -> tuple[PrivacyRequest, Remainder]:
    actor.require(Can.PRIVACY)
    locks.hold(mentions.LOCK)
    request = PrivacyRequest.objects.get(pk=request_id)
    if (left := remainder_of(request)) is None:
        raise Conflict(_("This request has nothing left to review."), code="already_closed")
    refuse_if_held(left.person)
    return request, left


def refuse_if_held(person: Person) -> None:
    if holds.is_held(person):
        message = _(
            "A legal hold on this person, or on everyone, stops the rest of this erasure. "
            "Lift it first."
        )
        raise Conflict(message, code="on_hold")


def _audit(request: PrivacyRequest, verb: str, actor: Actor, **detail: object) -> None:
    figures = {"requests": [request.pk]}
    record(Event.ERASURE, actor=actor, verb=verb, code=ERASED, figures=figures, **detail)


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(keys.derive("remainder", settings.SECRET_KEY)))
