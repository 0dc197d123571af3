"""The properties and links that the sandbox knows, and the values it refuses."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta
from typing import Any

SINGULAR = {
    "deals": "deal",
    "contacts": "contact",
    "companies": "company",
    "notes": "note",
    "tasks": "task",
    "emails": "email",
    "meetings": "meeting",
    "line_items": "line_item",
}
ACTIVITIES = ("notes", "tasks", "emails", "meetings")

_TYPE_IDS = {"0-1": "contacts", "0-2": "companies", "0-3": "deals", "0-49": "emails"}
_PLURAL = {name: plural for plural, one in SINGULAR.items() for name in (plural, one)} | _TYPE_IDS


def _names(**lists: str) -> dict[str, tuple[str, ...]]:
    return {plural: tuple(lists.get(plural, "").split()) for plural in SINGULAR}


DEFAULTS = _names(
    deals="dealname amount closedate pipeline dealstage",
    contacts="email firstname lastname",
    companies="name domain",
)
SEARCHED = _names(
    deals="dealname",
    contacts="email firstname lastname company phone hs_additional_emails",
    companies="name domain phone",
    notes="hs_note_body",
    tasks="hs_task_subject hs_task_body",
    emails="hs_email_subject",
)
# Those of deals, contacts and companies have definitions instead, in `properties`.
WRITABLE = _names(
    notes="hs_timestamp hs_note_body hubspot_owner_id",
    tasks="hs_timestamp hs_task_subject hs_task_body hs_task_status hs_task_priority hs_task_type "
    "hubspot_owner_id",
    emails="hs_timestamp hs_email_subject hs_email_text hs_email_html hs_email_status "
    "hs_email_direction hs_email_headers hs_email_message_id hs_email_thread_id hubspot_owner_id "
    "hs_sequence_id hs_attachment_ids",
    meetings="hs_timestamp hs_meeting_title hs_meeting_body hs_meeting_start_time "
    "hs_meeting_end_time hs_meeting_outcome hs_meeting_location hubspot_owner_id",
    line_items="name description quantity price discount hs_discount_percentage amount hs_sku "
    "hs_line_item_currency_code recurringbillingfrequency",
)
_READ_ONLY = _names(
    deals="hs_merged_object_ids hs_updated_by_user_id hs_num_of_associated_line_items",
    contacts="hs_merged_object_ids",
    companies="hs_merged_object_ids",
    emails="hs_email_from_email hs_email_to_email hs_email_cc_email "
    "hs_incoming_email_is_out_of_office hs_email_stripped_attachment_count",
)
CREATED = {plural: "hs_createdate" if plural in ACTIVITIES else "createdate" for plural in SINGULAR}
MODIFIED = dict.fromkeys(SINGULAR, "hs_lastmodifieddate") | {"contacts": "lastmodifieddate"}
ALWAYS = {plural: (CREATED[plural], MODIFIED[plural], "hs_object_id") for plural in SINGULAR}
KNOWN = {plural: {*WRITABLE[plural], *_READ_ONLY[plural], *ALWAYS[plural]} for plural in SINGULAR}

DATES = {"hs_timestamp", "closedate", *CREATED.values(), *MODIFIED.values()}
DATES |= {"hs_meeting_start_time", "hs_meeting_end_time"}
NUMBERS = {"amount", "hs_object_id"}
MAX_TEXT = 65_536
_OPTIONS = {
    "hs_task_status": ("NOT_STARTED", "IN_PROGRESS", "WAITING", "DEFERRED", "COMPLETED"),
    "hs_task_priority": ("NONE", "LOW", "MEDIUM", "HIGH"),
    "hs_task_type": ("TODO", "CALL", "EMAIL"),
    "hs_email_status": ("SENT", "SENDING", "SCHEDULED", "FAILED", "BOUNCED"),
    "hs_email_direction": ("EMAIL", "INCOMING_EMAIL", "FORWARDED_EMAIL"),
}

# For each pair: the association type's id one way, and the other way.
_PAIRS = {
    ("notes", "contacts"): (202, 201),
    ("notes", "companies"): (190, 189),
    ("notes", "deals"): (214, 213),
    ("tasks", "contacts"): (204, 203),
    ("tasks", "companies"): (192, 191),
    ("tasks", "deals"): (216, 215),
    ("emails", "contacts"): (198, 197),
    ("emails", "companies"): (186, 185),
    ("emails", "deals"): (210, 209),
    ("meetings", "contacts"): (200, 199),
    ("meetings", "companies"): (188, 187),
    ("meetings", "deals"): (212, 211),
    ("deals", "line_items"): (19, 20),
    ("deals", "contacts"): (3, 4),
    ("deals", "companies"): (341, 342),
    ("contacts", "companies"): (279, 280),
}
LINK_TYPES = {pair: ids[0] for pair, ids in _PAIRS.items()} | {
    (b, a): ids[1] for (a, b), ids in _PAIRS.items()
}
PRIMARY_TYPES = {
    ("deals", "companies"): 5,
    ("companies", "deals"): 6,
    ("contacts", "companies"): 1,
    ("companies", "contacts"): 2,
}

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


class ErrorResponse(Exception):
    """An error answer, in HubSpot's shape."""

    def __init__(
        self, message: str, status: int = 400, category: str = "VALIDATION_ERROR", **more: Any
    ) -> None:
        super().__init__(message)
        self.status = status
        self.body = {
            "status": "error",
            "message": message,
            "correlationId": str(uuid.uuid4()),
            "category": category,
            **more,
        }


def not_found() -> ErrorResponse:
    return ErrorResponse("resource not found", 404, "OBJECT_NOT_FOUND")


def invalid(name: str, code: str, message: str) -> ErrorResponse:
    problem = {"isValid": False, "message": message, "error": code, "name": name}
    return ErrorResponse(
        f"Property values were not valid: {json.dumps([problem])}",
        errors=[{"message": message, "code": code, "context": {"propertyName": [name]}}],
    )


def plural_of(name: str) -> str:
    if name.lower() not in _PLURAL:
        raise ErrorResponse(f"Unable to infer object type from: {name}")
    return _PLURAL[name.lower()]


def milliseconds(value: str | datetime) -> int:
    if isinstance(value, str):
        if value.isdecimal():
            return int(value)
        value = datetime.fromisoformat(value)
    return (value.replace(tzinfo=value.tzinfo or UTC) - _EPOCH) // _MILLISECOND


def iso(moment: int) -> str:
    """HubSpot leaves the fraction out when it is zero."""
    text = (_EPOCH + moment * _MILLISECOND).isoformat(timespec="milliseconds")
    return text.removesuffix("+00:00").removesuffix(".000") + "Z"


def stored_values(properties: dict[str, Any]) -> dict[str, str]:
    """The strings HubSpot would store, with those it derives. An empty one clears."""
    values = {name: _stored(name, value) for name, value in properties.items()}
    if values.get("hs_email_headers"):
        headers = json.loads(values["hs_email_headers"])
        values["hs_email_from_email"] = headers.get("from", {}).get("email", "")
        for field in ("to", "cc"):
            people = headers.get(field, ())
            values[f"hs_email_{field}_email"] = ";".join(person["email"] for person in people)
    return values


def _stored(name: str, value: Any) -> str:
    if value is None or value == "":
        return ""
    if isinstance(value, dict | list):
        raise ErrorResponse(f"Invalid input JSON: {name} must be a string")
    text = str(value).lower() if isinstance(value, bool) or name == "email" else str(value)
    if name in DATES:
        try:
            return iso(milliseconds(text))
        except (ValueError, OverflowError):
            raise invalid(name, "INVALID_LONG", f"{text} was not a valid long.") from None
    if name in NUMBERS and not re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text):
        raise invalid(name, "INVALID_DECIMAL", f"{text} was not a valid number.")
    if name in _OPTIONS and text not in _OPTIONS[name]:
        raise invalid(name, "INVALID_OPTION", f"{text} was not one of the allowed options.")
    if name == "email" and not re.fullmatch(r"[^@\s]+@[^@\s]+\.[^@\s]+", text):
        raise invalid(name, "INVALID_EMAIL", f"Email address {text} is invalid")
    if len(text) > MAX_TEXT:
        raise invalid(name, "INVALID_LENGTH", f"{name} is longer than {MAX_TEXT} characters.")
    return text
