"""Corrections that the planner is shown. They enter other customers' prompts, so are masked."""

from math import ceil

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from agents.models import Grade, Run
from agents.runs.cases import stored_case
from governance.actors import Actor, Can
from governance.containment.budgets import BYTES_PER_TOKEN
from governance.errors import Conflict, Invalid
from governance.host import locks
from governance.models import Example
from governance.policy import editing, snapshots
from governance.privacy.masking import mask, name_parts
from governance.text import tidy

TOKEN_BUDGET = 3000  # for all examples together; every ticket pays for them
MAX_MAIL = 1500


def in_force() -> QuerySet[Example]:
    return Example.objects.filter(retired=False)


def tokens_in(*texts: str) -> int:
    """An estimate: only the model's vendor can count exactly."""
    return ceil(sum(len(text.encode()) for text in texts) / BYTES_PER_TOKEN)


def tokens_used() -> int:
    return sum(tokens_in(*texts) for texts in in_force().values_list("mail", "lesson"))


def draft_from(grade: Grade) -> Example:
    """An unsaved example, for a person to read and edit."""
    run = grade.run
    mail = "\n\n".join(each.text for each in run.ticket.with_followers()) if run.ticket else ""
    mail, lesson = _masked(mail, grade.correction, run.pk)
    return Example(mail=mail[:MAX_MAIL], lesson=lesson, run_id=run.pk)


@transaction.atomic
def add(*, mail: str, lesson: str, run_id: int | None, actor: Actor) -> Example:
    actor.require(Can.OPERATE)
    locks.hold("examples")
    mail, lesson = _masked(tidy(mail), tidy(lesson), run_id)
    if twin := in_force().filter(mail=mail, lesson=lesson).first():
        return twin
    if tokens_used() + tokens_in(mail, lesson) > TOKEN_BUDGET:
        raise Invalid(_("There is no room for this example. Shorten it, or retire another."))
    example = Example(mail=mail, lesson=lesson, run_id=run_id)
    return editing.add(example, actor=actor, reason=_("Added an example."))


@transaction.atomic
def edit(example_id: int, *, mail: str, lesson: str, actor: Actor) -> Example:
    old = retire(example_id, actor=actor)
    return add(mail=mail, lesson=lesson, run_id=old.run_id, actor=actor)


@transaction.atomic
def retire(example_id: int, *, actor: Actor) -> Example:
    actor.require(Can.OPERATE)
    locks.hold("examples")
    example = Example.objects.get(pk=example_id)
    if example.retired:
        raise Conflict(_("This example has already been retired or changed."))
    return editing.edit(example, {"retired": True}, actor=actor, reason=_("Retired an example."))


def _masked(mail: str, lesson: str, run_id: int | None) -> tuple[str, str]:
    names, ordinary = names_in(run_id), f"{snapshots.current().prompt} {lesson}"
    return mask(mail, names, ordinary=ordinary), mask(lesson, names, ordinary=ordinary)


def names_in(run_id: int | None) -> list[str]:
    run = Run.objects.select_related("ticket").filter(pk=run_id or 0).first()
    if run is None:
        return []
    people = [run.contact_name, run.ticket.sender_name if run.ticket else ""]
    firms = [run.customer_name, run.deal_name]
    if case := stored_case(run):
        people.append(case.contact.name)
        firms.append(case.contact.company_name)
    # Mail names a person by any part of their name, and a company by its first word.
    first_words = [word for name in (run.customer_name, *firms[2:]) for word in name.split()[:1]]
    return [*people, *firms, *name_parts([*people, *first_words])]
