"""Writing audit entries. Call these inside the transaction that makes the change."""

import hashlib
import json
import os
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from django.utils import timezone

from governance.actors import Actor
from governance.audit import safeguards
from governance.host import keys
from governance.models import AuditEntry, Event

FORMAT = 1
_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=str)


def canonical(value: Any) -> str:
    return _ENCODER.encode(value)


def content_hash(value: Any) -> str:
    """Belongs in an entry's erasable part: a plain hash can identify what it was made from."""
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def digest_of(salt: bytes, target: str, detail: str) -> bytes:
    return hashlib.sha256(salt + f"{target}\n{detail}".encode()).digest()


def signature_of(entry: Any) -> bytes:
    """The keyed hash of the permanent part of an entry, or of a row with its columns."""
    permanent = [
        entry.format,
        entry.at.isoformat(timespec="microseconds"),
        entry.event,
        entry.actor,
        entry.verb,
        entry.code,
        entry.channel,
        entry.run_id,
        entry.step_id,
        entry.figures,
        entry.digest.hex(),
    ]
    return keys.sign("audit-entry", canonical(permanent).encode())


def values(
    event: Event,
    *,
    actor: Actor,
    verb: str = "",
    code: str = "",
    channel: str = "",
    run_id: int | None = None,
    step_id: int | None = None,
    figures: Mapping[str, Any] | None = None,
    target: str = "",
    **detail: Any,
) -> dict[str, Any]:
    """The columns of a new entry.

    `target` and the further keywords can be erased. Everything else is kept for ever, so it must
    hold no CRM id and nothing a customer or a model wrote. Figures are whole numbers, booleans,
    codes or lists of those; give money as text.
    """
    salt, text = os.urandom(16), canonical(detail)
    entry = SimpleNamespace(
        format=FORMAT,
        at=timezone.now(),
        event=event,
        actor=actor.id,
        verb=verb,
        code=code,
        channel=channel,
        run_id=run_id,
        step_id=step_id,
        figures={**(figures or {}), **({"via": actor.via} if actor.via else {})},
        target=target,
        detail=text,
        salt=salt,
        digest=digest_of(salt, target, text),
    )
    entry.signature = signature_of(entry)
    return vars(entry)


def build(event: Event, *, actor: Actor, **fields: Any) -> AuditEntry:
    """An unsaved entry."""
    return AuditEntry(**values(event, actor=actor, **fields))


def record(event: Event, *, actor: Actor, **fields: Any) -> AuditEntry:
    entry = build(event, actor=actor, **fields)
    entry.save()
    safeguards.follow(event)
    return entry
