"""The ticket as the peers do it: Inkader's instructions, facts and tools, and its calls to HubSpot.

This runs in the peers' own environment, so it imports nothing of Inkader.
"""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

from hubspot import HubSpot

SETUP = json.loads(os.environ["BENCHMARK"])
INSTRUCTIONS, MODEL, MAX_TOKENS = SETUP["instructions"], SETUP["model"], SETUP["max_tokens"]
ACTIVITY = {
    "notes": ["hs_timestamp", "hs_note_body"],
    "tasks": ["hs_timestamp", "hs_task_subject", "hs_task_status"],
    "emails": ["hs_timestamp", "hs_email_subject", "hs_email_text", "hs_email_direction"],
}

# The cheapest way through the SDK, as in Inkader: one kept-alive client, and no response models.
_client = HubSpot(
    access_token=SETUP["hubspot_token"], host=SETUP["hubspot_url"], connection_pool_maxsize=128
).crm.owners.owners_api.api_client
_pool = ThreadPoolExecutor(32)


def _call(method, path, body=None, **query):
    response = _client.call_api(
        f"/crm/v3/objects/{path}?{urlencode(query, safe=',')}".removesuffix("?"),
        method,
        body=body,
        auth_settings=["oauth2"],
        _preload_content=False,
        _request_timeout=8,
    )
    return json.loads(response.data)


def _linked(record, kind):
    return [link["id"] for link in record["associations"][kind]["results"]]


def _only(record, names):
    return {name: record["properties"].get(name) for name in names}


def read_case(sender: str) -> dict:
    """Read the sender's contact, their deal, its recent activity and its pipeline's stages."""
    person = ["firstname", "lastname", "company"]
    facts = ["dealname", "dealstage", "amount", "hs_next_step"]
    contact = _call(
        "GET",
        f"contacts/{sender}",
        idProperty="email",
        properties=",".join(person),
        associations="deals",
    )
    deal = _call(
        "GET",
        f"deals/{_linked(contact, 'deals')[0]}",
        properties=",".join(facts),
        associations=",".join(ACTIVITY),
    )

    def read(kind):
        inputs = [{"id": each} for each in _linked(deal, kind)]
        batch = _call(
            "POST", f"{kind}/batch/read", {"inputs": inputs, "properties": ACTIVITY[kind]}
        )
        return [_only(record, ACTIVITY[kind]) for record in batch["results"]]

    return {
        "contact": _only(contact, person),
        "deal": {"id": deal["id"], **_only(deal, facts)},
        "activity": [each for kind in _pool.map(read, ACTIVITY) for each in kind],
        "stages": SETUP["stages"],
    }


def _create(kind, deal_id, link_type, **properties):
    types = [{"associationCategory": "HUBSPOT_DEFINED", "associationTypeId": link_type}]
    body = {"properties": properties, "associations": [{"to": {"id": deal_id}, "types": types}]}
    return {"id": _call("POST", kind, body)["id"]}


def append_note(deal_id: str, body: str) -> dict:
    return _create("notes", deal_id, 214, hs_note_body=body, hs_timestamp=int(time.time() * 1000))


def set_stage(deal_id: str, stage: str) -> dict:
    # Read first, so as not to overwrite a person's change.
    _call("POST", "deals/batch/read", {"inputs": [{"id": deal_id}], "properties": ["dealstage"]})
    return {"id": _call("PATCH", f"deals/{deal_id}", {"properties": {"dealstage": stage}})["id"]}


def schedule_follow_up(deal_id: str, subject: str, due_date: str) -> dict:
    due = f"{due_date}T16:00:00Z"
    return _create("tasks", deal_id, 216, hs_task_subject=subject, hs_timestamp=due)


# Offered, as in Inkader, but this ticket does not call them.


def draft_email(deal_id: str, subject: str, body: str) -> dict:
    raise NotImplementedError


def set_next_step(deal_id: str, value: str) -> dict:
    raise NotImplementedError


def create_deal(name: str, stage: str) -> dict:
    raise NotImplementedError


def record_opt_out() -> dict:
    raise NotImplementedError


def ask_human(reason: str) -> dict:
    raise NotImplementedError


TOOLS = [read_case, append_note, set_stage, schedule_follow_up]
TOOLS += [draft_email, set_next_step, create_deal, record_opt_out, ask_human]
for _tool in TOOLS[1:]:
    _tool.__doc__ = SETUP["descriptions"][_tool.__name__]


def ticket_from(sender):
    return json.dumps({"sender": sender, "mail": SETUP["mail"]})


def on_threads(ticket):
    """Make `run(senders, lanes)`, which times each ticket, from a one-ticket function."""

    def timed(sender):
        began = time.perf_counter()
        ticket(sender)
        return time.perf_counter() - began

    def run(senders, lanes):
        with ThreadPoolExecutor(lanes) as pool:
            return list(pool.map(timed, senders))

    return run
