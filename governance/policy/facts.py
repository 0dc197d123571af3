"""Adding and removing many facts at once, as one audited change and one policy version."""

from collections.abc import Sequence
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from governance.actors import Actor, Can
from governance.errors import Conflict, Invalid
from governance.host import sql
from governance.models import Fact
from governance.policy import editing
from governance.text import required_reason

MAX_FACTS = 20_000
BATCH = 1000


class Difference(NamedTuple):
    new: list[Fact]
    gone: list[Fact]


def compare(facts: Sequence[Fact], file: str) -> Difference:
    """What saving these would change. A file replaces the facts of the last one of its name."""
    stored = Fact.objects.filter(file__iexact=file).defer("stems")
    old, new = ({_content(fact): fact for fact in rows} for rows in (stored, facts))
    gone = [fact for fact in stored if _content(fact) not in new] if file else []
    return Difference([fact for key, fact in new.items() if key not in old], gone)


def _content(fact: Fact) -> tuple[object, ...]:
    return fact.title.casefold(), fact.text, fact.valid_until


@transaction.atomic
def save_many(facts: Sequence[Fact], *, file: str, actor: Actor, reason: str) -> Difference:
    actor.require(Can.OPERATE)
    reason = required_reason(reason)
    editing.lock()
    new, gone = compare(facts, file)
    if Fact.objects.count() + len(new) - len(gone) > MAX_FACTS:
        raise Invalid(_("There is room for 20,000 facts. Remove some first."))
    for fact in new:
        fact.file = file
        try:
            fact.clean_fields()
        except ValidationError as error:
            raise Invalid(f"{fact.title}: {error.messages[0]}") from error
    if not (new or gone):
        return Difference(new, gone)

    sql.query(sql.DELETE_FACTS, [[fact.pk for fact in gone]])
    Fact.objects.bulk_create(new, BATCH)
    _write_history({"-": gone, "+": new}, actor)
    with editing.one_version() as entries:
        entries.append(
            {
                "actor": actor,
                "verb": "add" if new else "remove",
                "code": "fact",
                "figures": {"added": len(new), "removed": len(gone)},
                "name": file or new[0].title,
                "before": {"facts": len(gone)},
                "after": {"facts": len(new)},
                "reason": reason,
            }
        )
    return Difference(new, gone)


def remove_file(file: str, *, actor: Actor, reason: str) -> int:
    gone = save_many([], file=file, actor=actor, reason=reason).gone
    if not gone:
        raise Conflict(_("No facts from this file are left."))
    return len(gone)


def _write_history(changes: dict[str, list[Fact]], actor: Actor) -> None:
    version, now = Fact.history.model, timezone.now()
    names = [field.attname for field in version.tracked_fields]
    rows = [
        version(
            history_type=sign,
            history_date=now,
            history_user=actor.user,
            **{name: getattr(fact, name) for name in names},
        )
        for sign, facts in changes.items()
        for fact in facts
    ]
    version.objects.bulk_create(rows, BATCH)
