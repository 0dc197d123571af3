"""What the agent leaves unfinished goes to a person: one open handoff on each card."""

from dataclasses import dataclass

from agents.models import Card, Handoff, Run, Step
from agents.models.steps import Fate
from agents.review import cards, decisions, settling
from agents.review.binding import PENDING
from agents.review.contents import open_handoffs
from agents.review.decisions import Decision
from agents.runs.context import RunContext
from agents.runs.stops import ASKED
from agents.tools import asked_of_a_person, asks_person, sentence_of, title_of
from crm.tools.base import record_in
from governance.actors import Actor
from governance.models.events import Event
from governance.reasons import explain


@dataclass(frozen=True)
class Package:
    asked: str
    done: list[str]
    left: list[str]
    why: str


def package_of(run: Run, steps: list[Step]) -> Package:
    plan = [step for step in steps if step.revision == run.revisions]
    steps = [step for step in plan if not asks_person(step)]
    # What the agent wanted of a person stays in view when something graver stops the run.
    asks = asked_of_a_person(plan)
    why = [str(explain(run.stop_code)), run.stop_detail]
    why += [f"{explain(ASKED)} {ask}" for ask in asks if ask not in run.stop_detail]
    return Package(
        asked=run.summary or (run.ticket.subject if run.ticket else ""),
        done=[_line(step) for step in steps if step.fate == Fate.DONE],
        left=[_line(step) for step in steps if step.fate != Fate.DONE],
        why=" ".join(filter(None, why)),
    )


def _line(step: Step) -> str:
    what = sentence_of(step) or title_of(step)
    if step.undoes_id and not step.wrote and step.change:  # its sentence says that it was done
        what = f"{title_of(step)}, {record_in(step.change['words'])}"
    line = f"{step.get_status_display()}: {what}"
    if step.status in (Step.Status.DONE, Step.Status.SIMULATED):
        return line
    return f"{line}. {explain(step.code)} {step.detail}".strip()


def tasks_for_nobody(run: Run) -> list[Step]:
    """The follow-ups that were not added, because the customer has no owner in HubSpot."""
    return [step for step in run.plan if step.code == "no_owner"]


def goes_with_the_press(run: Run) -> bool:
    """Whether deciding the rest of its card settles what this run left, unless she says not.

    That includes a task that could not be added for want of an owner: the card tells her of it.
    An answer from her own mailbox does not settle such a task, since she may never have seen it.
    """
    if settling.asks_only_for_answer(run):
        return True
    left = [step for step in run.plan if step.fate == Fate.LEFT or asks_person(step)]
    return run.stop_code == "no_owner" and left == tasks_for_nobody(run) and not run.missing


def open_for(context: RunContext) -> None:
    """Add the run to the handoff on its thread's card. Call it in the transaction that stops it."""
    run, card = context.run, cards.open_for(context)
    handoff = on_card(card, run)
    context.set(handoff_id=handoff.pk)
    context.audit(
        Event.HANDOFF,
        code=run.stop_code,
        figures={
            "handoff": handoff.pk,
            "card": card.pk,
            "queue": f"rep:{card.rep_id}" if card.rep_id else "ops",
            "ended_steps": [step.pk for step in context.plan if step.status not in PENDING],
        },
        package=vars(package_of(run, context.steps)),
    )


def on_card(card: Card, run: Run) -> Handoff:
    found = open_handoffs().filter(card=card).first()
    return found or Handoff.objects.create(card=card, customer=run.customer)


def resolve(
    handoff_id: int,
    *,
    actor: Actor,
    reason: str = "",
    one_step: bool = False,
    version: str | None = None,
) -> None:
    """Resolve a card's handoff, and leave the rest of the card as it is."""
    decision = Decision(resolve=handoff_id, reason=reason, one_step=one_step)
    card_id = Handoff.objects.get(pk=handoff_id).card_id
    decisions.decide(card_id, decision, actor=actor, version=version)
