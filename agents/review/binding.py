"""What an approval is bound to: the change itself, and the deal as the card showed it."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any, NotRequired, TypedDict

from django.db import transaction
from django.utils import timezone

from agents.models import Approval, Step
from agents.models.runs import unfinished_runs
from agents.runs import jobs
from agents.tools import sends_mail
from crm.tools.base import Case, Change
from governance.actors import SYSTEM, Actor
from governance.audit.record import content_hash, record
from governance.models.events import Event

LIFETIME = timedelta(hours=72)
PENDING = (Step.Status.AWAITING, Step.Status.APPROVED)
PROPOSAL = "proposal"  # among the differences: what would be written, such as a task's owner


class Shown(TypedDict):
    facts: dict[str, Any]  # a deal's by their names in HubSpot, as in a change's `after`
    read_at: str
    differences: dict[str, list[Any]]  # since the agent asked: by fact, [then, now]
    newest_mail: int  # the thread's newest ticket when a person said yes
    settled_runs: NotRequired[list[int]]  # whose mail was open until she pressed Send


def basis_of(step: Step, change: Change, case: Case) -> dict[str, Any]:
    return {
        "recipient": change.after["to"] if sends_mail(step) else case.contact.email,
        "tool": step.tool,
        "arguments": step.arguments,
        "target": change.target,
        "before": change.before,
        "after": change.after,
    }


def facts_of(case: Case) -> dict[str, Any]:
    contact, deal = case.contact, case.deal
    return {
        "dealname": deal.name,
        "dealstage": deal.stage_id,
        "amount": deal.amount,
        "owner": deal.owner_id if case.has_deal else contact.owner_id,
        "contact": f"{contact.first_name} {contact.last_name}".strip(),
        "opted_out": contact.opted_out,
    }


def request_approval(step: Step, change: Change, case: Case, plan: Iterable[Step]) -> None:
    facts, now = facts_of(case), timezone.now()
    for name, value in _written_by(plan, case):  # the case was read before these
        facts[name] = value
    step.approval = Approval.objects.create(
        step=step,
        tool=step.tool,
        basis=basis_of(step, change, case),
        shown=Shown(
            facts=facts, read_at=step.run.created_at.isoformat(), differences={}, newest_mail=0
        ),
        expires_at=None if sends_mail(step) else now + LIFETIME,
    )


def digest_of(approval: Approval) -> str:
    return content_hash([approval.basis, approval.mail])


def approved_as(step: Step) -> dict[str, Any]:
    """For the audit entry of an approved call: under whose name it runs, and what exactly."""
    approval = step.approval
    fields = {
        "actor": Actor(approval.decided_as, ""),
        "approval_digest": digest_of(approval),
    }
    return fields | {"after": approval.mail} if approval.mail else fields


def has_expired(approval: Approval) -> bool:
    return approval.expires_at is not None and approval.expires_at <= timezone.now()


def broken_by(step: Step, change: Change | None, case: Case) -> str:
    """The code for why the step can no longer be what a person was asked about, if any."""
    if has_expired(step.approval):
        return "expired"
    if change is None:
        return ""
    then, now = step.approval.basis, basis_of(step, change, case)
    if sends_mail(step) and then["recipient"] != now["recipient"]:
        return "recipient_changed"
    if any(then[name] != now[name] for name in ("tool", "arguments", "target", "before")):
        return change.skip or "changed_since"
    return change.skip


def differences(step: Step, change: Change, case: Case) -> dict[str, list[Any]]:
    """What HubSpot now has that the card has not shown. The card's own writes are no news."""
    approval, facts = step.approval, facts_of(case)
    shown: Shown = approval.shown
    found = {
        name: [then, facts[name]]
        for name, then in shown["facts"].items()
        if not _same(name, then, facts[name])
    }
    if found:
        since = datetime.fromisoformat(shown["read_at"])
        ours = Step.objects.filter(run__card=step.run.card_id, started_at__gte=since)
        for name, value in _written_by(ours, case):
            if _same(name, value, facts[name]):
                found.pop(name, None)
    if change.after != approval.basis["after"]:
        found[PROPOSAL] = [approval.basis["after"], change.after]
    return found


def show(step: Step, change: Change, case: Case, found: dict[str, list[Any]]) -> None:
    """Put these differences on the card of a step that waits. Its next press is bound to them."""
    approval = step.approval
    known = approval.shown["differences"]
    known |= {name: [known.get(name, pair)[0], pair[1]] for name, pair in found.items()}
    approval.shown |= {"facts": facts_of(case), "read_at": timezone.now().isoformat()}
    if given := approval.basis.get("given"):  # so that she need not type them again
        approval.shown["given"] = given
    approval.basis = basis_of(step, change, case)
    approval.save(update_fields=["shown", "basis"])
    step.change = change.model_dump()
    step.save(update_fields=["change"])


def _written_by(steps: Iterable[Step], case: Case) -> list[tuple[str, str]]:
    return [
        (name, value)
        for step in steps
        if step.wrote and step.change.get("deal_id") == case.deal.id
        for name, value in step.change["after"].items()
        if name in step.change["before"] and name in facts_of(case)
    ]


def _same(name: str, one: Any, other: Any) -> bool:
    try:
        return bool(one == other or (name == "amount" and Decimal(one) == Decimal(other)))
    except InvalidOperation:
        return False


@transaction.atomic
def lapse(step: Step, code: str, actor: Actor = SYSTEM) -> None:
    if step.move(Step.Status.LAPSED, code=code):
        audit_step(Event.LAPSED, step, actor, code=code)
    else:
        step.refresh_from_db()


def drop(step: Step, code: str, actor: Actor = SYSTEM) -> None:
    """Lapse a step from outside its run, which is then woken to end."""
    lapse(step, code, actor)
    wake(step.run_id)


def wake(run_id: int) -> None:
    """Have the run look at its steps again."""
    if unfinished_runs().filter(pk=run_id).update(due_at=timezone.now()):
        jobs.enqueue_run(run_id)


def audit_step(event: Event, step: Step, actor: Actor, **fields: Any) -> None:
    run = step.run
    record(
        event,
        actor=actor,
        verb=step.tool,
        channel=run.channel,
        run_id=run.pk,
        step_id=step.pk,
        target=run.target,
        **fields,
    )
