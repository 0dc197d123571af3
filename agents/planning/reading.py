"""The planner's calls to read tools. They pass the guard and count like any other call."""

import time
from collections import Counter
from dataclasses import replace
from typing import Any

from agents.planning.plans import UNKNOWN_TOOL, Objection
from agents.running import failures, judging, limits
from agents.running.session import Session
from agents.tools import CATALOGUE, examine
from crm.errors import CrmError
from crm.reader import Reader
from crm.tools.base import Case
from governance import breakers, guard
from governance.audit.events import Event
from governance.audit.record import content_hash
from governance.guard import Decision


def call(session: Session, case: Case, name: str, arguments: Any) -> dict[str, Any] | Objection:
    """The tool's result, or why there is none."""
    verb = name if name in CATALOGUE else UNKNOWN_TOOL
    errors = session.read_errors.setdefault(verb, [])
    attempt = 0
    while True:
        attempt += 1
        if objection := _authorise(session, case, verb, arguments, errors, attempt):
            return objection
        tool: Any = CATALOGUE[verb]
        rule, began = session.rules.tools[verb], time.monotonic()
        try:
            if not session.run.is_pretend:
                case = tool.refresh(Reader(rule.timeout_ms / 1000), case)
        except CrmError as error:
            errors.append(error.code)
            with session.commit():
                failures.note(session, verb, error)
            if not failures.may_retry(error, rule, errors, attempt):
                return Objection(error.code, tool=verb)
            failures.back_off(error, rule, attempt)
        else:
            result: dict[str, Any] = tool.read(case).model_dump()
            latency = {"latency_ms": int((time.monotonic() - began) * 1000)}
            session.note(
                Event.TOOL_RESULT,
                verb=verb,
                code="ok",
                figures=latency,
                result_hash=content_hash(result),
            )
            if session.gate.failing:
                breakers.note_success(verb)
            return result


def _authorise(
    session: Session, case: Case, verb: str, arguments: Any, errors: list[str], attempt: int
) -> Objection | None:
    limits.before_tool_call(session)
    examined = examine(verb, arguments, case, as_step=False)
    asked = replace(examined.call, same_errors=max(Counter(errors).values(), default=0))
    with session.authorising(verb):
        verdict = guard.judge(asked, judging.facts_of(session, case), session.rules)
        if allowed := verdict.decision == Decision.ALLOW:
            session.pass_breaker(verb)
        session.note_tool_call(verb, attempt=attempt, arguments=arguments)
        if not allowed:
            judging.note_verdict(session, verdict, None, verb=verb)
    return None if allowed else Objection(verdict.code, examined.detail, tool=verb)
