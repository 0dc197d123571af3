"""Getting a plan: from the model, from an outside agent, or for automatic mail from code."""

from datetime import timedelta
from typing import Any

from django.utils import translation
from django.utils.translation import gettext as _

from agents.mail.absence import return_date
from agents.mail.opt_outs import asks_to_opt_out
from agents.models import Run, Ticket
from agents.planning import briefing, calls, fitting, plans, prompt, reading
from agents.planning.client import ToolUse
from agents.planning.facts import Facts
from agents.planning.plans import Objection
from agents.runs.context import RunContext
from agents.runs.stops import Stop
from crm.tools.base import Case
from governance.models import Intent
from governance.reasons import explain
from governance.terms import Kind, Origin


def make_plan(context: RunContext, case: Case, mails: list[Ticket]) -> None:
    """Return once the run has a plan that the guard accepts; otherwise stop it."""
    if context.run.origin == Origin.AGENT:
        _note_facts(context, briefing.standing_facts(context.policy, case).facts)
        _adopt_or_drop(context, case, context.run.proposal)
    elif mails[0].kind == Kind.BOUNCE:
        raise Stop(Run.StopReason.SET_ASIDE, "soft_bounce")
    elif mails[0].kind == Kind.AUTO_REPLY:
        _adopt_or_drop(context, case, _after_absence(context, case, mails[0]))
    else:
        _converse(context, case, mails)


def _converse(context: RunContext, case: Case, mails: list[Ticket]) -> None:
    staging = context.run.origin == Origin.SYNTHETIC
    request, facts, is_large = briefing.brief(context.policy, case, mails, staging=staging)
    _note_facts(context, facts)
    asks_opt_out = any(asks_to_opt_out(mail.subject, mail.text) for mail in mails)
    last_call = 0
    while True:
        if is_large:
            _require_room(context, request, last_call)
        reply = calls.ask(context, request)
        last_call = reply.used.tokens
        if reply.problem:
            raise Stop(Run.StopReason.ERROR, reply.problem)
        answer: list[dict[str, Any]] = []
        for use in reply.tool_uses:
            answer.append(_answer(context, case, use, asks_opt_out=asks_opt_out))
            if context.run.planned:
                return
        if not answer:
            _allow_revision(context, plans.object_to(context, Objection("no_plan")))
            answer.append({"type": "text", "text": f"Call {prompt.SUBMIT} now."})
        # Only ever append: thinking blocks are signed against all that came before them.
        request["messages"] += [
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": answer},
        ]


def _note_facts(context: RunContext, facts: Facts) -> None:
    """Add to the facts of any earlier attempt, since the vault keeps that prompt too."""
    context.set(fact_ids=sorted({*context.run.fact_ids, *(fact.id for fact in facts)} - {0}))


def _require_room(context: RunContext, request: dict[str, Any], last_call: int) -> None:
    """Hand off a ticket that is too large, before the token backstop halts its customer."""
    if context.run.tokens + fitting.tokens_for(request, last_call) > context.policy.tokens_per_run:
        raise Stop(Run.StopReason.LIMIT, "too_long")


def _answer(context: RunContext, case: Case, use: ToolUse, *, asks_opt_out: bool) -> dict[str, Any]:
    result: dict[str, Any] | Objection
    objections = []
    if use.name == prompt.SUBMIT:
        result = {}
        if objections := plans.adopt(context, case, use.input, asks_opt_out=asks_opt_out):
            _allow_revision(context, objections)
    elif isinstance(result := reading.call(context, case, use.name, use.input), Objection):
        objections = [result]
    content = {"refused": [each.as_json() for each in objections]} if objections else result
    return {
        "type": "tool_result",
        "tool_use_id": use.id,
        "is_error": bool(objections),
        "content": prompt.as_text(content),
    }


def _allow_revision(context: RunContext, objections: list[Objection]) -> None:
    run = context.run
    if run.revisions >= context.policy.limits(run.intent).max_planner_revisions:
        raise Stop(Run.StopReason.LIMIT, "max_planner_revisions", _listed(context, objections))
    context.add(revisions=1)


def _adopt_or_drop(context: RunContext, case: Case, plan: Any) -> None:
    """For a plan whose maker is not here to revise it. An outside agent can read why."""
    if objections := plans.adopt(context, case, plan):
        code = objections[0].code  # its words are shown before the detail
        detail = _listed(context, objections).removeprefix(str(explain(code))).strip()
        raise Stop(Run.StopReason.SET_ASIDE, code, detail)


def _listed(context: RunContext, objections: list[Objection]) -> str:
    with translation.override(context.policy.language):
        return " ".join(dict.fromkeys(map(str, objections)))


def _after_absence(context: RunContext, case: Case, mail: Ticket) -> dict[str, Any]:
    """An automatic reply earns at most a follow-up, once its sender is back."""
    back = return_date(mail.text, sent_on=context.policy.day_of(mail.sent_at))
    if back is None or back < case.today or not case.has_deal:
        raise Stop(Run.StopReason.SET_ASIDE, "automatic_mail")
    with translation.override(context.policy.language):
        summary = _("Out of office until %(day)s.") % {"day": back}
        arguments = {
            "subject": _("Follow up: back after being out of office"),
            "due_date": str(back + timedelta(days=1)),
        }
    step = {"tool": "schedule_follow_up", "arguments": arguments, "reason": summary}
    return {"intent": Intent.OTHER, "summary": summary, "steps": [step]}
