"""The audit trail as a stream of CSV or JSON Lines."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from json import JSONEncoder, dumps
from operator import itemgetter
from typing import Any

from django.db.models import QuerySet

from governance.actors import Actor, Can
from governance.audit.record import record
from governance.models import AuditEntry, Event

FORMAT = 1
BATCH = 1000
COLUMNS = (
    *("id", "at", "event", "actor", "actor_name", "verb", "code", "channel", "run", "step"),
    *("target", "figures", "detail", "erased", "position", "link", "format"),
    # For people, as on the screen.
    *("local_time", "time_zone", "what", "action", "outcome", "summary", "about"),
    *("deal_id", "deal_name", "redacted"),
)
# Where a spreadsheet would start a formula. Some split on semicolons, whatever the quotes say.
FORMULA = re.compile(r"[;\t\r\n](?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_in_order = itemgetter(*COLUMNS)
_as_json = JSONEncoder(ensure_ascii=False).encode

Rows = list[dict[str, Any]]


def begin(
    entries: QuerySet[AuditEntry],
    filters: Mapping[str, str],
    *,
    target: str,
    kind: str,
    actor: Actor,
) -> Iterator[list[AuditEntry]]:
    """Audit the export, and give the entries that matched until then, oldest first."""
    actor.require(Can.VIEW)
    # As the entry's target, a deal's id is found and erased with the rest of that deal's entries.
    rest = {name: text for name, text in filters.items() if not (target and name == "target")}
    own = record(Event.AUDIT_EXPORTED, actor=actor, code=kind, target=target, filters=rest)
    return _batches(entries.filter(pk__lt=own.pk).order_by("pk"))


def _batches(entries: QuerySet[AuditEntry]) -> Iterator[list[AuditEntry]]:
    """One query a batch, so that a slow download holds nothing open in the database."""
    after = 0
    while batch := list(entries.filter(pk__gt=after)[:BATCH]):
        yield batch
        after = batch[-1].pk


def as_jsonl(batches: Iterable[Rows]) -> Iterator[str]:
    for rows in batches:
        yield "".join(dumps(_stamped(row)) + "\n" for row in rows)


def as_csv(batches: Iterable[Rows]) -> Iterator[str]:
    yield "\ufeff" + ",".join(COLUMNS) + "\r\n"  # without the mark, Excel does not read UTF-8
    for rows in batches:
        text = io.StringIO()
        csv.writer(text).writerows(map(_cells, rows))
        yield text.getvalue()


def _stamped(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"at": row["at"].isoformat(), "format": FORMAT}


def _cells(row: dict[str, Any]) -> Iterable[Any]:
    row = _stamped(row)
    for name in ("figures", "detail"):
        row[name] = _as_json(row[name]).encode(errors="replace").decode()
    cells = _in_order(row)
    # A line break stands for the start of a cell. Few rows need a look at each of theirs.
    if not FORMULA.search("\n" + "\n".join([cell for cell in cells if isinstance(cell, str)])):
        return cells
    return [
        FORMULA.sub(r"\g<0>'", f"\n{cell}")[1:] if isinstance(cell, str) else cell for cell in cells
    ]
