"""A person's copy of their data (GDPR Article 15), without anyone else's."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any, Literal

from django.contrib.auth.models import User
from django.core.serializers.json import DjangoJSONEncoder
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.gdpr import footprint, inventory, mentions, others, people, places, processors, register
from agents.gdpr.footprint import Footprint
from agents.gdpr.others import Mention
from agents.gdpr.passages import Cutter
from agents.gdpr.scrubbing import Scrubber
from agents.gdpr.values import leaves, rewrite, rewrite_objects
from agents.mail.segments import Segment, unquoted
from agents.models import Handoff, Run, Ticket
from governance.actors import Actor, Can
from governance.audit.record import record
from governance.errors import Invalid
from governance.mail_terms import ADDRESS
from governance.models import AuditEntry, Event, Example, PrivacyRequest, Rep, VaultItem
from governance.policy import rules
from governance.privacy.masking import fingerprint, mask, name_parts, values_in
from governance.terms import Origin
from governance.text import MAX_REASON, storable

FORMAT = 1
# Keys and locks, which mean nothing outside this install.
INTERNAL = {"external_key", "mail_key", "lease", "lease_until", "fold_key"}
NOT_THEIRS = {
    *("cc", "reply_to", "contact_ids", "also_concerns"),  # who else was copied, or is on the deal
    *("actor", "sent_by", "owner", "owner_id", "owner_name", "hubspot_owner_id"),  # the staff
    *("voice", "task_owner_id", rules.OWNER),
    *("activity", "meetings"),  # a deal's history, which others wrote too and which HubSpot holds
    *("stages", "stage_labels"),  # the company's settings
}
# The keys of values that masking could take for a citizen's or a card's number.
NOT_TEXT = re.compile(r".*(id|ids|_at|hash|digest|usd)|at|sent|target|customer")
# Headers and links name many people, and nobody wrote them.
NOT_WRITTEN = re.compile(rf"{NOT_TEXT.pattern}|unseen|to|cc|reply_to|also_concerns")
# Who is in a dispute is for privacy officers alone.
CONFIDENTIAL = ("legalhold:", "privacyrequest:")
LEFT_OUT = "[someone else's words]"


def export_person(
    *,
    actor: Actor,
    email: str = "",
    contact_id: str = "",
    reason: str = "",
    include: Collection[str] = (),
    if_unknown: Literal["leave_open", "refuse", "answer"] = "leave_open",
) -> dict[str, Any]:
    """All that is stored about one person, as JSON values. This answers their open request.

    `include` has the keys of those `doubts` that a privacy officer finds to be about them.
    Someone whom neither Inkader nor HubSpot knows is more likely a typing error than an answer.
    """
    actor.require(Can.PRIVACY)
    found = _trace(email, contact_id)
    person, named = found.person, list(_mentions(found))
    theirs = [each for each in named if each.is_certain or each.place.key in include]
    gathered = json.loads(json.dumps(_gather(found), cls=DjangoJSONEncoder))
    stored = _without_others(gathered, theirs, found)
    is_known = any(rows for name, rows in stored.items() if name != "requests")
    answers = bool(is_known or person.in_hubspot or if_unknown == "answer")
    if not answers and if_unknown == "refuse":
        message = _("Neither Inkader nor HubSpot knows this person. Check the address.")
        raise Invalid(message, code="unknown_person")
    with transaction.atomic():
        kind = PrivacyRequest.Kind.EXPORT
        rows = register.complete(kind, person) if answers else person.requests().filter(kind=kind)
        requests = [row.pk for row in rows]
        record(
            Event.DATA_EXPORTED,
            actor=actor,
            figures={"requests": requests, **{name: len(rows) for name, rows in stored.items()}},
            target=f"privacyrequest:{requests[0]}" if requests else "",
            # It may name them, and it expires only with a request.
            reason=storable(reason)[:MAX_REASON] if requests else "",
        )
    return {
        "format": FORMAT,
        "made_at": timezone.now().isoformat(),
        "hubspot_asked": not person.hubspot_error,
        "found": is_known,
        "mentions_left_out": len(named) - len(theirs),
        "processors": processors.codes_for(found.run_ids),
        "person": {
            name: sorted(getattr(person, name))
            for name in ("addresses", "names", "phones", "contact_ids")
        },
        **stored,
    }


def doubts(*, actor: Actor, email: str = "", contact_id: str = "") -> Iterator[Mention]:
    """Where only a name stands, which may be someone else's. An export leaves these out."""
    actor.require(Can.PRIVACY)
    return (each for each in _mentions(_trace(email, contact_id)) if not each.is_certain)


def _trace(email: str, contact_id: str) -> Footprint:
    person = people.identify(email, contact_id)
    if refusal := people.refusal_if_unconfirmed(person):
        raise refusal
    found = footprint.trace(person)
    footprint.learn_their_words(found)
    return found


def _mentions(found: Footprint) -> Iterator[Mention]:
    """With their own runs, whose deal's history can hold what others wrote about them."""
    person = found.person
    typed = (place for place in places.outside_runs() if not place.key.startswith(CONFIDENTIAL))
    runs = places.of_runs(others.runs_naming(person) | others.runs_maybe_naming(person))
    return others.search(person, chain(typed, runs))


def _gather(found: Footprint) -> dict[str, list[Any]]:
    runs, own = found.run_ids, set(found.run_ids)
    # The resolution of a handoff that colleagues share may be about any of them.
    handoffs = Handoff.objects.filter(pk__in=found.runs().values("handoff"))
    shared = Run.objects.filter(handoff__in=handoffs).exclude(pk__in=runs).values("handoff")
    items = VaultItem.objects.filter(run_id__in=runs).order_by("pk")
    copies = Q(channel=Ticket.Channel.ADMIN, runs__origin=Origin.REHEARSAL)
    return {
        "mails": _rows(found.tickets().exclude(copies), without=["to"]),
        "copied_on": list(found.copied_on().order_by("pk").values("sent_at")),
        "runs": _rows(found.runs().exclude(origin=Origin.REHEARSAL)),
        "rehearsals": _rows(found.runs().filter(origin=Origin.REHEARSAL)),
        "steps": _rows(found.steps()),
        **{name: _rows(rows) for name, rows in found.dependents().items()},
        "handoffs": _rows(handoffs.exclude(pk__in=shared))
        + _rows(handoffs.filter(pk__in=shared), without=["resolution"]),
        "examples": _rows(Example.objects.filter(run_id__in=runs)),
        "halts": _rows(found.halts()),
        "exclusions": _rows(found.exclusions()),
        "requests": _rows(found.person.requests()),
        "vault": [
            {"kind": item.kind, "run": item.run_id, "at": item.created_at, "content": _open(item)}
            for item in items.iterator(20)
        ],
        "audit_entries": [
            {
                "at": entry.at,
                "event": entry.event,
                "by": entry.actor.partition(":")[0],
                "verb": entry.verb,
                "code": entry.code,
                "run": entry.run_id,
                "target": entry.target,
                "detail": entry.data if _is_theirs(entry, own) else {},
            }
            for entry in found.entries().order_by("pk")
        ],
    }


def _is_theirs(entry: AuditEntry, own: set[int]) -> bool:
    """A handoff's resolution is entered under its last run, but may be about a colleague."""
    return entry.event != Event.HANDOFF_RESOLVED and (entry.run_id in own or not entry.run_id)


def _rows(rows: QuerySet[Any], without: Iterable[str] = ()) -> list[dict[str, Any]]:
    fields, skip = inventory.FIELDS[rows.model._meta.label], {*INTERNAL, *without}
    names = [name for name in f"{fields.plain} {fields.personal}".split() if name not in skip]
    return list(rows.order_by("pk").values(*names))


def _open(item: VaultItem) -> Any:
    words = places.words_of(item)
    # Of a mail its body; of a prompt, not the instructions, which hold other customers' examples.
    return words["parts"][0] if "parts" in words else words.get("messages", words)


def _without_others(
    gathered: dict[str, Any], named: list[Mention], found: Footprint
) -> dict[str, Any]:
    """Their own rows and what `named` says of them, with all that is another's cut or masked."""
    own, own_runs = Scrubber(found.person), list(places.of_runs(found.run_ids))
    staff = _staff_addresses()

    def is_anothers(passage: Segment) -> bool:
        """What staff wrote to them, and they quote in their answer, is their correspondence."""
        by_staff = not staff.isdisjoint(ADDRESS.findall(passage.author.lower()))
        to_them = passage.depth == 1 or own.named.search(passage.header)
        return not ((by_staff and to_them) or own.wrote(passage))

    cutter = Cutter(is_anothers, [mail for place in own_runs for mail in place.mails], LEFT_OUT)
    cut = cache(cutter.cut)  # most texts, and every key, come many times
    stored = rewrite(rewrite_objects(gathered, _pruned), lambda text, _key: cut(text))
    known = "\n".join(text for _key, text in leaves(stored))
    quoted = [_unquoted(text) for each in named for text in each.scrubber.cutter.passages]
    about = [text for each in named for text in each.sentences(skip=NOT_WRITTEN)]
    stored["quoted_by_others"] = others.distinct(quoted, known)
    stored["mentions"] = others.distinct(filter(own.says_more, about), known)

    values, names = _whose_details(found, quoted, named)

    @cache
    def masked(text: str, key: str) -> str:
        if NOT_TEXT.fullmatch(key):
            return text
        theirs, rest = [*own.named.findall(text), ""], own.named.split(text)
        pairs = zip(rest, theirs, strict=True)
        return "".join(mask(part, names, keep=values) + kept for part, kept in pairs)

    result: dict[str, Any] = rewrite(stored, masked)
    return result


def _pruned(value: dict[str, Any]) -> dict[str, Any]:
    return {key: item for key, item in value.items() if key not in NOT_THEIRS}


def _staff_addresses() -> set[str]:
    lists = (model.objects.values_list("email", flat=True) for model in (Rep, User))
    return {address.lower() for address in chain(*lists)}


def _unquoted(passage: str) -> str:
    return "\n".join(map(unquoted, passage.splitlines())).strip()


def _whose_details(
    found: Footprint, quoted: list[str], named: list[Mention]
) -> tuple[set[str], set[str]]:
    """The addresses and numbers that are theirs, and the names that are not.

    What they wrote themselves is theirs, unless it is known to be someone else's.
    """
    person = found.person
    written = values_in("\n".join([*footprint.own_words(found), *quoted]))
    nearby = Run.objects.filter(pk__in=mentions.runs_holding(written)).exclude(pk__in=found.run_ids)
    contacts = people.contacts_of(nearby.values_list("pk", flat=True))
    contacts_of_others = [each for each in contacts if each.id not in person.contact_ids]
    anothers = {
        *(value for each in contacts_of_others for value in (*each.emails, each.phone)),
        *nearby.values_list("address", flat=True),
        *_staff_addresses(),
    }
    colleagues = person.runs_nearby().exclude(contact_id__in=person.contact_ids)
    full_names = {
        *colleagues.values_list("contact_name", flat=True).distinct(),
        *(each.name for each in contacts_of_others),
        *(run.contact_name for each in named if (run := each.place.run)),
        *others.staff_names(),
    }
    theirs = {part.lower() for part in name_parts(person.names)}
    parts = name_parts(name for name in full_names if "@" not in name)
    names = full_names | {part for part in parts if part.lower() not in theirs}
    return written - set(map(fingerprint, anothers)), names - person.names
