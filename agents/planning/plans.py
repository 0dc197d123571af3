"""Judging a whole plan, whoever made it. If any part is refused, no step of it runs."""

from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError
from pydantic_core import from_json

from agents.intake import routes
from agents.models import Question, Run, Step
from agents.planning import details, moves
from agents.planning.details import Detail
from agents.runs import judging
from agents.runs.context import RunContext
from agents.runs.stops import MISSING_DETAILS, OPT_OUT, Stop
from agents.tools import (
    asked_of_a_person,
    asks_person,
    examine,
    problems_in,
    sends_mail,
)
from crm.tools.ask_human import AskHuman
from crm.tools.base import Case
from crm.tools.draft_email import DraftEmail
from crm.tools.record_opt_out import RecordOptOut
from governance.containment import guard
from governance.containment.guard import Decision, Verdict
from governance.host import sql
from governance.models import Event, Intent
from governance.reasons import explain
from governance.terms import Kind, Origin
from governance.text import storable

MAX_LISTED, MAX_QUESTION = 20, 300
UNKNOWN_TOOL = "unknown"  # stands for a made-up name, wherever text cannot be erased
ASK_TOOL, OPT_OUT_TOOL = AskHuman.contract.name, RecordOptOut.contract.name


def _decoded(value: Any) -> Any:
    """Models sometimes send a list or an object as a string of JSON."""
    return storable(from_json(value, allow_inf_nan=False)) if isinstance(value, str) else value


class PlannedStep(BaseModel):
    tool: str
    arguments: Annotated[dict[str, Any], BeforeValidator(_decoded)]
    reason: Annotated[str, Field(max_length=2000)] = ""


class Citation(BaseModel):
    claim: Annotated[str, Field(max_length=2000)]
    quote: Annotated[str, Field(max_length=4000)]


def _usable(shape: Any) -> BeforeValidator:
    """Keeps the items that fit. A slip in these is not worth a second model call."""
    adapter = TypeAdapter(shape)

    def items(value: Any) -> list[Any]:
        kept = []
        with suppress(ValueError):
            value = _decoded(value)
        for item in value[:MAX_LISTED] if isinstance(value, list) else ():
            with suppress(ValidationError):
                kept.append(adapter.validate_python(item))
        return kept

    return BeforeValidator(items)


class Plan(BaseModel):
    intent: str
    summary: Annotated[str, Field(max_length=2000)]
    stop_condition: Annotated[str, Field(max_length=2000)] = ""
    steps: Annotated[list[PlannedStep], BeforeValidator(_decoded)]
    sources: Annotated[list[Citation], _usable(Citation)] = []
    questions: Annotated[list[str], _usable(str)] = []
    details: Annotated[list[Detail], _usable(Detail)] = []


class Objection(NamedTuple):
    code: str
    detail: str = ""
    step: int | None = None  # counted from 1
    tool: str | None = None

    def as_json(self) -> dict[str, Any]:
        return {"step": self.step, "tool": self.tool, "code": self.code, "message": str(self)}

    def __str__(self) -> str:
        return f"{explain(self.code)} {self.detail}".strip()


def adopt(
    context: RunContext, case: Case, proposal: Any, *, asks_opt_out: bool = False
) -> list[Objection]:
    """Store the plan with the guard's verdicts. With no objections it is now the run's plan.

    `asks_opt_out` says that the mail plainly asks for no more mail, whatever the plan makes of it.
    """
    try:
        plan = Plan.model_validate(storable(proposal))
    except ValidationError as error:
        return object_to(context, Objection("bad_plan", problems_in(error)))
    intents = context.policy.intents
    if context.run.redraft_of_id:  # the mail has been triaged: its route, rules and asks stand
        plan.intent, asks_opt_out = context.run.intent, False
    if plan.intent not in intents or plan.intent == Intent.DEFAULT:
        choices = ", ".join(name for name in intents if name != Intent.DEFAULT)
        return object_to(context, Objection("unknown_intent", choices))
    context.set(intent=plan.intent, summary=plan.summary, stop_condition=plan.stop_condition)
    for_a_person = intents[plan.intent].always_human
    if len(plan.steps) > guard.MAX_STEPS and not for_a_person:
        return object_to(context, Objection("too_many_steps"))

    case = routes.routed(case, plan.intent, context.policy)
    steps, objections = _judged(context, case, plan.steps[: guard.MAX_STEPS])
    # Objections count the steps as they were handed in, so only a sound plan is rearranged.
    if not (objections or for_a_person):
        arranged = moves.arranged(plan.steps, case, context.policy)
        if arranged != plan.steps:
            steps, objections = _judged(context, case, arranged)
    is_unsubscribe = plan.intent == guard.UNSUBSCRIBE
    has_opt_out = any(step.tool == OPT_OUT_TOOL for step in steps)
    # Confirming the opt-out is what the person would do, so that much of the plan stands.
    if for_a_person and is_unsubscribe and has_opt_out and _is_otherwise_sound(plan, objections):
        steps, objections = [step for step in steps if step.status == Step.Status.PLANNED], []
    elif for_a_person:
        is_sound = _is_otherwise_sound(plan, objections) or not objections
        for step in steps if is_sound else ():  # nothing is wrong with them: a person takes over
            step.status, step.detail = Step.Status.PLANNED, ""
        _store(context, plan, steps, skip="human_intent" if is_sound else "plan_denied")
        raise Stop(Run.StopReason.ESCALATED, "human_intent", " ".join(asked_of_a_person(steps)))
    is_opt_out = asks_opt_out or is_unsubscribe or has_opt_out
    if is_opt_out and not objections and not any(map(_reaches_a_person, steps)):
        ask = PlannedStep(tool=ASK_TOOL, arguments={"reason": str(explain(OPT_OUT))})
        asking, refused = _judged(context, case, [ask])
        if refused:
            _store(context, plan, steps, skip=OPT_OUT)
            raise Stop(Run.StopReason.ESCALATED, OPT_OUT)
        steps += asking
    if not (objections or is_opt_out or context.run.redraft_of_id):
        steps = _asking_for_details(context, case, plan, steps)
    _store(context, plan, steps, skip="plan_denied" if objections else "")
    return objections


def _asking_for_details(
    context: RunContext, case: Case, plan: Plan, steps: list[Step]
) -> list[Step]:
    """Note which needed details are missing, and return the steps with a draft that asks."""
    run, mail = context.run, context.run.ticket
    if not mail or mail.kind != Kind.REPLY or run.origin == Origin.AGENT or case.answered:
        return steps
    needs = context.policy.intents[plan.intent].needs
    context.set(missing=details.missing(needs, plan.details))
    if not run.missing:
        return steps
    place = next((n for n, step in enumerate(steps) if sends_mail(step)), len(steps))
    if place < len(steps):
        own = steps[place]
        body = details.asking(own.arguments["body"], run.missing, plan.details)
        arguments, reason = own.arguments | {"body": body}, own.reason
    elif any(map(asks_person, steps)):
        return steps
    else:
        arguments = details.request_for(run.missing, case, mail)
        reason = str(explain(MISSING_DETAILS))
    draft = PlannedStep(tool=DraftEmail.contract.name, arguments=arguments, reason=reason)
    asking, refused = _judged(context, case, [draft])
    # Either way a person gets a card that lists what is missing.
    return steps if refused else [*steps[:place], *asking, *steps[place + 1 :]]


def _is_otherwise_sound(plan: Plan, objections: list[Objection]) -> bool:
    """Whether all that is wrong with the plan is that its intent always goes to a person."""
    fits = len(plan.steps) <= guard.MAX_STEPS
    return fits and all(objection.code == "human_intent" for objection in objections)


def _reaches_a_person(step: Step) -> bool:
    if step.tool == OPT_OUT_TOOL:
        assert step.judgement is not None
        return not (step.change["skip"] or step.judgement["verdict"]["dry"])
    return asks_person(step)


def object_to(context: RunContext, objection: Objection) -> list[Objection]:
    verdict = Verdict(Decision.DENY, objection.code)
    judging.audit_verdict(context, verdict, None, detail=objection.detail)
    return [objection]


def _judged(
    context: RunContext, case: Case, wanted: list[PlannedStep]
) -> tuple[list[Step], list[Objection]]:
    run, policy = context.run, context.policy
    examined = [examine(each.tool, each.arguments, case) for each in wanted]
    calls = [each.call for each in examined]
    states = guard.states_through(calls, judging.state_of(context, case), policy)
    steps, objections = [], []
    for asked, (call, change, detail), state in zip(wanted, examined, states, strict=True):
        verdict = guard.judge(call, state, policy)
        step = Step(
            run=run,
            revision=run.revisions,
            tool=asked.tool if asked.tool in policy.tools else UNKNOWN_TOOL,
            arguments=asked.arguments,
            reason=asked.reason,
            judgement=judging.judgement(context, call, state, verdict),
        )
        steps.append(step)
        if verdict.decision == Decision.DENY:
            advice = (
                policy.tools[step.tool].on_deny if step.tool in policy.tools else asked.tool[:60]
            )
            step.status, step.code = Step.Status.DENIED, verdict.code
            step.detail = detail or f"{verdict.detail} {advice}".strip()
            objections.append(Objection(verdict.code, step.detail, len(steps), asked.tool[:60]))
        elif change:
            step.change = change.model_dump()
    return steps, objections


def _store(context: RunContext, plan: Plan, steps: list[Step], *, skip: str) -> None:
    """`skip` is why none of the steps will run; without it, this is the run's plan."""
    accepted = not skip
    for step in steps:
        if step.status == Step.Status.PLANNED and not accepted:
            step.status, step.code = Step.Status.SKIPPED, skip
    sql.assign_ids(steps)
    for step in steps:
        context.batch.insert(Step, sql.values_of(step))
    context.steps += steps
    context.set(planned=accepted)
    if accepted:
        context.set(sources=[each.model_dump() for each in plan.sources])
        asked = (" ".join(text.split())[:MAX_QUESTION] for text in plan.questions)
        for text in filter(None, dict.fromkeys(asked)):
            context.batch.insert(Question, sql.values_of(Question(run=context.run, text=text)))
    context.audit(
        Event.PLAN_CREATED,
        code=plan.intent,
        figures={
            "steps": [step.tool for step in steps],
            "policy_version": context.run.policy_version,
            "revision": context.run.revisions,
            "accepted": skip != "plan_denied",
        },
        plan=plan.model_dump(),
    )
    for step in steps:
        if step.status == Step.Status.DENIED and step.verdict:
            judging.audit_verdict(context, step.verdict, step)
    # A refused plan is saved later, with the raised revision count, so no two share a number.
    if accepted:
        context.save()
