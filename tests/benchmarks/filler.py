"""Years of data, made by copying one week that really ran.

A copy keeps the week's order, squeezed into its own slice of the three years, and belongs to one
of many sets of customers. The first set is the sandbox's own, so HubSpot knows those people.
"""

import json
import math
import os
from datetime import timedelta
from types import SimpleNamespace

import time_machine
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection, models, transaction
from django.utils import timezone

from agents.demo import company
from agents.execution import loop, recovery
from agents.gdpr import mentions
from agents.models import Approval, Card, FirstAnswer, Grade, Handoff, Run, Step, Ticket
from agents.review import answer_times, approvals, contents, daily, handoffs
from governance.actors import for_user
from governance.audit import record, seal
from governance.models import Alert, AuditEntry, Marker, RunWords, VaultItem
from governance.privacy.vault import LONG_LIFE, SHORT_LIFE

YEARS = timedelta(days=3 * 365)
ENTRIES_A_RUN = 5_000_000 / 300_000
COPIES_A_CUSTOMER = 40
SIGNED_AT_ONCE = 10_000
TABLES = (
    *(Ticket, Card, Handoff, Run, Step, Approval, Grade, FirstAnswer),
    *(Alert, VaultItem, RunWords, AuditEntry),
)
PLAIN_KEYS = {"run_id": Run, "step_id": Step}

IS_OLD = f"copy.start < now() - interval '{LONG_LIFE.days} days' + interval '1 day'"
IS_STALE = f"copy.start < now() - interval '{SHORT_LIFE.days} days' + interval '1 day'"
IS_EMPTIED = f"({IS_OLD} OR {IS_STALE} AND stop_reason = 'set_aside')"
OF_ITS_SET = "CASE WHEN {0} = '' THEN '' ELSE {0} || copy.mark END"
RENAMED = "replace(contact_name, ' ', copy.mark || ' ')"
# What differs in a copy, besides ids and times. `{0}` is the column.
CHANGES = {
    **dict.fromkeys(("customer", "contact_id", "deal_id", "named_deal_id"), OF_ITS_SET),
    **dict.fromkeys(("customer_name", "deal_name"), OF_ITS_SET),
    "contact_name": RENAMED,
    "summary": f"replace({{0}}, contact_name, {RENAMED})",
    **dict.fromkeys(("address", "sender"), "replace({0}, '@', copy.mark || '@')"),
    **dict.fromkeys(("external_key", "mail_key"), "md5({0} || copy.n) || md5(copy.n || {0})"),
    "thread": "CASE WHEN {0} = '' THEN '' ELSE {0} || '-' || copy.n END",
    "fold_key": "{0} || copy.n",
    "target": OF_ITS_SET,
    "tags": "ARRAY(SELECT tag # ('0' || copy.mark)::int FROM unnest({0}) tag)",
}


def live_a_week():
    """Run the demo's week, leave nothing of it open, and keep it aside. Returns the login."""
    login = company.set_up(fresh=False)
    operator = for_user(User.objects.get(username=login["username"]))
    lapsing = contents.open_approvals().exclude(expires_at=None).first()
    for approval in contents.open_approvals().exclude(pk=lapsing.pk):
        approvals.reject(approval.pk, actor=operator, reason="I have phoned them.")
    work()
    with time_machine.travel(timezone.now() + timedelta(days=4)):
        work()  # the last one lapses
        for handoff in contents.open_handoffs():
            handoffs.resolve(handoff.pk, actor=operator, reason="Phoned them.")
    daily.dismiss(daily.listed().values_list("pk", flat=True), actor=operator)
    for run in Run.objects.exclude(stop_reason=Run.StopReason.SET_ASIDE):  # the harder case
        answer_times.record([run.ticket_id], run.created_at + run.pk * timedelta(minutes=17))
    mentions.catch_up()
    Alert.objects.update(due_at=None, pending=[])
    keep_aside()
    return login


def keep_aside():
    """The runs so far become the week that `fill` copies."""
    assert not Run.objects.filter(finished_at=None).exists()
    _execute("CREATE SCHEMA week")
    for model in TABLES:
        _execute(f"CREATE TABLE week.{_name(model)} AS TABLE {_name(model)}")


def work():
    while due := recovery.due_runs():
        loop.work_on(due[0])


def fill(runs, *, signed=False, over=YEARS):
    """Replace all runs, and all that hangs on them, with this many over the period until now.

    Unless `signed`, a copied entry keeps its original's signature, and the trail does not verify.
    """
    names = [_name(model) for model in TABLES]
    with transaction.atomic():
        _execute("SET LOCAL session_replication_role = replica")  # no triggers, no key checks
        _execute("SET LOCAL maintenance_work_mem = '512MB'")
        _execute(f"TRUNCATE {', '.join(names)} CASCADE")
        indexes = _execute(
            "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'public' "
            "AND tablename = ANY(%s) AND indexname NOT IN (SELECT conname FROM pg_constraint)",
            [names],
        )
        _execute(f"DROP INDEX {', '.join(name for name, _definition in indexes)}")
        _plan_copies(math.ceil(runs / _count(Run)), over)
        _pad_trail()
        for model in TABLES:
            store = _sign_and_store if signed and model is AuditEntry else _store
            store(model, _copies(model))
            if model is not RunWords:
                _execute(f"SELECT setval(pg_get_serial_sequence('{_name(model)}', 'id'), max(id)) "
                         f"FROM {_name(model)}")  # fmt: skip
        for _index, definition in indexes:
            _execute(definition)
        Marker.write(mentions.POSITION, AuditEntry.objects.latest("pk").position)
    (settings.DATA_DIR / "records" / "audit-head.json").unlink(missing_ok=True)
    seal.keep(seal.head())
    _execute("VACUUM ANALYZE")
    _execute("CHECKPOINT")


def _plan_copies(count, over):
    _execute(
        "CREATE TEMPORARY TABLE copy ON COMMIT DROP AS "
        "SELECT n, now() - (%(count)s - n) * %(slice)s AS start, first, "
        "extract(epoch FROM %(slice)s)::float8 / extract(epoch FROM last - first) AS pace, "
        "CASE WHEN n %% %(sets)s = 0 THEN '' ELSE to_char(n %% %(sets)s, 'FM0000') END AS mark "
        "FROM generate_series(0, %(count)s - 1) n, "
        f"(SELECT min(at) AS first, max(at) AS last FROM week.{_name(AuditEntry)}) span",
        {"count": count, "slice": over / count, "sets": math.ceil(count / COPIES_A_CUSTOMER)},
    )


def _pad_trail():
    """The week has many short runs. Repeat some entries, to give the trail its full length."""
    trail, last = f"week.{_name(AuditEntry)}", last_id(AuditEntry)
    ((have,),) = _execute(f"SELECT count(run_id) FROM {trail}")
    columns = _listed(f.column for f in AuditEntry._meta.concrete_fields if not f.primary_key)
    _execute(
        f"INSERT INTO {trail} (id, {columns}) SELECT {last} + row_number() OVER (), {columns} "
        f"FROM {trail}, generate_series(1, 9) WHERE step_id IS NOT NULL LIMIT %s",
        [max(0, math.ceil(ENTRIES_A_RUN * _count(Run)) - have)],
    )


def _copies(model):
    """The statement that gives all the model's rows."""
    values = {field.column: _value(model, field) for field in model._meta.concrete_fields}
    # As retention leaves them, except that old rows keep their text, which is the harder case.
    kept = "true"
    if model is Run:
        values["emptied_at"] = f"CASE WHEN {IS_EMPTIED} THEN copy.start END"
    elif model is RunWords:
        kept = f"NOT {IS_OLD}"
    elif model is Alert:
        kept = f"NOT {IS_STALE}"
    elif model is VaultItem:
        values["expires_at"] = "copy.start + (expires_at - created_at)"
        kept = f"{values['expires_at']} > now() + interval '1 day'"
    elif model is AuditEntry:
        values |= {"position": values["id"], "link": "signature"}
        kept = "run_id IS NOT NULL OR copy.n = 0"  # the set-up happened once, long ago
    return (
        f"SELECT {', '.join(values.values())} FROM (SELECT * FROM copy ORDER BY n) copy, "
        f"LATERAL (SELECT * FROM week.{_name(model)} WHERE {kept} "
        f"ORDER BY {model._meta.pk.column} OFFSET 0) original"
    )


def _store(model, copies):
    _execute(f"INSERT INTO {_name(model)} ({_listed(_columns(model))}) {copies}")


def _sign_and_store(model, copies):
    """Give each entry its own salt, signature and place in the chain, a batch at a time."""
    columns = _columns(model)
    statement = f"COPY {_name(model)} ({_listed(columns)}) FROM STDIN"
    entry, position, link = SimpleNamespace(), 0, bytes.fromhex(seal.START.link)
    with connection.chunked_cursor() as source, connection.cursor() as cursor:
        source.execute(copies)
        while rows := source.fetchmany(SIGNED_AT_ONCE):
            with cursor.copy(statement) as stored:
                for row in rows:
                    vars(entry).update(zip(columns, row, strict=True))
                    figures, entry.figures = entry.figures, json.loads(entry.figures)
                    entry.salt = os.urandom(16)
                    entry.digest = record.digest_of(entry.salt, entry.target, entry.detail)
                    entry.signature = record.signature_of(entry)
                    position += 1
                    link = seal.link_of(link, position, entry.id, entry.signature)
                    entry.position, entry.link, entry.figures = position, link, figures
                    stored.write_row(list(vars(entry).values()))


def _value(model, field):
    column = f'original."{field.column}"'
    points_at = PLAIN_KEYS.get(field.column) or (
        model if field.primary_key else field.related_model
    )
    if points_at in TABLES:
        return f"{column} + copy.n::bigint * {last_id(points_at)}"
    if isinstance(field, models.DateTimeField):
        return f"copy.start + ({column} - copy.first) * copy.pace"
    return CHANGES.get(field.column, "{0}").format(column)


def _name(model):
    return model._meta.db_table


def _columns(model):
    return [field.column for field in model._meta.concrete_fields]


def _listed(columns):
    return ", ".join(f'"{column}"' for column in columns)


def _count(model):
    return _execute(f"SELECT count(*) FROM week.{_name(model)}")[0][0]


def last_id(model):
    return _execute(f"SELECT coalesce(max(id), 0) FROM week.{_name(model)}")[0][0]


def _execute(statement, params=None):
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return cursor.fetchall() if cursor.description else None
