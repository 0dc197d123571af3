"""One tiny real call, which shows that the model answers and can call a tool."""

from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from agents.planning import calls, client, prompt, providers
from agents.planning.errors import ModelError
from agents.runs.stops import HALTED
from governance import killswitch
from governance.actors import Actor, Can
from governance.audit.record import record
from governance.containment import budgets, halts
from governance.errors import Conflict
from governance.host.model_host import Kind
from governance.host.sql import Batch
from governance.models import Event
from governance.policy.snapshots import PolicySnapshot
from governance.reasons import explain

MAX_OUTPUT_TOKENS = 1024  # thinking included
TIMEOUT = 10  # for a cloud, which answers this at once; a small server may need all its time


def calls_a_tool(policy: PolicySnapshot, *, actor: Actor) -> bool:
    """Raises `ModelError`; or `Conflict` during a halt, or if the call would not be budgeted."""
    actor.require(Can.OPERATE)
    if (price := policy.prices.get(policy.model)) is None:
        raise _not_now("unpriced_model")
    request, day = providers.current().prepare(_request(policy)), policy.day_of(timezone.now())
    bound, host = calls.upper_bound(price, request.body, MAX_OUTPUT_TOKENS), settings.MODEL_HOST
    # No sweeper settles a call that belongs to no run, so it is paid in full and then refunded.
    with transaction.atomic():
        if halts.is_halted():
            raise _not_now(HALTED)
        if budgets.reserve(day, bound, policy.usd_per_day, trial=True) != budgets.Fit.RESERVED:
            raise _not_now("trial_budget")
        budgets.settle(batch := Batch(), day, reserved=bound, cost=bound)
        batch.save()
        figures = {"model": policy.model, "attempt": 1, "reserved_usd": f"{bound:f}"}
        figures["processor"] = host.processor
        record(Event.MODEL_CALL, actor=actor, verb="doctor", figures=figures)

    @transaction.atomic
    def settle(cost: Decimal, code: str) -> None:
        budgets.settle(batch := Batch(), day, reserved=Decimal(0), cost=cost - bound)
        batch.save()
        figures = {"cost_usd": f"{cost:f}"}
        record(Event.MODEL_RESULT, actor=actor, verb="doctor", code=code, figures=figures)

    if killswitch.is_set():
        settle(Decimal(0), HALTED)
        raise _not_now(HALTED)
    try:
        may_be_slow = host.kind in (Kind.SELF_HOSTED, Kind.UNNAMED) or host.slowness > 1
        reply, _body = client.send(request, timeout=None if may_be_slow else TIMEOUT)
    except ModelError as error:
        settle(bound if error.maybe_billed else Decimal(0), error.code)
        raise
    settle(reply.used.cost(price), "ok")
    return bool(reply.tool_uses) and not reply.problem


def _not_now(code: str) -> Conflict:
    return Conflict(explain(code), code=code)


def _request(policy: PolicySnapshot) -> dict[str, Any]:
    schema = {"type": "object", "properties": {}}
    ask = f"This is a connection test. Call {prompt.SUBMIT} once, with no arguments."
    return prompt.model_settings(policy, MAX_OUTPUT_TOKENS) | {
        "tools": [{"name": prompt.SUBMIT, "description": "Ends the test.", "input_schema": schema}],
        "messages": [{"role": "user", "content": ask}],
    }
