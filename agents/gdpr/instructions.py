"""Rewording what every prompt of its time repeats: examples, and the text in the settings."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import pgtrigger
from django.db.models import Q

from agents.gdpr import holds, inventory, stopping
from agents.gdpr.values import PLACEHOLDER, rewrite, rewrite_objects
from agents.models import Run
from agents.models.runs import unfinished_runs
from agents.planning.prompt import as_text
from governance.actors import Actor
from governance.audit.erasure import erase_entries
from governance.audit.record import record
from governance.models import AuditEntry, Event, Example, Fact, PolicyVersion, VaultItem
from governance.models.audit import about
from governance.policy import editing, snapshots
from governance.privacy import vault


class Rewrite(NamedTuple):
    """Passages to replace in the stored prompts of these runs."""

    run_ids: set[int]
    passages: dict[str, str]


def reword(changes: dict[Any, dict[str, Any]], *, actor: Actor, code: str) -> list[Rewrite]:
    """Give examples and settings other words. Returns what a legal hold keeps for later.

    An example with no new words is removed.
    """
    examples = {row: new for row, new in changes.items() if isinstance(row, Example)}
    settings = {row: new for row, new in changes.items() if row not in examples}
    return [*_replace_examples(examples, actor=actor, code=code), *_reword_settings(settings, code)]


def _replace_examples(
    changes: dict[Example, dict[str, str]], *, actor: Actor, code: str
) -> list[Rewrite]:
    if not changes:
        return []
    passages: dict[str, str] = {}
    run_ids = shown(changes)
    for example, words in changes.items():
        old = {"mail": example.mail, "lesson": example.lesson}
        passages[as_text(old)] = as_text(old | (words or dict.fromkeys(old, PLACEHOLDER)))
        if words:
            # A new row, as with any edit: only a new policy version makes workers read it again.
            Example.objects.create(**old | words, retired=example.retired, run_id=example.run_id)
    _interrupt_planning(code)
    editing.lock()
    targets = list(map(editing.target_of, changes))
    Example.objects.filter(pk__in=[example.pk for example in changes]).delete()
    figures = {"rows": [example.pk for example in changes], "policy_version": editing.publish()}
    record(Event.CONFIG_CHANGED, actor=actor, verb="remove", code="example", figures=figures)
    erase_entries(AuditEntry.objects.filter(about(targets)), actor=actor, code=code)
    return rewrite_prompts([Rewrite(run_ids, passages)])


def shown(examples: Iterable[Example]) -> set[int]:
    """The runs whose prompts showed any of these."""
    listing = Q(pk=None)
    for example in examples:
        listing |= Q(rules__examples__contains=[example.pk])
    return _planned_under(list(PolicyVersion.objects.filter(listing).values_list("pk", flat=True)))


def _reword_settings(changes: dict[Any, dict[str, Any]], code: str) -> list[Rewrite]:
    """The rows are settings and their earlier versions. Nothing but those words changes."""
    if not changes:
        return []
    _interrupt_planning(code)
    editing.lock()
    passages: dict[str, str] = {}
    conditions: list[tuple[Any, Any]] = []  # of rules, old and new
    for row, words in changes.items():
        for name, new in words.items():
            if isinstance(new, list):
                conditions += zip(getattr(row, name), new, strict=True)
            else:
                passages[getattr(row, name)] = new
        type(row).objects.filter(pk=row.pk).update(**words)
    editing.publish()  # first, since workers read the settings again only for a new version

    def reworded(value: dict[str, Any]) -> dict[str, Any]:
        return next((new for old, new in conditions if old == value), value)

    versions = []
    with pgtrigger.ignore("governance.PolicyVersion:fixed"):
        for version in PolicyVersion.objects.iterator(100):
            rules = rewrite_objects(version.rules, reworded)
            rules = rewrite(rules, lambda text, _key: passages.get(text, text))
            if rules != version.rules:
                versions.append(version.pk)
                PolicyVersion.objects.filter(pk=version.pk).update(rules=rules)
    snapshots.load.cache_clear()
    # A version does not hold the facts, so each run lists those that it was shown.
    facts = [row.id for row in changes if inventory.original(type(row)) is Fact]
    shown_them = Run.objects.filter(fact_ids__overlap=facts, emptied_at=None)
    run_ids = _planned_under(versions).union(
        shown_them.values_list("pk", flat=True) if facts else ()
    )
    return rewrite_prompts([Rewrite(run_ids, passages)])


def _planned_under(versions: Collection[int]) -> set[int]:
    runs = Run.objects.filter(policy_version__in=versions, emptied_at=None)
    return set(runs.values_list("pk", flat=True))


def _interrupt_planning(code: str) -> None:
    planning = unfinished_runs().filter(status=Run.Status.RUNNING, planned=False)
    for run_id in planning.values_list("pk", flat=True):  # each has the old words in memory
        stopping.interrupt(run_id, [], code)


def rewrite_prompts(rewrites: list[Rewrite]) -> list[Rewrite]:
    """Carry these out, and return what is left of them because of a legal hold."""
    held, left = holds.held_runs(holds.held_people()), []
    for run_ids, passages in rewrites:
        kept = set()
        items = VaultItem.objects.filter(run_id__in=run_ids, key_id__in=vault.keyring())
        for item in items.filter(kind=VaultItem.Kind.PROMPT).iterator(100):
            old = vault.decrypt(item).decode()
            if (new := _replaced(old, passages)) == old:
                continue
            if item.run_id in held:
                kept.add(item.run_id)
            else:
                vault.replace(item, new.encode())
        left += [Rewrite(kept, passages)] if kept else []
    return left


def _replaced(prompt: str, passages: dict[str, str]) -> str:
    for old, new in passages.items():
        for _depth in range(2):  # a prompt is JSON, and holds JSON as text
            old, new = as_text(old)[1:-1], as_text(new)[1:-1]
            prompt = prompt.replace(old, new)
    return prompt
