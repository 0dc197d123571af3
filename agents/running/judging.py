"""Putting a run's facts before the guard, and keeping what it said."""

from typing import Any

from agents.models import Step
from agents.running.session import Session
from crm.tools.base import Case
from governance.audit.events import Event
from governance.guard import Call, Decision, Facts, Verdict
from governance.terms import Kind

# The audit trail's words for what a verdict means for the run.
NEXT = {Decision.ALLOW: "continue", Decision.DENY: "stop", Decision.ESCALATE: "escalate"}


def facts_of(session: Session, case: Case, **more: Any) -> Facts:
    run = session.run
    return Facts(
        origin=run.origin,
        kind=run.ticket.kind if run.ticket else Kind.REPLY,
        deal_id=case.deal.id,
        pipeline_id=case.deal.pipeline_id,
        stage_id=case.deal.stage_id,
        opted_out=case.contact.opted_out,
        never_move=case.never_move,
        agent_id=run.agent_id,
        intent=run.intent,
        tokens=run.tokens,
        **more,
    )


def judgement(session: Session, call: Call, facts: Facts, verdict: Verdict) -> dict[str, Any]:
    """Enough to reach the same verdict again: the first version tightened by the later ones."""
    return {
        "call": vars(call),
        "facts": vars(facts),
        "versions": list(session.versions),
        "verdict": vars(verdict),
    }


def note_verdict(session: Session, verdict: Verdict, step: Step | None, **fields: Any) -> None:
    figures = {
        "decision": NEXT[verdict.decision],
        "verdict": verdict.decision,
        "dry": verdict.dry,
        "policy_version": session.versions[-1],
    }
    session.note(Event.DECISION, step, code=verdict.code, figures=figures, **fields)
