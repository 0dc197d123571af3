"""The catalogue: all the agent's tools. A new tool is one file in `crm/tools` and a line here.

The field tools that the ops-lead has made come from the policy.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from pydantic import ValidationError

from agents.models import Step
from crm.tools.append_note import AppendNote
from crm.tools.ask_human import AskHuman
from crm.tools.base import Case, Change, ReadTool, Refusal, StepTool, Tool, record_in
from crm.tools.create_deal import CreateDeal
from crm.tools.draft_email import DraftEmail
from crm.tools.get_contact import GetContact
from crm.tools.get_deal import GetDeal
from crm.tools.list_activity import ListActivity
from crm.tools.log_email import LogEmail
from crm.tools.record_opt_out import RecordOptOut
from crm.tools.schedule_follow_up import ScheduleFollowUp
from crm.tools.set_amount import SetAmount
from crm.tools.set_property import SetProperty
from crm.tools.set_stage import SetStage
from governance.containment.guard import Call
from governance.policy import snapshots
from governance.policy.snapshots import PolicySnapshot

_TOOLS: tuple[Tool[Any], ...] = (
    GetDeal(),
    GetContact(),
    ListActivity(),
    AppendNote(),
    SetStage(),
    ScheduleFollowUp(),
    SetAmount(),
    CreateDeal(),
    RecordOptOut(),
    DraftEmail(),
    AskHuman(),
)
CATALOGUE = {tool.contract.name: tool for tool in _TOOLS}

LOG = LogEmail.contract.name
_KNOWN: dict[str, Tool[Any]] = CATALOGUE | {LOG: LogEmail()}
MAIL_TOOLS = [name for name, tool in _KNOWN.items() if getattr(tool, "sends_mail", False)]


def catalogue(policy: PolicySnapshot | None = None) -> dict[str, Tool[Any]]:
    """The tools in code, and then the field tools of this policy or the current one."""
    policy = policy or snapshots.current()
    return CATALOGUE | {name: SetProperty(name, policy) for name in policy.field_tools.values()}


def find(name: str, policy: PolicySnapshot | None = None) -> Tool[Any] | None:
    """A field tool is as it is now: HubSpot's definition, and her narrowing, apply at once."""
    if name in _KNOWN:
        return _KNOWN[name]
    policy = policy or snapshots.current()
    return SetProperty(name, policy) if name in policy.field_tools.values() else None


class Examined(NamedTuple):
    call: Call  # for the guard
    change: Change | None = None
    detail: str = ""  # what is wrong with the arguments


def examine(name: str, arguments: Any, case: Case, *, as_step: bool = True) -> Examined:
    """Turn whatever a model asked for into a call the guard can judge."""
    tool = None if name == LOG else find(name)
    if tool is None:
        return Examined(Call(name))
    if isinstance(tool, ReadTool) == as_step:
        return Examined(Call(name, problem="read_as_step" if as_step else "step_as_read"))
    try:
        parsed = tool.arguments.model_validate(arguments)
    except ValidationError as error:
        return Examined(Call(name, problem="bad_arguments"), detail=problems_in(error))
    deal_id = getattr(parsed, "deal_id", "")
    if not isinstance(tool, StepTool):
        return Examined(Call(name, deal_id))
    try:
        change = tool.describe(case, parsed)
    except Refusal as refusal:
        return Examined(Call(name, deal_id, problem=refusal.code), detail=refusal.detail)
    return Examined(Call(name, deal_id, change.target, **tool.touches(change)._asdict()), change)


def problems_in(error: ValidationError) -> str:
    found = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
    return "; ".join(found)[:500]


def tool_of(step: Step) -> Any:
    if tool := find(step.tool):
        return tool
    raise KeyError(step.tool)


def sends_mail(step: Step) -> bool:
    return step.tool in MAIL_TOOLS


def asks_person(step: Step) -> bool:
    return getattr(_KNOWN.get(step.tool), "asks_person", False)


def asked_of_a_person(steps: Iterable[Step]) -> list[str]:
    """What these steps want a person to do."""
    return [step.change["after"]["reason"] for step in steps if asks_person(step) and step.change]


def show_value(tool: str, value: str, policy: PolicySnapshot) -> str:
    known = find(tool, policy)
    return known.show(value, policy) if isinstance(known, StepTool) else value


def label_of(name: str, *, undoing: bool = False, policy: PolicySnapshot | None = None) -> str:
    tool = find(name, policy)
    label = str(tool.label) if tool else name
    if not undoing:
        return label
    return str(getattr(tool, "undo_label", None) or _("Undo: %(tool)s") % {"tool": label})


def title_of(step: Step) -> str:
    """What the step is for, whether or not it happened: "Add a note", "Remove the note"."""
    return label_of(step.tool, undoing=bool(step.undoes_id))


def sentence_of(step: Step) -> str:
    """What the step does, in the reader's language: "set deal 1 (Name) from 'A' to 'B'"."""
    tool: Any = step.change and find(step.tool)
    if not tool:
        return ""
    words = step.change["words"]
    sentence = tool.undo_sentence if step.undoes_id else tool.sentence
    said: str = str(sentence) % ({"record": record_in(words)} | words)
    return f"{said} ({words['along']})" if words.get("along") and not step.undoes_id else said
