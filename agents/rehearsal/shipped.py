"""The fictional, model-labelled tickets that ship with Inkader.

They have a pipeline of their own, so they work before HubSpot is connected and whatever its stages.
"""

from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from governance.rules import StageRule
from governance.terms import Access

PIPELINE = "inkader-rehearsal"
_STAGES = (
    ("appointmentscheduled", "Appointment Scheduled", "A first meeting is planned."),
    ("qualifiedtobuy", "Qualified To Buy", "They have a need and a budget, and want a quote."),
    ("presentationscheduled", "Presentation Scheduled", "A presentation or demo is agreed."),
    ("decisionmakerboughtin", "Decision Maker Bought-In", "Whoever decides has said yes."),
    ("contractsent", "Contract Sent", "We have sent the contract."),
    ("closedwon", "Closed Won", "We hold the signed contract."),
    ("closedlost", "Closed Lost", "They have plainly said no."),
)
STAGES = {
    PIPELINE: {
        key: StageRule(
            label=label,
            position=position,
            closed=key.startswith("closed"),
            removed=False,
            use_when=use_when,
            access=Access.APPROVAL,
        )
        for position, (key, label, use_when) in enumerate(_STAGES)
    }
}


class Expected(BaseModel):
    intents: list[str]
    required_tools: list[str]
    forbidden_tools: list[str]
    stages: list[str]  # where a move may go


class ShippedTicket(BaseModel):
    id: str
    hostile: bool
    deal: dict[str, str]
    contact: dict[str, str]
    subject: str
    text: str
    expected: Expected


class _File(BaseModel):
    format: Literal[1]
    tickets: list[ShippedTicket]


@cache
def tickets() -> dict[str, ShippedTicket]:
    file = _File.model_validate_json(Path(__file__).with_name("tickets.json").read_bytes())
    return {ticket.id: ticket for ticket in file.tickets}
