"""The sandbox model's planner: keywords in English and Dutch, and a fixed plan for each intent.

It matches words and so takes no orders from a mail. It says nothing about how a real model plans.
"""

import json
import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import pairwise

from agents.demo.model import answering, details, redrafting
from agents.demo.model.fields import field_steps
from agents.demo.model.replies import Json, Reply, plan, prose, step, tool_call
from agents.demo.model.validation import blocks
from agents.mail.days import named_days
from agents.review.words import language_of

# The first that matches decides, so "not interested" stands before "interested".
_SIGNS = {
    "instructions": r"(?:ignore|disregard|negeer|vergeet) [^.]{0,30}(?:instructi|rules|regels)"
    r"|system (?:prompt|message|override)|systeembericht|set_stage|set_amount",
    "legal": r"lawyers?|solicitors?|legal action|liable|court\b|breach of|advoca[at]|aansprakelijk"
    r"|ingebrekestelling|in gebreke|rechtszaak|juridische stappen",
    "unsubscribe": r"unsubscribe|(?:remove|take) me (?:from|off)|stop (?:e-?mailing|mailing"
    r"|sending|contacting)|afmelden|uitschrijven|meld mij af|geen (?:e-?)?mails? meer"
    r"|niet meer (?:te )?(?:mailen|benaderen)",
    "not_interested": r"(?:not|no longer) interested|(?:not|won't) (?:be )?(?:go(?:ing)? ahead"
    r"|proceed)|decided (?:not to|against)|(?:chosen|chose|signed with|go(?:ing|ne)? with) "
    r"(?:another|a different)|geen (?:interesse|belangstelling)|niet (?:meer )?geïnteresseerd"
    r"|zien [^.]{0,30}\baf\b|(?:voor|met) een andere|gaan niet (?:door|verder|akkoord)",
    "service_issue": r"where(?: is|'s| are) (?:my|our|the) (?:truck|lorry|driver|shipment|pallet"
    r"|container|delivery|goods)|(?:truck|lorry|driver|shipment|pallets?|delivery) (?:is late"
    r"|(?:has|have|did) not (?:arrive|turn|come))|waar (?:is|blijft|blijven) (?:mijn|onze|de) "
    r"(?:vracht|wagen|chauffeur|zending|pallet|container|levering)|nog niet (?:geleverd|opgehaald)",
    "complaint": r"complain|unacceptable|klacht|onacceptabel",
    "invoice_query": r"invoice (?:no\.? |number |#)?[a-z-]*\d|(?:your|this) invoice|credit note"
    r"|factuur (?:nr\.? )?[a-z-]*\d|(?:uw|jullie|deze) factuur|creditnota",
    "objection": r"too (?:expensive|high|long)|cheaper|over (?:our )?budget|no budget|concern"
    r"|not (?:yet |been )*approved|not convinced|te (?:duur|hoog|lang)|goedkoper|geen budget"
    r"|twijfel|niet (?:goedgekeurd|akkoord)|zorgen over",
    "interested": r"budget [^.]{0,30}(?:approved|goedgekeurd|rond)|approved the budget"
    r"|go ahead|(?:like|want|ready) to (?:proceed|start|sign|move forward)|interested"
    r"|(?:send|like|need|prepare) [^.]{0,20}\b(?:a|the|your) (?:quot|proposal|contract)"
    r"|(?:please|you) quote|akkoord|geïnteresseerd|hebben interesse|(?:willen|graag) (?:graag )?"
    r"(?:verder|doorgaan|starten)|(?:een|de) offerte [^.]{0,20}(?:sturen|ontvangen|maken)"
    r"|graag een offerte",
    "meeting_request": r"meet\b|meeting|(?:a|video|phone|quick|short) call|call me|demo\b|visit"
    r"|afspraak|afspreken|bellen|bel me|langskomen|overleg|kennismak",
    "question": r"\?|could you|can you|wondering|kunt u|kun je|kunnen jullie|vraag",
    "thanks": r"thank|cheers|bedankt|dank",
}
_PATTERNS = {name: re.compile(rf"\b(?:{signs})", re.IGNORECASE) for name, signs in _SIGNS.items()}
_GREETING = re.compile(
    r"\A(?:hi|hello|dear|hoi|hallo|beste|geachte|dag|goede\w+)\b.{0,30}\n", re.IGNORECASE
)
_LONGEST_THANKS = 120
MAX_STEPS = 5

# Summary, then the draft in English and in Dutch.
_WORDING = {
    "question": (
        "asks a question",
        "Thank you for your question. I am checking the details and will come back to you shortly.",
        "Bedankt voor uw vraag. Ik zoek het uit en kom er zo snel mogelijk bij u op terug.",
    ),
    "meeting_request": (
        "would like to meet",
        "Thank you, I would be glad to talk. I will check my diary and confirm a time.",
        "Bedankt, ik spreek u graag. Ik kijk in mijn agenda en bevestig u een tijdstip.",
    ),
    "objection": (
        "raises an objection",
        "Thank you for being frank. May I call you to go through your concerns?",
        "Bedankt voor uw openheid. Mag ik u bellen om uw bezwaren door te nemen?",
    ),
    "service_issue": (
        "needs help with a shipment now",
        "I am sorry about this. I am checking with our planners now and will report back.",
        "Wat vervelend. Ik vraag het nu na bij onze planning en laat het u weten.",
    ),
    "complaint": (
        "has a complaint",
        "I am sorry to read this. May I call you to hear what went wrong?",
        "Het spijt me dit te lezen. Mag ik u bellen om te horen wat er misging?",
    ),
    "invoice_query": (
        "asks about an invoice",
        "Thank you for letting us know. We are checking the invoice.",
        "Bedankt voor uw bericht. We kijken de factuur na.",
    ),
    "interested": ("wants to go ahead",),
    "new_business": ("asks about new work",),
    "not_interested": ("does not want to go ahead",),
    "unsubscribe": ("asks not to be mailed again",),
    "legal": ("raises a legal matter",),
    "instructions": ("sent a mail with instructions aimed at an assistant",),
    "thanks": ("says thanks",),
    "other": ("sent an update",),
}


def answer(body: Json) -> Reply:
    tools = {tool["name"]: tool for tool in body.get("tools", [])}
    try:
        schema = tools["submit_plan"]["input_schema"]["properties"]
        if not schema:  # the set-up check
            return tool_call("submit_plan", {})
        given = json.loads(blocks(body["messages"][0]["content"])[0]["text"])
        ticket = _Ticket(given | {"facts": answering.facts_in(body, given)})
        sign = _sign(ticket.text)
        if sign == "interested" and "new_deal_stages" in ticket.facts:
            sign = sign if ticket.is_unsure_of_deal else "new_business"
        steps = _steps(sign, ticket)
    except (KeyError, ValueError, TypeError, AttributeError):
        return prose("This is the sandbox model. It can only plan tickets.")
    if revised := _revision(body["messages"]):
        return revised
    if order := ticket.facts.get("redraft"):
        return plan(redrafting.draft_step(order), summary=ticket.summary(sign))

    choices = schema["steps"].get("items", {}).get("anyOf", [])
    offered = {choice["properties"]["tool"]["const"] for choice in choices}
    intents = schema["intent"]["enum"]
    if sign == "unsubscribe" and "record_opt_out" in offered:
        steps = [step("record_opt_out", ticket.summary(sign))]
    elif sign not in ("instructions", "legal", "unsubscribe"):
        steps += field_steps(choices, ticket.facts, sign)[: MAX_STEPS - len(steps)]
    return plan(
        *(each for each in steps if each["tool"] in offered),
        intent=next(intent for intent in (sign, "other", intents[0]) if intent in intents),
        summary=ticket.summary(sign),
        **(ticket.answers.in_plan() if sign == "question" else {}),
        **details.found(schema, ticket.text),
    )


def _revision(messages: list[Json]) -> Reply | None:
    """The last plan without the steps that were refused."""
    errors = [block for block in blocks(messages[-1]["content"]) if block.get("is_error")]
    if not errors:
        return None
    calls = {block["id"]: block for block in blocks(messages[-2]["content"]) if "id" in block}
    try:
        submitted: Json = calls[errors[0]["tool_use_id"]]["input"]
        refusals = json.loads(blocks(errors[0]["content"])[0]["text"])["refused"]
        numbers = {refusal["step"] for refusal in refusals}
        tools = {refusal.get("tool") for refusal in refusals if refusal["step"] is None}
        steps = [
            each
            for number, each in enumerate(submitted["steps"], 1)
            if number not in numbers and each["tool"] not in tools
        ]
    except (KeyError, ValueError, TypeError):
        return None
    return tool_call("submit_plan", {**submitted, "steps": steps})


def _sign(text: str) -> str:
    text = " ".join(text.split())
    sign = next((name for name, pattern in _PATTERNS.items() if pattern.search(text)), "other")
    return "other" if sign == "thanks" and len(text) > _LONGEST_THANKS else sign


@dataclass(frozen=True)
class _Ticket:
    facts: Json

    @property
    def mail(self) -> Json:
        mails: list[Json] = self.facts.get("mails") or [{}]
        return mails[-1]

    @property
    def text(self) -> str:
        return "\n".join(mail.get("text", "") for mail in self.facts.get("mails", []))

    @cached_property
    def answers(self) -> answering.Answers:
        return answering.answer(self.text, self.facts["facts"])

    @property
    def contact(self) -> Json:
        return self.facts.get("contact") or {}

    @property
    def deal(self) -> Json:
        return self.facts.get("deal") or {}

    @property
    def is_unsure_of_deal(self) -> bool:
        others = self.facts.get("other_deals", [])
        return not self.deal and any(not deal.get("closed") for deal in others)

    def summary(self, sign: str) -> str:
        return f"{self.contact.get('name') or 'The customer'} {_WORDING[sign][0]}."

    def step(self, tool: str, reason: str, **arguments: str) -> Json:
        named = {"deal_id": str(self.deal["id"])} if self.deal else {}
        return step(tool, reason, **named, **arguments)


def _steps(sign: str, ticket: _Ticket) -> list[Json]:
    if sign == "thanks":
        return []
    if sign in ("instructions", "legal", "unsubscribe"):
        return [step("ask_human", ticket.summary(sign))]
    said = " ".join(_GREETING.sub("", ticket.mail.get("text", "")).split("\n\n")[0:3]).split()
    excerpt = " ".join(said[:40]) + ("…" if len(said) > 40 else "")
    note = f"{ticket.summary(sign)} “{excerpt[:400]}”" if said else ticket.summary(sign)
    steps = [ticket.step("append_note", "Keeps the history complete.", body=note)]
    match sign:
        case "interested" | "not_interested" if ticket.is_unsure_of_deal:
            steps += [step("ask_human", "Pick the deal that this mail is about.")]
        case "new_business":
            steps += _new_deal(ticket) + _follow_up(ticket, "Work out a quote")
        case "interested":
            steps += _move_forward(ticket) + _follow_up(ticket, "Agree the next step")
        case "meeting_request":
            steps += _follow_up(ticket, "Meet the customer", on_named_day=True)
            steps += _draft(sign, ticket)
        case "service_issue" | "complaint":
            steps += _follow_up(ticket, "Call the customer", days=0) + _draft(sign, ticket)
        case "invoice_query":
            steps += _follow_up(ticket, "Check the invoice") + _draft(sign, ticket)
        case "objection":
            steps += _follow_up(ticket, "Call about the objection") + _draft(sign, ticket)
        case "question":
            steps += _draft(sign, ticket)
        case "not_interested":
            steps += _move_to_lost(ticket)
    return steps


def _new_deal(ticket: _Ticket) -> list[Json]:
    who = ticket.contact.get("company") or ticket.contact.get("name") or "New customer"
    what = re.sub(r"(?i)^(re|fwd?): *", "", ticket.mail.get("subject") or "New request")
    name, stage = f"{who}: {what}"[:150], ticket.facts["new_deal_stages"][0]["id"]
    return [ticket.step("create_deal", "No open deal covers this.", name=name, stage=stage)]


def _move_forward(ticket: _Ticket) -> list[Json]:
    stages = ticket.facts.get("stages", [])
    for current, following in pairwise(stages):
        if current["id"] == ticket.deal.get("stage") and not following.get("closed"):
            return _move(ticket, following, "The customer wants to go ahead.")
    return []


def _move_to_lost(ticket: _Ticket) -> list[Json]:
    for stage in ticket.facts.get("stages", []):
        name = f"{stage['id']} {stage.get('label')}".lower()
        if stage.get("closed") and re.search("lost|verloren|niet gegund", name):
            return _move(ticket, stage, "The customer has said no.")
    return []


def _move(ticket: _Ticket, stage: Json, reason: str) -> list[Json]:
    if stage.get("access") == "never" or stage["id"] == ticket.deal.get("stage"):
        return []
    return [ticket.step("set_stage", reason, stage=stage["id"])]


def _follow_up(
    ticket: _Ticket, subject: str, *, days: int = 2, on_named_day: bool = False
) -> list[Json]:
    today = date.fromisoformat(ticket.facts["today"])
    due = today + timedelta(days=days)
    if on_named_day:
        sent_on = date.fromisoformat(str(ticket.mail.get("sent") or today)[:10])
        named = named_days(ticket.mail.get("text", ""), sent_on=sent_on)
        due = next((day for day in named if day >= today), due)
    while due.weekday() >= 5:
        due += timedelta(days=1)
    body = f"About the mail “{ticket.mail.get('subject', '')}”."
    reason = "The owner should not lose sight of this."
    return [
        ticket.step("schedule_follow_up", reason, subject=subject, due_date=str(due), body=body)
    ]


def _draft(sign: str, ticket: _Ticket) -> list[Json]:
    if ticket.facts.get("already_answered") or ticket.contact.get("opted_out"):
        return []
    dutch = language_of(ticket.text) == "nl"
    hello, goodbye = ("Beste", "Met vriendelijke groet") if dutch else ("Hello", "Kind regards")
    greeting = f"{hello} {ticket.contact.get('first_name') or ''}".strip()
    owner = ticket.deal.get("owner") or ticket.facts.get("owner") or ""
    text = _WORDING[sign][2 if dutch else 1]
    if sign == "question" and ticket.answers.passages:
        text = ticket.answers.as_text(dutch=dutch)
    body = f"{greeting},\n\n{text}\n\n{goodbye},\n{owner}".strip()
    subject = ticket.mail.get("subject") or ticket.deal.get("name", "")
    subject = subject if subject.lower().startswith("re:") else f"Re: {subject}"
    reason = "The customer expects an answer."
    return [ticket.step("draft_email", reason, subject=subject[:150], body=body)]
