"""What a rep also sees on a record: its coming meetings, and a deal's line items."""

from collections.abc import Iterable
from decimal import Decimal, InvalidOperation

from crm import client, objects, past
from crm.errors import CrmError
from crm.objects import Object
from crm.records import Deal, LineItem, Meeting

LINE_ITEMS_SCOPE = "crm.objects.line_items.read"
_START, _END, _OUTCOME = "hs_meeting_start_time", "hs_meeting_end_time", "hs_meeting_outcome"
_MEETING = ("hs_timestamp", "hs_meeting_title", _START, _END, _OUTCOME)
_OVER = ("CANCELED", "COMPLETED", "NO_SHOW")
_LINE_ITEM = (
    "name",
    "quantity",
    "price",
    "discount",
    "hs_discount_percentage",
    "amount",
    "hs_line_item_currency_code",
    "recurringbillingfrequency",
)


def coming_meetings(ids: Iterable[str]) -> list[Meeting]:
    """The soonest first."""
    records = objects.newest("meetings", ids, _MEETING, timeout=client.TIMEOUT)
    meetings = [_meeting(record) for record in records if record.text(_OUTCOME) not in _OVER]
    coming = (each for each in meetings if (each.end or each.start) > past.now())
    return sorted(coming, key=lambda meeting: meeting.start)


def line_items(deal: Deal) -> list[LineItem]:
    """Empty if the key may not read them. A deal that has none costs no call."""
    if not deal.has_line_items:
        return []
    try:
        ids = objects.links("deals", [deal.id], "line_items", timeout=client.TIMEOUT)
        first = sorted(ids.get(deal.id, ()), key=int)[: objects.BATCH_SIZE]
        records = objects.read("line_items", first, _LINE_ITEM, timeout=client.TIMEOUT)
    except CrmError as error:
        if error.code == "forbidden":
            return []
        raise
    return [_line_item(record) for record in sorted(records, key=lambda record: int(record.id))]


def _meeting(record: Object) -> Meeting:
    return Meeting(
        title=record.text("hs_meeting_title"),
        start=record.moment(_START if record.text(_START) else "hs_timestamp"),
        end=record.moment(_END) if record.text(_END) else None,
    )


def _line_item(record: Object) -> LineItem:
    return LineItem(
        name=record.text("name"),
        quantity=_number(record.text("quantity")),
        price=_number(record.text("price")),
        discount=_number(record.text("discount")),
        discount_percentage=_number(record.text("hs_discount_percentage")),
        amount=_number(record.text("amount")),
        currency=record.text("hs_line_item_currency_code"),
        billed=record.text("recurringbillingfrequency"),
    )


def _number(text: str) -> str:
    """Without the zeros that HubSpot pads with: 95.000 would read as thousands in Dutch."""
    try:
        return f"{Decimal(text).normalize():f}"
    except InvalidOperation:
        return ""
