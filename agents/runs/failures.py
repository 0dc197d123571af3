"""What follows a failed tool call, read or write: the record, the breaker, and another try."""

from typing import Protocol

from django.utils.translation import gettext_lazy as _

from agents.models import Step
from agents.runs.context import RunContext
from agents.runs.stops import Pause
from governance.alerts import outbox
from governance.containment import breakers
from governance.containment.guard import SAME_ERROR_LIMIT
from governance.host import pool
from governance.models.events import Event
from governance.policy.snapshots import PolicySnapshot, ToolPolicy
from governance.tools import owner_address

# These codes refuse one call while the service works, so they do not count for the breaker.
REFUSALS = (
    "refused",
    "not_found",
    "out_of_scope",
    "mail_refused",
    "mail_too_large",
    "mailbox_expired",
    "mailbox_missing",
    "other_portal",
    "unknown_portal",
)
LONGEST_SLEEP = 10  # for a longer wait the run is paused, which frees the thread


class Failure(Protocol):
    """A `CrmError` or a `SendError`."""

    @property
    def code(self) -> str: ...
    @property
    def transient(self) -> bool: ...

    status: int | None
    retry_after: float | None
    may_have_landed: bool
    detail: str


def record(context: RunContext, tool: str, error: Failure, step: Step | None = None) -> None:
    figures = {"status": error.status, "may_have_landed": error.may_have_landed}
    context.audit(
        Event.TOOL_RESULT, step, verb=tool, code=error.code, figures=figures, detail=error.detail
    )
    count(tool, error, context.policy, context.run.get_absolute_url())


def count(tool: str, error: Failure, policy: PolicySnapshot, link: str) -> None:
    """Count the failure for the breaker, and alert the tool's owner to a server error."""
    if error.code in REFUSALS or is_own_pacing(error):
        return
    breakers.record_failure(tool, policy)
    if error.status and error.status >= 500:
        rule = policy.tools.get(tool)
        outbox.send(
            "server_error",
            _("%(tool)s failed with a server error (%(status)s)."),
            {"tool": tool, "status": error.status},
            about=tool,
            to=owner_address(rule.owner_id) if rule else "",
            link=link,
        )


def is_own_pacing(error: Failure) -> bool:
    """Our own limiter held the call back, so nothing was sent."""
    return error.code in ("rate_limited", "daily_share") and error.status is None


def may_retry(error: Failure, rule: ToolPolicy, errors: list[str], attempt: int) -> bool:
    return (
        error.transient
        and attempt <= rule.max_retries
        and errors.count(error.code) < SAME_ERROR_LIMIT
    )


def back_off(error: Failure, rule: ToolPolicy, attempt: int) -> None:
    wait = max(error.retry_after or 0, rule.backoff_ms / 1000 * 2 ** (attempt - 1))
    if wait > LONGEST_SLEEP:
        raise Pause(error.code, seconds=wait)
    pool.sleep(wait)
