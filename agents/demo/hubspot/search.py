"""HubSpot's search, with its lag and its limits."""

import json
import operator
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from agents.demo.hubspot import schema
from agents.demo.hubspot.properties import known
from agents.demo.hubspot.schema import ErrorResponse
from agents.demo.hubspot.store import Record, Store, now

MAX_BODY = 3000
MAX_PAGE = 200

_ORDERINGS = {"LT": operator.lt, "LTE": operator.le, "GT": operator.gt, "GTE": operator.ge}
_OPPOSITES = {
    "NEQ": "EQ",
    "NOT_IN": "IN",
    "NOT_HAS_PROPERTY": "HAS_PROPERTY",
    "NOT_CONTAINS_TOKEN": "CONTAINS_TOKEN",
}

Properties = dict[str, str]
Hit = tuple[Record, Properties]


def search(store: Store, plural: str, body: dict[str, Any]) -> tuple[list[Hit], int, int]:
    """One page of records as the index last saw them, the total, and the page's end."""
    groups = [group["filters"] for group in body.get("filterGroups") or ()]
    sorts = body.get("sorts") or ()
    start, limit = int(body.get("after") or 0), int(body.get("limit") or 10)
    if len(json.dumps(body, separators=(",", ":"), ensure_ascii=False)) > MAX_BODY:
        raise ErrorResponse(f"A search can have at most {MAX_BODY} characters")
    if len(groups) > 5 or any(len(group) > 6 for group in groups) or sum(map(len, groups)) > 18:
        raise ErrorResponse("Too many filters: at most 5 groups of 6, and 18 in all")
    if len(sorts) > 1 or not 0 < limit <= MAX_PAGE:
        raise ErrorResponse(f"A search takes one sort and a limit of at most {MAX_PAGE}")
    if start < 0 or start + limit > store.account["search_depth"]:
        raise ErrorResponse("There was a problem with the request: paging is limited")

    tests = [[_test(store, plural, condition) for condition in group] for group in groups]
    words = str(body.get("query") or "").lower().split()
    moment = now()
    hits = []
    for record in store.tables[plural].values():
        seen = record.properties if record.indexed_at <= moment else record.indexed
        if not (record.live and seen):
            continue
        if words:
            text = " ".join(seen.get(name, "") for name in schema.SEARCHED[plural]).lower()
            if not all(word in text for word in words):
                continue
        if not tests or any(all(test(record, seen) for test in group) for group in tests):
            hits.append((record, seen))
    for sort in sorts:
        _sort(hits, {"propertyName": sort} if isinstance(sort, str) else sort)
    return hits[start : start + limit], len(hits), start + limit


def _sort(hits: list[Hit], sort: dict[str, str]) -> None:
    name = sort["propertyName"]
    # Nothing is promised about ties, so they do not come in the order of their ids.
    hits.reverse()
    hits.sort(
        key=lambda hit: (1, _comparable(name, hit[1][name])) if name in hit[1] else (0, 0),
        reverse=sort.get("direction") == "DESCENDING",
    )


def _test(
    store: Store, plural: str, condition: dict[str, Any]
) -> Callable[[Record, Properties], bool]:
    name, verb = condition["propertyName"], condition["operator"]
    negated = verb in _OPPOSITES
    matches = _matcher(name, _OPPOSITES.get(verb, verb), condition)
    if name.startswith("associations."):
        to = schema.plural_of(name.removeprefix("associations."))
        return lambda record, _: negated != any(matches(id_) for id_, _ in store.linked(record, to))
    if name not in known(store.account, plural) or name == "hs_email_html":
        raise ErrorResponse(f"There was a problem with the request: cannot filter on {name}")
    return lambda _, seen: negated != (name in seen and matches(_comparable(name, seen[name])))


def _matcher(name: str, verb: str, condition: dict[str, Any]) -> Callable[[Any], bool]:
    if verb == "HAS_PROPERTY":
        return lambda _: True
    if verb == "IN":
        # Text is matched as given, so only lower case finds anything.
        as_given = name not in schema.DATES | schema.NUMBERS and not name.startswith("hs_")
        values = {str(v) if as_given else _comparable(name, v) for v in condition["values"]}
        return values.__contains__
    value = _comparable(name, condition["value"])
    if verb == "EQ":
        return lambda found: bool(found == value)
    if verb in _ORDERINGS:
        return lambda found: bool(_ORDERINGS[verb](found, value))
    if verb == "BETWEEN":
        high = _comparable(name, condition["highValue"])
        return lambda found: bool(value <= found <= high)
    if verb == "CONTAINS_TOKEN":
        return lambda found: any(fnmatchcase(t, value) for t in (found, *re.split(r"\W+", found)))
    raise ErrorResponse(f"Invalid input JSON: unknown operator {verb}")


def _comparable(name: str, value: Any) -> Any:
    if name in schema.DATES:
        return schema.milliseconds(str(value))
    return float(value) if name in schema.NUMBERS else str(value).lower()
