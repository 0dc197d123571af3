"""Paging by id, which costs the same on the last page of millions as on the first."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

SIZE = 50
MAX_DIGITS = 18


@dataclass(frozen=True)
class Page:
    """For `inkader/paging.html`."""

    rows: list[Any]
    after: int | None  # where the next page starts, if there is one
    is_first: bool


def page_of(request: HttpRequest, rows: QuerySet[Any], *, oldest_first: bool = False) -> Page:
    after = request.GET.get("after", "")
    if continues := after.isdecimal() and len(after) <= MAX_DIGITS:
        rows = rows.filter(pk__gt=after) if oldest_first else rows.filter(pk__lt=after)
    found = list(rows.order_by("pk" if oldest_first else "-pk")[: SIZE + 1])
    return Page(found[:SIZE], found[SIZE - 1].pk if len(found) > SIZE else None, not continues)
