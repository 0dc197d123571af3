"""May this call happen? Pure rules: no database, clock or network, so any verdict can be replayed.

Deny beats escalate, which beats allow. `governance.reasons` has the words for each code.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from django.utils.translation import gettext as _

from governance.models import Intent, Rule
from governance.policy import rules
from governance.policy.snapshots import PolicySnapshot, ToolPolicy
from governance.terms import (
    ALWAYS_CONFIRMED,
    SIMULATED_ORIGINS,
    Access,
    Effect,
    Kind,
    Mode,
    Origin,
    Tier,
)

MAX_STEPS = 5
SAME_ERROR_LIMIT = 2
UNSUBSCRIBE = "unsubscribe"  # the intent
DRAFT = "draft"  # the field that a mail takes up
RULE_ASK, RULE_DENY = "rule_ask", "rule_deny"
# These always need a person, so the verdict names them rather than a rule that also asks.
INHERENT = ("final_opt_out", "irreversible", "new_deal", "money", "closed_stage", "backward_move")


class Decision(StrEnum):
    ALLOW = "allow"
    DENY = "deny"
    ESCALATE = "escalate"


STRICTEST_FIRST = (Decision.DENY, Decision.ESCALATE, Decision.ALLOW)


@dataclass(frozen=True)
class Call:
    tool: str
    deal_id: str = ""  # the deal its arguments name
    target: str = ""  # the record that its change is about, such as contact:2
    problem: str = ""  # why the tool itself refuses these arguments
    field: str = ""  # what it changes, where a plan may do that only once
    stage_id: str = ""  # where it moves the deal
    new_deal_stage: str = ""  # where it starts a deal
    opts_out: bool = False
    along: Sequence[str] = ()  # the field tools whose values a move carries
    needs_value: bool = False  # its stage requires a value that nobody has given
    same_errors: int = 0  # how often these arguments have met one and the same error


@dataclass(frozen=True)
class RunState:
    origin: str
    kind: str
    deal_id: str  # these three are empty for a run about the contact alone
    pipeline_id: str
    stage_id: str
    contact_id: str = ""
    company_id: str = ""  # the contact's own
    opted_out: bool = False
    never_move: bool = False
    agent_id: int | None = None
    intent: str = ""
    is_redraft: bool = False
    tokens: int = 0
    writes: int = 0  # earlier in this run
    writes_this_hour: int = 0  # by this tool, in all runs
    fields_changed: Sequence[str] = ()  # earlier in this plan
    # What else a rule can be about, such as deal.amount. What is absent could not be read.
    values: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    code: str
    dry: bool = False  # only describe it, whatever the decision would have led to
    rule: str = ""  # the name of the ops-lead's rule that decided
    assumed: str = ""  # a field of that rule that matched only because it could not be read

    @property
    def detail(self) -> str:
        """What is said after the code's words."""
        if self.assumed == rules.INTENT:
            return _("Rule: %s. An outside agent's plan matches any intent.") % self.rule
        if self.assumed:
            return _("Rule: %s. A value could not be read, which counts as a match.") % self.rule
        return _("Rule: %s.") % self.rule if self.rule else ""


def judge(
    call: Call, state: RunState, policy: PolicySnapshot, index: rules.Index | None = None
) -> Verdict:
    """A move that carries values gets the strictest verdict of all the tools that it stands for.

    An `index` of the policy's rules gives the same verdicts sooner, where there are many to give.
    """
    if not call.along:
        return _judge_one(call, state, policy, index)
    calls = [call, *(Call(name, target=call.target) for name in call.along)]
    verdicts = [_judge_one(each, state, policy, index) for each in calls]
    strictest = min(verdicts, key=lambda verdict: STRICTEST_FIRST.index(verdict.decision))
    if strictest.decision == Decision.DENY:
        return strictest
    return replace(strictest, dry=any(verdict.dry for verdict in verdicts))


def _judge_one(
    call: Call, state: RunState, policy: PolicySnapshot, index: rules.Index | None
) -> Verdict:
    tool = policy.tools.get(call.tool)
    if tool is None:
        return Verdict(Decision.DENY, "unknown_tool")
    if code := next(_denials(call, tool, state, policy), ""):
        return Verdict(Decision.DENY, code)
    match = _matching_rule(call, tool, state, policy, index)
    if match and match.rule.then == Rule.Then.DENY:
        return Verdict(Decision.DENY, RULE_DENY, False, match.rule.name, match.assumed)
    dry = _is_dry(tool, state, policy)
    code = next(_escalations(call, tool, state, policy), "")
    if match and code not in INHERENT:
        return Verdict(Decision.ESCALATE, RULE_ASK, dry, match.rule.name, match.assumed)
    if code:
        return Verdict(Decision.ESCALATE, code, dry)
    return Verdict(Decision.ALLOW, "allowed", dry)


def states_through(
    calls: Sequence[Call], state: RunState, policy: PolicySnapshot
) -> Iterator[RunState]:
    """The state that each step of a plan meets once the steps before it have run."""
    for call in calls:
        yield state
        if call.field:
            state = replace(state, fields_changed=[*state.fields_changed, call.field])
        if counts_as_write(call.tool, policy):
            state = replace(state, writes=state.writes + 1)


def counts_as_write(tool: str, policy: PolicySnapshot) -> bool:
    return tool in policy.tools and policy.tools[tool].effect in (Effect.WRITE, *ALWAYS_CONFIRMED)


def _is_dry(tool: ToolPolicy, state: RunState, policy: PolicySnapshot) -> bool:
    if tool.tier == Tier.READ:
        return False
    if state.origin in SIMULATED_ORIGINS or tool.mode == Mode.DRY_RUN:
        return True
    return policy.dry_run and tool.effect != Effect.NONE


def _matching_rule(
    call: Call, tool: ToolPolicy, state: RunState, policy: PolicySnapshot, index: rules.Index | None
) -> rules.Match | None:
    if tool.effect == Effect.NONE or not policy.rules:
        return None
    values = {
        **state.values,
        rules.PIPELINE: state.pipeline_id,
        rules.STAGE: state.stage_id,
        rules.INTENT: state.intent,
    }
    if state.origin == Origin.AGENT:  # it names its own intent, so the real one is unknown
        del values[rules.INTENT]
    if stage := call.new_deal_stage:  # the step is about the deal that it adds
        values |= {rules.PIPELINE: policy.new_deal_stages[stage], rules.STAGE: stage}
    among = index.shortlist(values) if index else policy.rules.values()
    return rules.strictest_match(among, call.tool, values)


def _denials(
    call: Call, tool: ToolPolicy, state: RunState, policy: PolicySnapshot
) -> Iterator[str]:
    if tool.mode == Mode.OFF:
        yield "tool_off"
    if tool.unanswered and state.origin != Origin.SYNTHETIC:
        yield "tool_in_staging"
    if state.origin == Origin.AGENT:
        yield from _agent_denials(call, state, policy)
    if call.deal_id and call.deal_id != state.deal_id:
        yield "other_deal" if state.deal_id else "needs_deal"
    own = (f"deal:{state.deal_id}", f"contact:{state.contact_id}", f"company:{state.company_id}")
    if state.is_redraft and tool.effect != Effect.NONE and call.field != DRAFT:
        yield "only_a_draft"
    if call.target not in ("", *own):
        yield "other_record"
    if call.problem:
        yield call.problem
    if call.same_errors >= SAME_ERROR_LIMIT:
        yield "same_error_twice"
    if tool.tier == Tier.READ and tool.mode == Mode.APPROVE:
        yield "tool_off"  # nobody is there to confirm a read
    # An opt-out waits for a person anyway, and is the very thing they would have to do.
    grants_opt_out = call.opts_out and state.intent == UNSUBSCRIBE
    for_a_person = policy.limits(state.intent).always_human and not grants_opt_out
    if tool.effect != Effect.NONE and for_a_person:
        yield "human_intent"
    if state.kind != Kind.REPLY and (
        call.stage_id or tool.effect in (*ALWAYS_CONFIRMED, Effect.EXTERNAL)
    ):
        yield "automatic_mail"
    if tool.effect == Effect.EXTERNAL and state.opted_out:
        yield "opted_out"
    if call.field and call.field in state.fields_changed:
        yield "field_twice"
    if call.stage_id:
        yield from _move_denials(call, state, policy)
    if call.new_deal_stage and call.new_deal_stage not in policy.new_deal_stages:
        yield "not_for_new_deals"


def _agent_denials(call: Call, state: RunState, policy: PolicySnapshot) -> Iterator[str]:
    agent = policy.agents.get(state.agent_id or 0)
    if agent is None or not agent.enabled:
        yield "agent_off"
    elif call.tool not in agent.tools:
        yield "agent_lacks_tool"
    elif state.pipeline_id not in agent.pipelines:
        yield "agent_lacks_pipeline"


def _move_denials(call: Call, state: RunState, policy: PolicySnapshot) -> Iterator[str]:
    stage = policy.stage(state.pipeline_id, call.stage_id)
    if stage is None or stage.removed:
        yield "unknown_stage"
    elif stage.access == Access.NEVER:
        yield "stage_never"
    if state.never_move:
        yield "never_move"


def _escalations(
    call: Call, tool: ToolPolicy, state: RunState, policy: PolicySnapshot
) -> Iterator[str]:
    if tool.effect == Effect.NONE:
        return
    if tool.tier == Tier.IRREVERSIBLE:
        yield "final_opt_out" if call.opts_out else "irreversible"
    if tool.effect == Effect.NEW_DEAL:
        yield "new_deal"
    if tool.effect == Effect.MONEY:
        yield "money"
    if call.stage_id:
        yield from _move_escalations(call, state, policy)
    if tool.mode == Mode.APPROVE:
        yield "mode_approve"
    limits = policy.limits(state.intent)
    if state.tokens > limits.max_cost_tokens:
        yield "max_cost_tokens"
    max_writes = limits.max_write_tools
    if state.origin == Origin.AGENT:  # the intent that it names can only hold it back
        max_writes = min(max_writes, policy.limits(Intent.DEFAULT).max_write_tools)
    if state.writes >= max_writes:
        yield "max_write_tools"
    if state.writes_this_hour >= tool.hourly_cap:
        yield "hourly_cap"


def _move_escalations(call: Call, state: RunState, policy: PolicySnapshot) -> Iterator[str]:
    source = policy.stage(state.pipeline_id, state.stage_id)
    target = policy.stages[state.pipeline_id][call.stage_id]
    if source is None or source.closed or target.closed:
        yield "closed_stage"
    elif target.position < source.position:
        yield "backward_move"
    elif target.access != Access.FREE:
        yield "stage_approval"
    if call.needs_value:
        yield "stage_needs_value"
