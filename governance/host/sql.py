"""Every raw SQL statement, and the batch that saves a run's work in one round trip.

A statement is here for one of two reasons: every ticket runs it, and building it through the ORM
would double a worker's CPU (docs/performance.md); or the ORM cannot say it. All else uses the ORM.
"""

# ruff: noqa: S608 (statements are built from the models' own names, never from input)

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BinaryField, JSONField, Model
from pydantic_core import to_json

Columns = tuple[str, ...]

# Run for every ticket

ADVISORY_LOCK = "SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))"
NEXT_IDS = "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s::int)"
# The fields of `governance.containment.preflight.Preflight`, and `ADVISORY_LOCK` if it is named.
PREFLIGHT = """
SELECT EXISTS (SELECT FROM governance_halt
               WHERE resumed_at IS NULL AND customer = ANY(string_to_array(%s, ',') || ''::text)),
       (SELECT max(id) FROM governance_policyversion),
       EXISTS (SELECT FROM governance_breaker WHERE name = %s),
       (SELECT coalesce(max(id), 0) FROM governance_halt
        WHERE resumed_at IS NULL AND customer <> ''),
       pg_advisory_xact_lock(hashtextextended(nullif(%s, ''), 0))
"""
RESERVE_BUDGET = """
UPDATE governance_spendday SET reserved = reserved + %s
WHERE day = %s AND spent + reserved <= %s RETURNING 1
"""
# The fields of `agents.runs.turns.Earlier`.
EARLIER_RUNS = """
SELECT coalesce(bool_or(status IN ('queued', 'running') AND wait_code <> 'inbox_copy'
                        AND (customer <> '' OR address = %s)), false),
       coalesce(bool_or(status = 'halted'), false),
       coalesce(bool_or(status = 'running' AND customer = ''), false),
       (SELECT count(*) FROM agents_run
        WHERE customer = %s AND created_at > %s AND id < %s AND origin = 'triage'
          AND redraft_of_id IS NULL)
FROM agents_run
WHERE finished_at IS NULL AND customer IN (%s, '') AND id < %s AND origin IN ('triage', 'agent')
"""
NEXT_IN_TURN = """
SELECT id FROM agents_run WHERE finished_at IS NULL AND customer = %s AND wait_code = 'turn'
ORDER BY id LIMIT 1
"""
WRITES_SINCE = """
SELECT count(*) FROM agents_step
WHERE tool = %s AND started_at > %s AND undoes_id IS NULL AND id <> %s
"""
EXCLUSIONS = "SELECT kind FROM governance_exclusion WHERE value = ANY(%s::text[])"
# The tone and booking link of a rep's account, or else of the unlinked one with her address.
VOICE_OF_REP = """
SELECT voice.tone, voice.booking_link FROM governance_voice voice
JOIN auth_user account ON account.id = voice.user_id AND account.is_active
LEFT JOIN governance_rep rep ON rep.user_id = account.id
WHERE rep.id = %s OR (rep.id IS NULL AND upper(account.email) = upper(nullif(%s, '')))
ORDER BY rep.id, account.id LIMIT 1
"""
# The stems of each word that means something in both languages.
STEMS_OF_WORDS = """
SELECT DISTINCT tsvector_to_array(english || dutch)
FROM unnest(%s::text[]) AS written, to_tsvector('english', written) AS english,
     to_tsvector('dutch', written) AS dutch
WHERE length(english) > 0 AND length(dutch) > 0 ORDER BY 1
"""
# For each stem, the first so many facts that hold it and are valid on the day.
FACTS_BY_STEM = """
SELECT stem, (array_agg(id ORDER BY id))[:%s]
FROM governance_fact, unnest(tsvector_to_array(stems)) AS stem
WHERE valid_until IS NULL OR valid_until >= %s GROUP BY stem
"""
# The fields of `governance.policy.snapshots.FactPolicy`: these facts, and then the newest typed.
FACTS_IN_ORDER = """
(SELECT id, title, text, valid_until
 FROM unnest(%s::bigint[]) WITH ORDINALITY AS wanted (id, place) JOIN governance_fact USING (id)
 ORDER BY place)
UNION ALL
(SELECT id, title, text, valid_until FROM governance_fact
 WHERE file = '' AND id <> ALL(%s::bigint[]) AND (valid_until IS NULL OR valid_until >= %s)
 ORDER BY id DESC LIMIT %s)
"""


@cache
def claim_run(run: type[Model], ticket: type[Model]) -> str:
    """Lease a run that is due, and return its columns followed by its ticket's."""
    return f"""
    WITH run AS (
        UPDATE agents_run SET status = 'running', lease = %s, lease_until = %s
        WHERE id = %s AND status IN ('queued', 'waiting') AND due_at <= %s RETURNING *
    )
    {_with_ticket(run, ticket)}
    """


@cache
def runs_of_contact(run: type[Model], ticket: type[Model]) -> str:
    """The newest runs on a thread, of these contacts or of an address that had no contact."""
    # Materialised, or the limit could tempt a prepared plan to walk all runs from the newest.
    return f"""
    WITH theirs AS MATERIALIZED (
        SELECT id FROM agents_run
        WHERE (contact_id = ANY(%s::text[]) OR (address = nullif(%s, '') AND contact_id = ''))
        AND origin = 'triage' AND former_portal = '' AND emptied_at IS NULL AND thread <> ''
    ), run AS (
        SELECT * FROM agents_run
        WHERE id = ANY(ARRAY(SELECT id FROM theirs WHERE id < %s ORDER BY id DESC LIMIT %s))
    )
    {_with_ticket(run, ticket)} ORDER BY run.id DESC
    """


def _with_ticket(run: type[Model], ticket: type[Model]) -> str:
    columns = [f'run."{name}"' for name in _columns(run)]
    columns += [f'ticket."{name}"' for name in _columns(ticket)]
    return (
        f"SELECT {', '.join(columns)}"
        " FROM run LEFT JOIN agents_ticket ticket ON ticket.id = run.ticket_id"
    )


def run_with_ticket(run: type[Model], ticket: type[Model], row: Sequence[Any]) -> Any:
    """From a row of one of those statements."""
    found = instance(run, row)
    if found.ticket_id:
        found.ticket = instance(ticket, row[len(_columns(run)) :])
    return found


# Beyond the ORM

PING = "SELECT 1"
FACTS_DIGEST = """
SELECT coalesce(left(encode(sha256(convert_to(string_agg(
    json_build_array(id, title, text, valid_until, pinned)::text, '' ORDER BY id
), 'UTF8')), 'hex'), 16), '') FROM governance_fact
"""
# The ORM would write each row's history by a statement of its own.
DELETE_FACTS = "DELETE FROM governance_fact WHERE id = ANY(%s::bigint[]) RETURNING id"
NO_IDLE_TIMEOUT = "SET LOCAL idle_in_transaction_session_timeout = 0"
READ_SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
EXPORT_SNAPSHOT = "SELECT pg_export_snapshot()"
OTHER_CLIENTS = """
SELECT FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user
AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""
SEAL_ENTRIES = """
    UPDATE governance_auditentry AS entry SET position = seal.position, link = seal.link
    FROM unnest(%s::bigint[], %s::bigint[], %s::bytea[]) AS seal (id, position, link)
    WHERE entry.id = seal.id
"""
# The lowest and highest id of some days, by hopping from day to day in the index `audit_day`.
# Every day is looked at, since a clock that was set back puts ids out of the order of time.
AUDIT_ID_SPAN = """
    WITH RECURSIVE
    entry AS NOT MATERIALIZED (
        SELECT id, (at AT TIME ZONE 'UTC')::date AS day FROM governance_auditentry
    ),
    seen (day) AS (
        SELECT min(day) FROM entry WHERE day >= %(at__gte)s
        UNION ALL
        SELECT (SELECT min(day) FROM entry WHERE entry.day > seen.day)
        FROM seen WHERE day < %(at__lte)s
    )
    SELECT min((SELECT min(id) FROM entry WHERE entry.day = seen.day)),
           max((SELECT max(id) FROM entry WHERE entry.day = seen.day))
    FROM seen WHERE day <= %(at__lte)s
"""


def insert_row(model: type[Model], columns: Sequence[str]) -> str:
    """For `large_rows`. A batch would send the bytes as JSON, in hex."""
    names, values = ", ".join(f'"{name}"' for name in columns), ", ".join(["%s"] * len(columns))
    return f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({values})"


class Stale(Exception):
    """A row was not as expected, so nothing of the batch was saved."""


# A connection's cursors, one a statement: each remembers how to convert its last one's values.
_cursors: WeakKeyDictionary[Any, dict[str, psycopg.Cursor[Any]]] = WeakKeyDictionary()


def query(statement: str, params: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    """Run a statement, prepared, on Django's connection and in its transaction."""
    database = connections[DEFAULT_DB_ALIAS]
    database.close_if_health_check_failed()
    database.ensure_connection()
    with database.wrap_database_errors:
        cursors = _cursors.setdefault(database, {})
        cursor = cursors.get(statement)
        if cursor is None or cursor.connection is not database.connection:
            cursor = cursors[statement] = psycopg.Cursor(database.connection)
        return cursor.execute(statement, params, prepare=True).fetchall()


def instance(model: type[Model], values: Sequence[Any]) -> Any:
    """A row from the values of all its model's columns."""
    fields = model._meta.concrete_fields
    return model.from_db(
        DEFAULT_DB_ALIAS,
        _columns(model),
        [
            json.loads(value) if value and isinstance(field, JSONField) else value
            for field, value in zip(fields, values, strict=False)
        ],
    )


def assign_ids(rows: Sequence[Model]) -> None:
    """Give unsaved rows of one model their ids, so that others in a batch can refer to them."""
    if rows:
        numbers = query(NEXT_IDS, [rows[0]._meta.db_table, len(rows)])
        for row, (pk,) in zip(rows, numbers, strict=True):
            row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS


def values_of(row: Model) -> dict[str, Any]:
    """For `Batch.insert`. A row without an id gets one from the database."""
    values = {name: vars(row)[name] for name in _columns(type(row))}
    if row.pk is None:
        del values[row._meta.pk.attname]
    return values


_Insert = tuple[type[Model], Columns]


class _Update(NamedTuple):
    """An update without its values."""

    model: type[Model]
    where: Columns
    values: Columns
    add: Columns


class Batch:
    """Inserts and conditional updates, saved by one statement: all of them or none.

    Fields go by their column names. An update's `where` names its row by `id` or a unique column,
    and puts that first.
    """

    def __init__(self) -> None:
        self._inserts: dict[_Insert, list[dict[str, Any]]] = {}
        self._updates: dict[tuple[type[Model], Any], tuple[_Update, list[str]]] = {}

    def copy(self) -> "Batch":
        other = Batch()
        other._inserts = {key: rows.copy() for key, rows in self._inserts.items()}
        other._updates = self._updates.copy()
        return other

    def insert(self, model: type[Model], values: dict[str, Any]) -> None:
        """A column that `values` lacks gets the database's default, not the model's."""
        self._inserts.setdefault((model, tuple(values)), []).append(values)

    def update(
        self,
        model: type[Model],
        *,
        where: Mapping[str, Any],
        values: Mapping[str, Any] | None = None,
        add: Mapping[str, Any] | None = None,
    ) -> None:
        """Change the row that matches `where`. With no changes, only require that it exists."""
        values, add = values or ({} if add else where), add or {}
        shape = _Update(model, tuple(where), tuple(sorted(values)), tuple(add))
        row = (model, next(iter(where.values())))
        if row in self._updates:  # PostgreSQL would silently drop one of the two
            raise ValueError(f"A batch can update a {model.__name__} only once")
        self._updates[row] = (shape, [_encode(where), _encode({**values, **add})])

    def save(self) -> None:
        """Raises `Stale` if an update finds no row. A surrounding transaction stays usable."""
        updates = self._updates.values()
        params = [pair[side] for side in (0, 1) for _shape, pair in updates]
        params += map(_encode, self._inserts.values())
        statement = _statement(tuple(shape for shape, _ in updates), tuple(self._inserts))
        if not query(statement, params)[0][0]:
            raise Stale


def _encode(value: Any) -> str:
    return to_json(value, bytes_mode="hex", fallback=str).decode()


def _decoded(model: type[Model], row: str, column: str) -> str:
    """A column of a row that came through `_encode`."""
    is_binary = isinstance(model._meta.get_field(column), BinaryField)
    value = f'{row}."{column}"'
    return f"decode(encode({value}, 'escape'), 'hex')" if is_binary else value


@cache
def _columns(model: type[Model]) -> Columns:
    return tuple(field.attname for field in model._meta.concrete_fields)


@cache
def _statement(updates: tuple[_Update, ...], inserts: tuple[_Insert, ...]) -> str:
    """Lock the rows to update, in order, and write only if every one was found.

    Values travel as JSON, which PostgreSQL casts to each table's own column types.
    """
    found = [f"EXISTS (TABLE found{index})" for index in range(len(updates))]
    parts = [f"found{index} AS ({_lock(each)})" for index, each in enumerate(updates)]
    parts.append(f"checked (ok) AS MATERIALIZED (SELECT {' AND '.join(found) or 'true'})")
    parts += [f"updated{index} AS ({_update(each, index)})" for index, each in enumerate(updates)]
    parts += [f"inserted{index} AS ({_insert(*each)})" for index, each in enumerate(inserts)]
    return f"WITH {', '.join(parts)} TABLE checked"


def _lock(update: _Update) -> str:
    table, key = update.model._meta.db_table, update.model._meta.pk.attname
    match = " AND ".join(
        f'stored."{name}" = {_decoded(update.model, "wanted", name)}' for name in update.where
    )
    return (
        f'SELECT stored."{key}" FROM {table} stored, json_populate_record(NULL::{table}, %s) wanted'
        f" WHERE {match} FOR NO KEY UPDATE OF stored"
    )


def _update(update: _Update, index: int) -> str:
    table, key = update.model._meta.db_table, update.model._meta.pk.attname
    changes = [f'"{name}" = {_decoded(update.model, "given", name)}' for name in update.values]
    changes += [f'"{name}" = stored."{name}" + given."{name}"' for name in update.add]
    return (
        f"UPDATE {table} stored SET {', '.join(changes)}"
        f" FROM json_populate_record(NULL::{table}, %s) given"
        f' WHERE (TABLE checked) AND stored."{key}" = (TABLE found{index})'
    )


def _insert(model: type[Model], columns: Columns) -> str:
    table, names = model._meta.db_table, ", ".join(f'"{name}"' for name in columns)
    values = ", ".join(_decoded(model, "given", name) for name in columns)
    return (
        f"INSERT INTO {table} ({names})"
        f" SELECT {values} FROM json_populate_recordset(NULL::{table}, %s) given"
        " WHERE (TABLE checked)"
    )
