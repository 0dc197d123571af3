"""Other people's agents: their reads and plans pass the same guard as Inkader's own."""

import time
from dataclasses import replace
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from agents.intake import concerns, scope, tickets
from agents.intake.accounts import Account
from agents.mail.parsing import Mail
from agents.models import Run, Ticket
from agents.runs import failures
from agents.runs.stops import HALTED, Stop
from agents.tools import CATALOGUE, examine
from crm.errors import CrmError
from crm.reader import Reader
from crm.tools.base import Case, ReadTool
from crm.tools.get_deal import GetDeal
from governance.access import tokens
from governance.actors import RIGHTS, Actor, Can, Role
from governance.alerts import links
from governance.audit.record import content_hash, record
from governance.containment import breakers, guard, halts
from governance.errors import Conflict, Forbidden
from governance.host import locks
from governance.models import ApiToken, Event, Marker, OutsideAgent, ToolContract
from governance.policy import editing, snapshots
from governance.policy.snapshots import PolicySnapshot
from governance.reasons import explain
from governance.terms import Access, Kind, Mode, Origin, Tier

HOUR = timedelta(hours=1)
HALT_RETRY_SECONDS = 300  # a person has to resume, so asking sooner is of little use
ADMIN_HOURLY_CAP = 10_000


class Denied(Forbidden):
    """A refusal that a retry cannot get past."""

    def __init__(self, code: str) -> None:
        super().__init__(explain(code), code=code)


class NotNow(Conflict):
    def __init__(self, code: str, retry_after: float | None) -> None:
        super().__init__(explain(code), code=code, retry_after=retry_after)


class Proposed(NamedTuple):
    run: Run
    is_new: bool


def agent_for(token: ApiToken) -> int:
    """The id of the outside agent that a token acts as."""
    tokens.actor_for(token).require(Can.PROPOSE)
    return token.agent_id or _agent_of_admin(token)


@transaction.atomic
def _agent_of_admin(token: ApiToken) -> int:
    """An all-rights token gets an agent of its own, which can be limited like any other."""
    key = f"agent-of-token:{token.pk}"
    locks.hold(key)
    if (agent_id := Marker.read(key)) is None:
        policy = snapshots.current()
        agent = OutsideAgent(
            name=f"{token.name[:70]} (token {token.pk})",
            tools=list(policy.tools),
            pipelines=list(policy.stages),
            hourly_cap=ADMIN_HOURLY_CAP,
        )
        reason = "An all-rights token acts as an outside agent"
        agent_id = editing.add(agent, actor=tokens.actor_for(token), reason=reason).pk
        Marker.write(key, agent_id)
    return int(agent_id)


def usable_tools(agent_id: int) -> list[ToolContract]:
    """Those that the guard would not refuse outright."""
    policy = snapshots.current()
    contracts = ToolContract.objects.filter(name__in=policy.agents[agent_id].tools)
    return [tool for tool in contracts if tool.mode != Mode.OFF and not tool.unanswered]


def propose(agent_id: int, *, external_id: str, deal_id: str, plan: dict[str, Any]) -> Proposed:
    """Accept a plan for a worker to judge and run, or return the run that it repeats."""
    deal_id = tickets.checked_deal_id(deal_id)
    ticket = tickets.ticket_for(
        Mail(sender="", subject=plan["summary"][:200]),
        external_id=f"{agent_id} {external_id}",
        channel=Ticket.Channel.AGENT,
        held="",
    )
    run = Run(origin=Origin.AGENT, agent_id=agent_id, named_deal_id=deal_id, proposal=plan)
    try:
        with transaction.atomic():
            locks.hold(f"plans-of:{agent_id}")  # or two plans could both take the hour's last slot
            if not Ticket.objects.filter(external_key=ticket.external_key).exists():
                _admit(agent_id, deal_id)
            ticket, is_new = tickets.accept(ticket, run, {}, actor=_actor(agent_id))
    except (Denied, NotNow) as refusal:
        _audit_refusal(agent_id, "submit_plan", deal_id, refusal.code)
        raise
    return Proposed(tickets.latest_run(ticket), is_new)


def _admit(agent_id: int, deal_id: str) -> None:
    agent, now = snapshots.current().agents[agent_id], timezone.now()
    if not agent.enabled:
        raise Denied("agent_off")
    runs = Run.objects.filter(agent=agent_id).order_by("-created_at")
    # Only HubSpot knows whose a new deal is. If that customer is halted, the run waits instead.
    earlier = runs.filter(deal_id=deal_id).first()
    _refuse_if_halted(*earlier.customers if earlier else ())
    recent = runs.filter(created_at__gt=now - HOUR).values_list("created_at", flat=True)
    if not agent.hourly_cap:
        raise NotNow("agent_hourly_cap", None)
    for oldest in recent[agent.hourly_cap - 1 : agent.hourly_cap]:
        raise NotNow("agent_hourly_cap", (oldest + HOUR - now).total_seconds())


def read(agent_id: int, *, tool: str, deal_id: str) -> dict[str, Any]:
    """What a read tool says about a deal, or about its contact."""
    return _read(agent_id, tool, tickets.checked_deal_id(deal_id), snapshots.current())[1]


def stages_of(agent_id: int, *, deal_id: str) -> list[dict[str, Any]]:
    """The stages of a deal's pipeline. It counts as reading the deal."""
    policy = snapshots.current()
    case = _read(agent_id, GetDeal.contract.name, tickets.checked_deal_id(deal_id), policy)[0]
    stages = policy.stages.get(case.deal.pipeline_id, {})
    return [
        {
            "stage_id": stage_id,
            "label": stage.label,
            "use_when": stage.use_when,
            "access": Access.NEVER if case.never_move else stage.access,
            "current": stage_id == case.deal.stage_id,
        }
        for stage_id, stage in sorted(stages.items(), key=lambda pair: pair[1].position)
        if not stage.removed
    ]


def _read(
    agent_id: int, name: str, deal_id: str, policy: PolicySnapshot
) -> tuple[Case, dict[str, Any]]:
    verb, began = name if name in policy.tools else "unknown", time.monotonic()
    state = guard.RunState(Origin.AGENT, Kind.REPLY, deal_id, "", "", agent_id=agent_id)
    try:
        _authorise(verb, state, policy)
        _audit(Event.TOOL_CALL, agent_id, verb, deal_id, figures={"attempt": 1})
        case, result = _fetch(verb, state, policy)
    except (Denied, NotNow) as refusal:
        _audit_refusal(agent_id, verb, deal_id, refusal.code)
        raise
    except CrmError as error:
        _audit(Event.TOOL_RESULT, agent_id, verb, deal_id, code=error.code)
        failures.count(verb, error, policy, link=f"{links.to('audit')}?actor={_actor(agent_id).id}")
        raise error.refusal() from error
    outcome = {
        "code": "ok",
        "figures": {"latency_ms": int((time.monotonic() - began) * 1000)},
        "result_hash": content_hash(result),
    }
    _audit(Event.TOOL_RESULT, agent_id, verb, case.deal.id, **outcome)
    breakers.record_success(verb)
    return case, result


def _authorise(name: str, state: guard.RunState, policy: PolicySnapshot) -> None:
    """Refuse what can be refused without HubSpot, assuming the deal is in an allowed pipeline."""
    is_step = name in policy.tools and policy.tools[name].tier != Tier.READ
    pipeline = next(iter(policy.agents[state.agent_id or 0].pipelines), "")
    call = guard.Call(name, problem="step_as_read" if is_step else "")
    _judge(call, replace(state, pipeline_id=pipeline), policy)
    _refuse_if_halted()
    if until := breakers.paused_until(name):
        raise NotNow("breaker", (until - timezone.now()).total_seconds())


def _fetch(name: str, state: guard.RunState, policy: PolicySnapshot) -> tuple[Case, dict[str, Any]]:
    tool = CATALOGUE[name]
    reader = Reader(policy.tools[name].timeout_ms / 1000, policy.properties_read)
    assert isinstance(tool, ReadTool)
    deal = reader.deal(state.deal_id)
    # A deal that is missing and one that is out of bounds get the same answer.
    state = replace(state, pipeline_id=deal.pipeline_id if deal else "")
    _judge(guard.Call(name), state, policy)
    assert deal is not None
    _refuse_if_halted()
    if (contact := scope.contact_of(deal, reader)) is None:
        raise Denied("no_contact")
    if concerns.are_halted(contact, deal, reader):
        raise NotNow(HALTED, HALT_RETRY_SECONDS)
    try:
        case = scope.case_for(Account(reader, contact), deal, policy)
    except Stop as stop:
        raise Denied(stop.code) from None
    arguments = {"deal_id": deal.id} if "deal_id" in tool.arguments.model_fields else {}
    call = examine(name, arguments, case, as_step=False).call
    case = tool.refresh(reader, case)
    _judge(call, replace(state, deal_id=deal.id, pipeline_id=case.deal.pipeline_id), policy)
    return case, tool.read(case).model_dump()


def _judge(call: guard.Call, state: guard.RunState, policy: PolicySnapshot) -> None:
    verdict = guard.judge(call, state, policy)
    if verdict.decision != guard.Decision.ALLOW:
        raise Denied(verdict.code)


def _refuse_if_halted(*customers: str) -> None:
    if halts.is_halted(*customers):
        raise NotNow(HALTED, HALT_RETRY_SECONDS)


def _actor(agent_id: int) -> Actor:
    return Actor(f"agent:{agent_id}", "", RIGHTS[Role.AGENT])


def _audit_refusal(agent_id: int, verb: str, deal_id: str, code: str) -> None:
    figures = {"decision": "stop", "verdict": guard.Decision.DENY}
    _audit(Event.DECISION, agent_id, verb, deal_id, code=code, figures=figures)


def _audit(event: Event, agent_id: int, verb: str, deal_id: str, **fields: Any) -> None:
    record(
        event,
        actor=_actor(agent_id),
        verb=verb,
        channel=Ticket.Channel.AGENT,
        target=f"deal:{deal_id}",
        **fields,
    )
