"""Finding a person in what is not theirs, and taking them out of it.

Where something beside a name says that a text is about them, code decides. Where only a name does,
it may be someone else's, and a privacy officer decides.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from django.contrib.auth.models import User

from agents.delivery import slack_outbox
from agents.gdpr import (
    accents,
    instructions,
    inventory,
    mentions,
    places,
    sentences,
    stopping,
    stored_mail,
)
from agents.gdpr.instructions import Rewrite
from agents.gdpr.people import Person
from agents.gdpr.places import Place
from agents.gdpr.scrubbing import TITLES, Scrubber, phone_digits, single_names
from agents.gdpr.values import PLACEHOLDER, rewrite_objects
from agents.mail.segments import segments
from agents.models import Approval, Run, Step, Ticket
from agents.planning.prompt import as_text
from governance.actors import Actor
from governance.audit.erasure import redact_entry
from governance.models import AuditEntry, Example, Halt, Rep, VaultItem
from governance.privacy import vault
from governance.privacy.masking import name_parts

OTHER_ERASED = "other_erased"


@dataclass
class Mention:
    place: Place
    scrubber: Scrubber
    own_names: set[str]  # of those whose place it is
    is_certain: bool
    on_their_deal: bool
    is_named: bool  # a run on their deal is found even if it is not

    def sentences(self, skip: re.Pattern[str] | None = None) -> list[str]:
        """What names them, outside their own passages and the keys that match `skip`."""
        texts = dict.fromkeys(
            text for key, text in self.place.texts if not (skip and skip.fullmatch(key))
        )
        mails, names_them = set(self.place.mails), self.scrubber.names_them
        return distinct(
            sentence.replace(PLACEHOLDER, "[…]")  # nothing is erased by showing it
            for text in texts
            for part in segments(self.scrubber.cutter.cut(sentences.as_read(text)))
            for sentence in sentences.naming(part.text, names_them, is_mail=text in mails)
        )


def distinct(texts: Iterable[str], known: str = "") -> list[str]:
    """Without those that `known` or a longer one holds, however spaced: a run has many copies."""

    def words_in(text: str) -> str:
        return " ".join(re.findall(r"\w+", text))

    seen, kept = words_in(known), []
    for text in sorted(dict.fromkeys(texts), key=len, reverse=True):
        if words_in(text) not in seen:
            kept.append(text)
            seen += f" {words_in(text)}"
    return kept


def staff_names() -> set[str]:
    users = (user.get_full_name() for user in User.objects.all())
    return {*Rep.objects.values_list("name", flat=True), *users} - {""}


def runs_naming(person: Person) -> set[int]:
    """By the index: the runs with their address, number, deal, company or full name."""
    names = mentions.in_any_case(person.full_names)
    ids = (*person.contact_ids, *person.deal_ids, *person.company_ids)
    return mentions.runs_holding({*person.addresses, *phone_digits(person), *ids, *names})


def runs_maybe_naming(person: Person) -> set[int]:
    """Those with their full name, or with a part that no staff have and so put in every run."""
    common = {part.capitalize() for part in name_parts(map(accents.bare, staff_names()))}
    names = {part.capitalize() for part in single_names(person)} - common
    titles = (*TITLES, *map(str.capitalize, TITLES))
    titled = (f"{title} {name.lower()}" for name in names for title in titles)
    return mentions.runs_holding({*names, *titled, *mentions.in_any_case(person.full_names)})


def search(
    person: Person, among: Iterable[Place], *, lower_case: bool = False
) -> Iterator[Mention]:
    """With `lower_case`, a place that has such a name after a title is found too, as doubtful."""
    theirs = {*person.deal_ids, *person.customers, *(f"company-{n}" for n in person.company_ids)}
    staff, anywhere = staff_names(), Scrubber(person, lower_case=lower_case)
    colleagues_at = cache(partial(_colleagues, person))
    for place in among:
        texts = [text for _key, text in place.texts]
        is_near = not theirs.isdisjoint(texts)
        if not (is_near or any(map(anywhere.names_them, texts))):
            continue
        run = _whose(place.run)
        own_names = _own_names(place, run, person) | colleagues_at(run.customer if run else "")
        on_their_deal = bool(run and run.deal_id in person.deal_ids)
        # Beside a quoted namesake their name proves nothing: first without it, then as a doubt.
        readings = [(own_names, place.is_setting)]
        if anywhere.possible_namesakes(texts):
            readings = [(own_names | person.names, place.is_setting), (own_names, True)]
        for spare, is_doubtful in readings:
            scrubber = Scrubber(
                person, spare=spare, staff=staff, mails=place.mails, lower_case=lower_case
            )
            is_named = scrubber.value(texts) != texts
            if on_their_deal or is_named:
                is_told = is_near or _is_told(scrubber, texts, is_mail=run is not None)
                is_unsure = is_doubtful or any(map(scrubber.titled.search, texts))
                is_certain = is_told and not is_unsure
                yield Mention(place, scrubber, spare, is_certain, on_their_deal, is_named)


def _is_told(scrubber: Scrubber, texts: list[str], *, is_mail: bool) -> bool:
    """A mail that gives a full name is taken at its word; a reason that staff typed is not."""
    return (
        bool(scrubber.cutter.passages)
        or any(map(scrubber.identifiers.search, texts))
        or (is_mail and any(map(scrubber.names_in_full, texts)))
    )


def in_doubt(person: Person, among: Iterable[Place]) -> Iterator[Mention]:
    """What an erasure leaves to the officer: the doubts, and any run that still names them."""
    found = search(person, among, lower_case=True)
    return (each for each in found if each.is_named and (each.place.run or not each.is_certain))


def _whose(run: Run | None) -> Run | None:
    """A rehearsal does not say whose mail it copies; the run that it rehearses does."""
    if run and run.rehearses.isdecimal():
        return Run.objects.filter(pk=run.rehearses).first() or run
    return run


def _own_names(place: Place, run: Run | None, person: Person) -> set[str]:
    """A namesake, a relative or a family firm keeps their name."""
    names = set()
    for row in (run, *place.rows):
        match row:
            case Run() if row.contact_id not in person.contact_ids:
                names |= {row.contact_name, row.customer_name}
            case Ticket() if row.sender not in person.addresses:
                names.add(row.sender_name)
            case Halt() if row.customer.startswith("contact-"):
                names.add(row.customer_name)
    return names - {""}


def _colleagues(person: Person, customer: str) -> set[str]:
    """The names of the others who wrote for this customer."""
    if not customer:
        return set()
    theirs = Run.objects.filter(customer=customer).exclude(pk__in=person.runs())
    return set(theirs.values_list("contact_name", flat=True).distinct()) - {""}


def scrub(found: Iterable[Mention], *, actor: Actor, code: str) -> tuple[int, list[Rewrite]]:
    """Take the person out. Returns from how many runs, and the prompts that a hold keeps."""
    run_ids, taught = set(), {}
    for mention in list(found):  # all first: a mail that was run twice says the same to both
        place, run = mention.place, mention.place.run
        if run and run.finished_at is None:
            # A step never runs with other words than were planned or approved.
            rows = (row for row in place.rows if isinstance(row, Step | Approval))
            steps = [getattr(row, "step_id", row.pk) for row in rows if _changes(row, mention)]
            stopping.interrupt(run.pk, steps, OTHER_ERASED)
            (place,) = places.of_runs([run.pk])  # its worker may have saved more
        for row in place.rows:
            if not (changes := _changes(row, mention)):
                continue
            run_ids |= {run.pk} if run else set()
            if isinstance(row, Example) or inventory.is_setting(type(row)):
                taught[row] = changes
            elif isinstance(row, AuditEntry):
                new = places.words_of(row) | changes
                redact_entry(row, new["target"], new["detail"], actor=actor, code=code)
            elif isinstance(row, VaultItem):
                vault.replace(row, changes["content"])
            else:
                type(row).objects.filter(pk=row.pk).update(**changes)
    deferred = instructions.reword(taught, actor=actor, code=code)
    mentions.refresh(run_ids)
    slack_outbox.replace(slack_outbox.on_runs(run_ids))
    return len(run_ids), deferred


def _changes(row: Any, mention: Mention) -> dict[str, Any]:
    """The row's fields that would change, with their new values."""
    scrubber, old = mention.scrubber, places.words_of(row)
    if not (old and isinstance(row, VaultItem)):
        return {name: new for name, was in old.items() if (new := scrubber.value(was)) != was}
    content = vault.decrypt(row)
    if row.kind == VaultItem.Kind.MAIL:
        changed = stored_mail.rewrite(content, scrubber.text, without=_files_naming(mention))
        return {} if changed == content else {"content": changed}
    new = scrubber.value(rewrite_objects(old, _without_activity) if mention.on_their_deal else old)
    if new == old:
        return {}
    rest = {} if row.kind == VaultItem.Kind.FILE else json.loads(content)  # such a file goes whole
    return {"content": as_text(rest | new).encode()}


def _files_naming(mention: Mention) -> set[str]:
    """The attachments that name them. A document cannot be edited, so it goes whole."""
    mails = (row for row in mention.place.rows if isinstance(row, Ticket))
    files = (file for mail in mails for file in mail.files if "text" in file)
    return {file["name"] for file in files if mention.scrubber.text(file["text"]) != file["text"]}


def _without_activity(value: dict[str, Any]) -> dict[str, Any]:
    """A shared deal's activity holds their mail and notes, and does not say which is whose."""
    if not isinstance(activity := value.get("activity"), list):
        return value
    gone = {"subject": "", "text": PLACEHOLDER}
    return value | {"activity": [each | gone for each in activity if isinstance(each, dict)]}
