"""One worker's work on one run: its policy, and saves that succeed only while its lease holds."""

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
from agents.runs import leases, simulation
from agents.runs.stops import BREAKER, BUDGET, HALTED, Pause
from crm.tools.base import Change
from governance import killswitch
from governance.actors import AGENT, Actor
from governance.audit import record
from governance.containment import breakers, budgets, preflight
from governance.host import keys
from governance.host.sql import Batch
from governance.models import AuditEntry, Event, VaultItem
from governance.policy import snapshots
from governance.privacy import vault
from governance.terms import Origin


def actor_of(run: Run) -> Actor:
    if run.origin == Origin.UNDO:
        return Actor(run.ordered_by, "")
    return Actor(f"agent:{run.agent_id}", "") if run.agent_id else AGENT


def lock_steps(run_id: int) -> None:
    """Call before locking the run: a worker's save and a person's decision lock in that order."""
    list(Step.objects.filter(run=run_id).select_for_update(no_key=True).values_list("pk"))


class RunContext:
    """Changes to the run, its steps and its audit trail gather here until the next `save`."""

    def __init__(self, run: Run) -> None:
        self.run, self.actor, self.lease = run, actor_of(run), run.lease
        self.steps: list[Step] = list(run.steps.select_related("approval")) if run.planned else []
        self.batch = Batch()
        self._changed: set[str] = set()
        self.read_errors: dict[str, list[str]] = {}  # by tool: its arguments cannot differ
        self._clock: datetime | None = None
        self._probe = ""  # the open breaker through which this run may make one call
        self._waits_for = ""  # kept apart from the run, whose changes a pause rolls back
        self.preflight = preflight.read(run.customers)
        self._newest_halt = self.preflight.newest_halt
        self.is_first = run.policy_version is None
        self.pin(run.policy_version if run.planned else None)
        if self.is_first:
            self._audit_start()

    def pin(self, version: int | None = None) -> None:
        """Work under this policy version. Until it has a plan, a run takes the newest."""
        version = version or self.preflight.policy_version
        self.set(policy_version=version)
        self.policy = snapshots.load(version)
        self.versions = [version]
        if (accepted := self.run.accepted_under or version) < version:
            self.policy = self.policy.as_dry_as(snapshots.load(accepted))
        self._tighten()
        self._rehearse()

    @property
    def plan(self) -> list[Step]:
        """The steps, without those of plans that were sent back."""
        return [step for step in self.steps if step.revision == self.run.revisions]

    def set(self, **fields: Any) -> None:
        for name, value in fields.items():
            if getattr(self.run, name) != value:
                setattr(self.run, name, value)
                self._changed.add(name)

    def add(self, **amounts: Any) -> None:
        self.set(**{name: getattr(self.run, name) + amount for name, amount in amounts.items()})

    def audit(self, event: Event, step: Step | None = None, **fields: Any) -> None:
        run = self.run
        defaults: dict[str, Any] = {"actor": self.actor, "channel": run.channel, "run_id": run.pk}
        if step:
            defaults |= {"step_id": step.pk, "verb": step.tool}
        if not run.is_simulated:
            defaults["target"] = (
                Change(**step.change).target if step and step.change else run.target
            )
        self.batch.insert(AuditEntry, record.values(event, **defaults | fields))

    def audit_tool_call(
        self, tool: str, step: Step | None = None, *, attempt: int, **fields: Any
    ) -> None:
        self.add(tool_calls=1)
        self.set(last_tool=tool)
        figures = {"attempt": attempt, "model_version": self.run.model_version}
        self.audit(
            Event.TOOL_CALL,
            step,
            verb=tool,
            figures=figures,
            prompt_hash=self.run.prompt_hash,
            **fields,
        )

    def store_in_vault(self, kind: str, content: bytes) -> None:
        self.batch.insert(VaultItem, vault.values(kind, content, run_id=self.run.pk))

    def save(self) -> None:
        """Save all that has gathered. Raises `Stale` if the run or a step is no longer ours."""
        batch, values = self.batch.copy(), {name: vars(self.run)[name] for name in self._changed}
        batch.update(Run, where={"id": self.run.pk, "lease": self.lease}, values=values)
        batch.save()
        self.batch, self._changed = Batch(), set()

    @contextmanager
    def commit(self) -> Iterator[None]:
        """A transaction that ends with `save`. If it fails, what it gathered is forgotten."""
        batch, changed, before = self.batch.copy(), self._changed.copy(), vars(self.run).copy()
        try:
            with transaction.atomic():
                yield
                self.save()
        except BaseException:
            self.batch, self._changed = batch, changed
            vars(self.run).update(before)
            raise

    @contextmanager
    def authorising(self, breaker: str, *, lock: str = "") -> Iterator[None]:
        """The transaction that allows a call: under the newest restrictions, never in a halt."""
        with self.commit():
            self.preflight = preflight.read(self.run.customers, breaker, lock)
            self._tighten()
            self.pause_if_halted()
            # It may name a record that was merged or linked since the run read HubSpot.
            if self.preflight.newest_halt > self._newest_halt and self.run.customer:
                raise Pause("new_halt")
            yield

    def check_breaker(self, name: str) -> None:
        """A trial neither waits for a breaker nor changes one: they are there for real mail."""
        if self._probe == name:
            self._probe = ""
        elif self.preflight.failing and not self.run.is_simulated:
            self._pause_while_open(name)

    def close_breaker(self, name: str) -> None:
        if self.preflight.failing and not self.run.is_simulated:
            breakers.record_success(name)

    def keep_waiting(self) -> None:
        """Pause again, before anything is read or stored, if what the run waited for lasts."""
        run = self.run
        if run.wait_code == BREAKER:
            self._pause_while_open(run.breaker)
            self._probe = run.breaker
        elif run.wait_code == BUDGET and budgets.is_crowded(self.policy):
            raise Pause(BUDGET, seconds=budgets.RETRY_SECONDS)

    def _pause_while_open(self, name: str) -> None:
        if until := breakers.paused_until(name, may_probe=not self._gives_way(name)):
            self._waits_for = name
            # Come back early: a probe may close the breaker before then.
            left = (until - timezone.now()).total_seconds()
            raise Pause(BREAKER, seconds=left if 0 < left < 30 else 30)

    def _gives_way(self, name: str) -> bool:
        """The least tried run probes, so mail that the model fails on cannot hold up the rest."""
        if name != breakers.MODEL or not self.run.model_calls:
            return False
        waiting = unfinished_runs().filter(wait_code=BREAKER, breaker=name).exclude(pk=self.run.pk)
        return waiting.filter(model_calls__lt=self.run.model_calls).exists()

    def is_halted(self) -> bool:
        """By the halt rows as last read, or the Redis keys as they are now. Never for an undo."""
        if self.run.origin == Origin.UNDO:
            return False
        return self.preflight.halted or killswitch.is_set(*self.run.customers)

    def pause_if_halted(self) -> None:
        if self.is_halted():
            raise Pause(HALTED)
        if leases.stopping.is_set():
            raise Pause("shutdown")

    def settle_reservation(self, cost: Decimal) -> None:
        if day := self.run.reserved_on:
            budgets.settle(self.batch, day, reserved=self.run.reserved_usd, cost=cost)
            self.set(reserved_usd=Decimal(0), reserved_on=None)
            self.add(cost_usd=cost)

    def start_clock(self) -> None:
        self._clock = timezone.now()

    @contextmanager
    def waiting_for_model(self) -> Iterator[None]:
        """Where calls may take longer than usual, the run's clock goes that much slower."""
        began = timezone.now()
        try:
            yield
        finally:
            if self._clock:
                self._clock += (timezone.now() - began) * (1 - 1 / settings.MODEL_HOST.slowness)

    @property
    def active_ms(self) -> int:
        """Time spent planning and executing, without the waits in between."""
        now = timezone.now()
        return self.run.active_ms + max(
            0, (now - (self._clock or now)) // timedelta(milliseconds=1)
        )

    def release(self, status: str, **fields: Any) -> None:
        self.set(breaker=self._waits_for)
        self.set(status=status, lease=None, has_turn=False, active_ms=self.active_ms, **fields)

    def _audit_start(self) -> None:
        run = self.run
        self.audit(
            Event.SESSION_START,
            code=run.ticket.kind if run.ticket else run.origin,
            figures={"origin": run.origin, "policy_version": run.policy_version},
            user_hash=keys.blind("user", run.address)[:16],
        )

    def _tighten(self) -> None:
        if self.preflight.policy_version > self.versions[-1]:
            self.versions.append(self.preflight.policy_version)
            self.policy = self.policy.tightened_by(snapshots.load(self.preflight.policy_version))
            self._rehearse()

    def _rehearse(self) -> None:
        if rehearsal := self.run.rehearsal:
            self.policy = simulation.as_tried(self.policy, rehearsal)
