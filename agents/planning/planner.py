"""Getting a plan: from the model, from an outside agent, or for automatic mail from code."""

from datetime import timedelta
from typing import Any

from django.utils import translation
from django.utils.translation import gettext as _

from agents.intake.absence import return_date
from agents.models import Run, Ticket
from agents.planning import calls, plans, prompt, reading
from agents.planning.plans import Objection
from agents.running.session import Session
from agents.running.stops import Stop
from crm.tools.base import Case
from governance.models import Intent
from governance.reasons import explain
from governance.terms import Kind, Origin

CUT_SHORT = {
    "refusal": "model_refused",
    "max_tokens": "model_cut_off",
    "model_context_window_exceeded": "model_cut_off",
}


def make_plan(session: Session, case: Case, mails: list[Ticket]) -> None:
    """Return once the run has a plan that the guard accepts; otherwise stop it."""
    if session.run.origin == Origin.AGENT:
        _adopt_or_drop(session, case, session.run.proposal)
    elif mails[0].kind == Kind.BOUNCE:
        raise Stop(Run.StopReason.SET_ASIDE, "soft_bounce")
    elif mails[0].kind == Kind.AUTO_REPLY:
        _adopt_or_drop(session, case, _after_absence(session, case, mails[0]))
    else:
        _converse(session, case, mails)


def _converse(session: Session, case: Case, mails: list[Ticket]) -> None:
    staging = session.run.origin == Origin.SYNTHETIC
    request = prompt.first_request(session.rules, case, mails, staging=staging)
    while True:
        reply = calls.ask(session, request)
        uses = [block for block in reply.content if block.get("type") == "tool_use"]
        answer: list[dict[str, Any]] = []
        if reply.stop_reason == "tool_use" and uses:
            for use in uses:
                answer.append(_answer(session, case, use))
                if session.run.planned:
                    return
        elif reply.stop_reason == "end_turn" and reply.content and not uses:
            _allow_revision(session, plans.object_to(session, Objection("no_plan")))
            answer.append({"type": "text", "text": f"Call {prompt.SUBMIT} now."})
        else:
            raise Stop(Run.StopReason.ERROR, CUT_SHORT.get(reply.stop_reason or "", "no_plan"))
        # Only ever append: thinking blocks are signed against all that came before them.
        request["messages"] += [
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": answer},
        ]


def _answer(session: Session, case: Case, use: dict[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] | Objection
    name, objections = str(use.get("name")), []
    if name == prompt.SUBMIT:
        result = {}
        if objections := plans.adopt(session, case, use.get("input")):
            _allow_revision(session, objections)
    elif isinstance(result := reading.call(session, case, name, use.get("input")), Objection):
        objections = [result]
    content = {"refused": [each.as_json() for each in objections]} if objections else result
    return {
        "type": "tool_result",
        "tool_use_id": use.get("id"),
        "is_error": bool(objections),
        "content": prompt.as_text(content),
    }


def _allow_revision(session: Session, objections: list[Objection]) -> None:
    run = session.run
    if run.revisions >= session.rules.limits(run.intent).max_planner_revisions:
        raise Stop(Run.StopReason.LIMIT, "max_planner_revisions", _listed(session, objections))
    session.add(revisions=1)


def _adopt_or_drop(session: Session, case: Case, plan: Any) -> None:
    """For a plan whose maker is not here to revise it. An outside agent can read why."""
    if objections := plans.adopt(session, case, plan):
        code = objections[0].code  # its words are shown before the detail
        detail = _listed(session, objections).removeprefix(str(explain(code))).strip()
        raise Stop(Run.StopReason.SET_ASIDE, code, detail)


def _listed(session: Session, objections: list[Objection]) -> str:
    with translation.override(session.rules.language):
        return " ".join(dict.fromkeys(map(str, objections)))


def _after_absence(session: Session, case: Case, mail: Ticket) -> dict[str, Any]:
    """An automatic reply earns at most a follow-up, once its sender is back."""
    back = return_date(mail.text, sent_on=session.rules.day_of(mail.sent_at))
    if back is None or back < case.today:
        raise Stop(Run.StopReason.SET_ASIDE, "automatic_mail")
    with translation.override(session.rules.language):
        summary = _("Out of office until %(day)s.") % {"day": back}
        arguments = {
            "deal_id": case.deal.id,
            "subject": _("Follow up: back after being out of office"),
            "due_date": str(back + timedelta(days=1)),
        }
    step = {"tool": "schedule_follow_up", "arguments": arguments, "reason": summary}
    return {"intent": Intent.OTHER, "summary": summary, "steps": [step]}
