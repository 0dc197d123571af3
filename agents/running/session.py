"""One worker's hold on one run: its lease, its rules, and the transactions it fences."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from agents.models import Run, Step
from agents.models.runs import unfinished_runs
from agents.rehearsal import shipped
from agents.running.stops import HALTED, LeaseLost, Pause
from governance import breakers, budgets, gate, killswitch, policy
from governance.actors import AGENT, Actor
from governance.audit import record as audit
from governance.audit.events import Event
from governance.models import AuditEntry, VaultItem
from governance.privacy import vault
from governance.terms import Origin

# A thread that holds a run this long has hung; its lease is left to expire.
LONGEST_HOLD_SECONDS = 3600

stopping = threading.Event()  # set when the process is asked to stop
_held: dict[uuid.UUID, float] = {}


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def renew_leases() -> None:
    """Keep this process's runs. A frozen or dead process stops doing so."""
    oldest = time.monotonic() - LONGEST_HOLD_SECONDS
    if leases := [lease for lease, since in _held.copy().items() if since > oldest]:
        unfinished_runs().filter(lease__in=leases).update(lease_until=lease_end())


@contextmanager
def claim(run_id: int) -> Iterator["Session | None"]:
    """Take a run if it is due and nobody else has."""
    lease = uuid.uuid4()
    due = Run.objects.filter(
        pk=run_id, status__in=[Run.Status.QUEUED, Run.Status.WAITING], due_at__lte=timezone.now()
    )
    if not due.update(status=Run.Status.RUNNING, lease=lease, lease_until=lease_end()):
        yield None
        return
    _held[lease] = time.monotonic()
    try:
        yield Session(Run.objects.select_related("ticket").get(pk=run_id), lease)
    finally:
        del _held[lease]


def actor_of(run: Run) -> Actor:
    if run.origin == Origin.UNDO:
        return Actor(run.ordered_by, "")
    return Actor(f"agent:{run.agent_id}", "") if run.agent_id else AGENT


class Session:
    """Changes to the run and its audit entries gather here and are saved by the next `commit`."""

    def __init__(self, run: Run, lease: uuid.UUID) -> None:
        self.run, self.actor = run, actor_of(run)
        self.steps: list[Step] = list(run.steps.select_related("approval")) if run.planned else []
        self.lease = lease
        self._changed: set[str] = set()
        self._entries: list[AuditEntry] = []
        self._items: list[VaultItem] = []
        self.read_errors: dict[str, list[str]] = {}  # by tool: its arguments cannot differ
        self._clock: datetime | None = None
        self.gate = gate.read(run.customers)
        self.is_first = run.policy_version is None
        self.pin(run.policy_version if run.planned else None)

    def pin(self, version: int | None = None) -> None:
        """Work under this policy version. Until it has a plan, a run takes the newest."""
        version = version or self.gate.policy_version
        self.set(policy_version=version)
        self.rules = policy.version(version)
        self.versions = [version]
        self._tighten()
        self._rehearse()

    def set(self, **fields: Any) -> None:
        for name, value in fields.items():
            if getattr(self.run, name) != value:
                setattr(self.run, name, value)
                self._changed.add(name)

    def add(self, **amounts: Any) -> None:
        self.set(**{name: getattr(self.run, name) + amount for name, amount in amounts.items()})

    def note(self, event: Event, step: Step | None = None, **fields: Any) -> None:
        run = self.run
        defaults: dict[str, Any] = {"actor": self.actor, "channel": run.channel, "run_id": run.pk}
        if step:
            defaults |= {"step_id": step.pk, "verb": step.tool}
        deal_id = step.change["deal_id"] if step and step.change else run.deal_id
        if deal_id and not run.is_pretend:
            defaults["target"] = f"deal:{deal_id}"
        self._entries.append(audit.build(event, **defaults | fields))

    def note_tool_call(
        self, tool: str, step: Step | None = None, *, attempt: int, **fields: Any
    ) -> None:
        self.add(tool_calls=1)
        self.set(last_tool=tool)
        figures = {"attempt": attempt, "model_version": self.run.model_version}
        self.note(
            Event.TOOL_CALL,
            step,
            verb=tool,
            figures=figures,
            prompt_hash=self.run.prompt_hash,
            **fields,
        )

    def keep(self, kind: str, content: bytes) -> None:
        self._items.append(vault.build(kind, content, run_id=self.run.pk))

    @contextmanager
    def commit(self) -> Iterator[None]:
        """A transaction that takes effect only if the run is still this worker's."""
        changed, before = set(self._changed), vars(self.run).copy()
        entries, items = self._entries.copy(), self._items.copy()
        try:
            with transaction.atomic():
                yield
                fields = {name: getattr(self.run, name) for name in self._changed}
                mine = Run.objects.filter(pk=self.run.pk, lease=self.lease)
                if not mine.update(**fields or {"lease": self.lease}):
                    raise LeaseLost
                AuditEntry.objects.bulk_create(self._entries)
                VaultItem.objects.bulk_create(self._items)
        except BaseException:
            self._changed, self._entries, self._items = changed, entries, items
            vars(self.run).update(before)
            raise
        self._changed, self._entries, self._items = set(), [], []

    @contextmanager
    def authorising(self, breaker: str) -> Iterator[None]:
        """The transaction that allows a call: under the newest restrictions, never in a halt."""
        with self.commit():
            self.gate = gate.read(self.run.customers, breaker)
            self._tighten()
            self.pause_if_halted()
            yield

    def pass_breaker(self, name: str) -> None:
        if self.gate.failing and (until := breakers.paused_until(name)):
            # Come back early: a probe may close the breaker before then.
            raise Pause("breaker", until=min(until, timezone.now() + timedelta(seconds=30)))

    def is_halted(self) -> bool:
        """By the rows as last read, or by the keys as they are now. An undo is never halted."""
        if self.run.origin == Origin.UNDO:
            return False
        return self.gate.halted or killswitch.is_set(*self.run.customers)

    def pause_if_halted(self) -> None:
        if self.is_halted():
            raise Pause(HALTED)
        if stopping.is_set():
            raise Pause("shutdown")

    def settle_reservation(self, cost: Decimal) -> None:
        if day := self.run.reserved_on:
            budgets.settle(day, reserved=self.run.reserved_usd, cost=cost)
            self.set(reserved_usd=Decimal(0), reserved_on=None)
            self.add(cost_usd=cost)

    def start_clock(self) -> None:
        self._clock = timezone.now()

    @property
    def active_ms(self) -> int:
        """Time spent planning and executing, without the waits in between."""
        now = timezone.now()
        return self.run.active_ms + max(0, (now - (self._clock or now)) // timedelta(milliseconds=1))

    def release(self, status: str, **fields: Any) -> None:
        self.set(status=status, lease=None, has_turn=False, active_ms=self.active_ms, **fields)

    def _tighten(self) -> None:
        if self.gate.policy_version > self.versions[-1]:
            self.versions.append(self.gate.policy_version)
            self.rules = self.rules.tightened_by(policy.version(self.gate.policy_version))
            self._rehearse()

    def _rehearse(self) -> None:
        if rehearsal := self.run.rehearsal:
            stages = self.rules.stages | shipped.STAGES
            tried = {"prompt": rehearsal.prompt, "model": rehearsal.model, "stages": stages}
            self.rules = self.rules.model_copy(update=tried)
