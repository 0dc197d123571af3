"""The limits on one run, checked before it spends."""

from typing import NoReturn

from django.utils import translation
from django.utils.translation import gettext as _

from agents.models import Run
from agents.running.session import Session
from agents.running.stops import HALTED, Pause, Stop
from governance import halts
from governance.actors import SYSTEM

LIMIT = Run.StopReason.LIMIT


def before_tool_call(session: Session) -> None:
    run, rules = session.run, session.rules
    if run.tool_calls >= rules.tool_calls_per_run:
        _backstop(session, "tool_calls_per_run")
    if run.tool_calls >= rules.limits(run.intent).max_tool_calls:
        raise Stop(LIMIT, "max_tool_calls")
    check_time(session)


def check_tokens(session: Session, expected: int = 0) -> None:
    if session.run.tokens + expected > session.rules.tokens_per_run:
        _backstop(session, "tokens_per_run")


def check_time(session: Session) -> None:
    if session.active_ms > session.rules.limits(session.run.intent).max_wall_time * 1000:
        raise Stop(LIMIT, "max_wall_time")


def day_is_spent(session: Session) -> NoReturn:
    _halt(session, "usd_per_day", everything=True)
    raise Pause(HALTED)


def _backstop(session: Session, code: str) -> NoReturn:
    if not session.run.is_pretend:
        _halt(session, code, everything=session.rules.backstop_halts_all)
    raise Stop(LIMIT, code)


def _halt(session: Session, code: str, *, everything: bool) -> None:
    run = session.run
    with translation.override(session.rules.language):
        reason = last_call(run)
    halts.halt(
        actor=SYSTEM,
        code=code,
        reason=reason,
        customer="" if everything else run.customer,
        customer_name="" if everything else run.customer_name,
        run_id=run.pk,
    )


def last_call(run: Run) -> str:
    return _("Run %(run)s; last tool call: %(tool)s.") % {
        "run": run.pk,
        "tool": run.last_tool or _("none yet"),
    }
