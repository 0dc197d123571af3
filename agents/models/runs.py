from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from agents.models.tickets import Ticket
from governance.alerts import links
from governance.models import OutsideAgent, PolicyVersion, Rep
from governance.models.containment import usd_field
from governance.reasons import explain
from governance.terms import SIMULATED_ORIGINS, Origin

if TYPE_CHECKING:
    from agents.models.steps import Step


class Run(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        WAITING = "waiting", _("Waiting for a person")
        HALTED = "halted", _("Halted")
        FINISHED = "finished", _("Finished")

    class StopReason(models.TextChoices):
        GOAL_REACHED = "goal_reached", _("Done")
        SUPERSEDED = "superseded", _("No longer needed")
        SET_ASIDE = "set_aside", _("Set aside")
        MISSING_DATA = "missing_data", _("Missing facts")
        LIMIT = "limit", _("Reached a limit")
        ESCALATED = "escalated", _("For a person")
        HALTED = "halted", _("Stopped")
        ERROR = "error", _("Error")

    # What was asked. An undo has no ticket.
    ticket = models.ForeignKey(Ticket, models.PROTECT, null=True, related_name="runs")
    origin = models.CharField(_("origin"), max_length=10, choices=Origin, default=Origin.TRIAGE)
    address = models.TextField(blank=True)  # whose mail it is about; for a bounce, the recipient
    named_deal_id = models.CharField(max_length=30, blank=True)
    picked_deal_id = models.CharField(max_length=30, blank=True)  # by a person, for the thread
    cleared = models.BooleanField(default=False)  # a person said that the held mail is fine
    agent = models.ForeignKey(OutsideAgent, models.PROTECT, null=True, db_index=False)
    proposal = models.JSONField(null=True)  # an outside agent's plan
    ordered_by = models.CharField(max_length=40, blank=True)  # the actor who asked for an undo
    rerun_of = models.OneToOneField("self", models.PROTECT, null=True, related_name="rerun")
    # The waiting draft that a person asked to have written again, and how.
    redraft_of = models.ForeignKey(
        "agents.Step", models.PROTECT, null=True, related_name="+", db_index=False
    )
    hint = models.TextField(blank=True)
    rehearsal = models.ForeignKey(
        "agents.Rehearsal", models.PROTECT, null=True, related_name="runs", db_index=False
    )
    rehearses = models.CharField(max_length=40, blank=True)  # an earlier run or a shipped ticket
    accepted_under = models.PositiveIntegerField(null=True)  # the policy version of that moment

    # Where it stands.
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.QUEUED)
    wait_code = models.CharField(max_length=30, blank=True)
    breaker = models.CharField(max_length=60, blank=True)  # the one that it last waited for
    due_at = models.DateTimeField(null=True, default=timezone.now)
    lease = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)
    has_turn = models.BooleanField(default=False)
    crashes = models.PositiveSmallIntegerField(default=0)
    pauses = models.PositiveIntegerField(default=0)  # in a row, because HubSpot failed

    # Its scope, with the names of the time.
    customer = models.CharField(max_length=40, blank=True)
    customer_name = models.TextField(_("customer"), blank=True)
    # Others whom it concerns, such as the deal's other contacts: see `agents.runs.concerns`.
    also_concerns = ArrayField(models.CharField(max_length=40), default=list)
    contact_id = models.CharField(max_length=30, blank=True)
    contact_name = models.TextField(_("contact"), blank=True)
    deal_id = models.CharField(max_length=30, blank=True)
    deal_name = models.TextField(_("deal"), blank=True)
    deal_amount = models.CharField(_("amount"), max_length=40, blank=True)
    stage_label = models.TextField(_("stage"), blank=True)
    candidates = models.JSONField(default=list)  # [{id, name, stage}], for a person to pick from
    rep = models.ForeignKey(Rep, models.PROTECT, verbose_name=_("rep"), null=True, db_index=False)

    # Its place in the inbox.
    thread = models.CharField(max_length=80, blank=True)  # see `agents.intake.threads`
    card = models.ForeignKey(
        "agents.Card", models.PROTECT, null=True, related_name="runs", db_index=False
    )
    # A person's mail that nobody has answered or declined. With no open card it is on a daily list.
    unanswered = models.BooleanField(default=False)
    # Set once Inkader has moved to another HubSpot portal, where this run's ids mean nothing.
    former_portal = models.CharField(max_length=20, blank=True)

    # Its plan.
    policy_version = models.PositiveIntegerField(_("policy version"), null=True)
    model_version = models.CharField(_("model"), max_length=100, blank=True)
    prompt_hash = models.CharField(max_length=64, blank=True)
    planned = models.BooleanField(default=False)
    intent = models.CharField(_("intent"), max_length=50, blank=True)
    summary = models.TextField(_("summary"), blank=True)
    stop_condition = models.TextField(blank=True)
    # The details that its intent needs and its plan did not find.
    missing = ArrayField(models.CharField(max_length=60), default=list)
    fact_ids = ArrayField(models.BigIntegerField(), default=list)  # those that the model was shown
    sources = models.JSONField(default=list)  # [{claim, quote}], as the plan cites them

    # What it has used.
    revisions = models.PositiveSmallIntegerField(default=0)
    model_calls = models.PositiveIntegerField(_("model calls"), default=0)
    model_failures = models.PositiveSmallIntegerField(default=0)
    tool_calls = models.PositiveIntegerField(_("tool calls"), default=0)
    last_tool = models.CharField(max_length=60, blank=True)
    tokens = models.PositiveBigIntegerField(_("tokens"), default=0)
    cost_usd = usd_field()
    active_ms = models.PositiveIntegerField(default=0)
    reserved_usd = usd_field()
    reserved_on = models.DateField(null=True)  # set while a model call is under way

    # How it ended.
    stop_reason = models.CharField(_("outcome"), max_length=20, choices=StopReason, blank=True)
    stop_code = models.CharField(max_length=30, blank=True)
    stop_detail = models.TextField(blank=True)
    risk = models.PositiveSmallIntegerField(_("risk"), default=0)
    handoff = models.ForeignKey(
        "agents.Handoff", models.PROTECT, null=True, related_name="runs", db_index=False
    )

    created_at = models.DateTimeField(_("received"), default=timezone.now)
    finished_at = models.DateTimeField(_("finished"), null=True)
    emptied_at = models.DateTimeField(null=True)  # when erasure or retention took its personal data

    class Meta:
        verbose_name = _("run")
        verbose_name_plural = _("runs")
        constraints = [
            models.UniqueConstraint(
                fields=["customer"], condition=models.Q(has_turn=True), name="one_run_a_customer"
            )
        ]
        indexes = [
            models.Index(fields=["id"], condition=models.Q(finished_at=None), name="run_open"),
            models.Index(fields=["customer", "created_at"], name="run_customer"),
            models.Index(fields=["address"], name="run_address"),
            models.Index(fields=["contact_id"], name="run_contact"),
            models.Index(fields=["deal_id"], name="run_deal"),
            models.Index(fields=["thread"], name="run_thread"),
            models.Index(fields=["stop_reason", "id"], name="run_outcome"),
            models.Index(
                fields=["finished_at"], condition=models.Q(emptied_at=None), name="run_kept"
            ),
            models.Index(
                fields=["named_deal_id"], condition=~models.Q(named_deal_id=""), name="run_named"
            ),
            models.Index(
                fields=["agent", "created_at"],
                condition=models.Q(agent__isnull=False),
                name="run_agent",
            ),
            # With all that the report asks of a run.
            models.Index(
                fields=["created_at"],
                include=[
                    *("id", "origin", "rerun_of", "rep", "card", "unanswered", "stop_reason"),
                    *("stop_code", "cost_usd", "finished_at", "emptied_at"),
                ],
                name="run_period",
            ),
            # These indexes are partial, so that the usual run's many updates touch none of them.
            models.Index(
                fields=["origin", "id"], condition=~models.Q(origin="triage"), name="run_origin"
            ),
            models.Index(
                fields=["handoff"], condition=models.Q(handoff__isnull=False), name="run_handoff"
            ),
            models.Index(fields=["card"], condition=models.Q(card__isnull=False), name="run_card"),
            models.Index(
                fields=["redraft_of"],
                condition=models.Q(redraft_of__isnull=False),
                name="run_redraft",
            ),
            models.Index(fields=["id"], condition=models.Q(unanswered=True), name="run_unanswered"),
            models.Index(
                fields=["rehearsal"],
                condition=models.Q(rehearsal__isnull=False),
                name="run_rehearsal",
            ),
            GinIndex(
                fields=["also_concerns"], condition=~models.Q(also_concerns=[]), name="run_concerns"
            ),
        ]

    def __str__(self) -> str:
        return gettext("Run %(number)s") % {"number": self.pk}

    def save(self, *args: Any, **kwargs: Any) -> None:
        is_new = self._state.adding and self.accepted_under is None
        if is_new:  # in the same statement, to spare every ticket a query
            newest = PolicyVersion.objects.order_by("-pk").values("pk")[:1]
            self.accepted_under = models.Subquery(newest)
        super().save(*args, **kwargs)
        if is_new:
            del self.accepted_under  # so that it is read back if it is needed

    def get_absolute_url(self) -> str:
        return links.to("undo-progress" if self.origin == Origin.UNDO else "run", self.pk)

    @property
    def customers(self) -> list[str]:
        """Everyone whom it concerns. A halt on any of them holds it, and their undo finds it."""
        contact = self.contact_id and f"contact-{self.contact_id}"
        return list(filter(None, dict.fromkeys([self.customer, contact, *self.also_concerns])))

    @property
    def target(self) -> str:
        """The record it is about, as the audit trail names it."""
        if self.deal_id:
            return f"deal:{self.deal_id}"
        return f"contact:{self.contact_id}" if self.contact_id else ""

    @property
    def why(self) -> str:
        """Why it stopped, or what it waits for."""
        if self.stop_code == "done" and (exception := self._not_carried_out()):
            return exception
        waits = "awaiting" if self.status == self.Status.WAITING else self.wait_code
        return f"{explain(self.stop_code or waits)} {self.stop_detail}".strip()

    @property
    def why_left(self) -> str:
        """Why it is in a handoff. A run that ended well was put there from the daily list."""
        if self.stop_reason in (self.StopReason.GOAL_REACHED, self.StopReason.SUPERSEDED):
            return gettext("Read the mail and decide what it needs.")
        return str(explain(self.stop_code))

    @property
    def plan(self) -> list["Step"]:
        """The steps of its last plan, without those of plans that were sent back."""
        return [step for step in self.steps.all() if step.revision == self.revisions]

    def _not_carried_out(self) -> str:
        plan = self.plan
        if any(step.status == step.Status.SIMULATED for step in plan):
            return gettext("The steps marked dry-run were not carried out.")
        # Version 0.1.0 also called a run done when its waiting steps had lapsed.
        is_whole = all(step.is_accomplished for step in plan)
        return "" if is_whole else gettext("Not every step was carried out.")

    @property
    def is_simulated(self) -> bool:
        return self.origin in SIMULATED_ORIGINS

    @property
    def as_of(self) -> datetime | None:
        """For the mail of a backtest, the past moment that the run takes for the present."""
        mail = self.ticket
        return mail.received_at if mail and mail.channel == Ticket.Channel.BACKTEST else None

    @property
    def channel(self) -> str:
        return self.ticket.channel if self.ticket else Ticket.Channel.ADMIN


def unfinished_runs() -> models.QuerySet[Run]:
    """Few, however many runs there have been, and indexed as such."""
    return Run.objects.filter(finished_at=None)


def name_of_customer(customer: str) -> str:
    """As its newest run has it. Empty if no run is about this company or contact."""
    kind, _dash, record_id = customer.partition("-")
    runs = Run.objects.order_by("created_at")
    if kind == "contact":
        return runs.filter(contact_id=record_id).values_list("contact_name", flat=True).last() or ""
    return runs.filter(customer=customer).values_list("customer_name", flat=True).last() or ""


def concerning(customers: Iterable[str], prefix: str = "") -> models.Q:
    """A condition on runs: `Run.customers` has one of these. `prefix` is the path to the run."""
    keys = list(customers)
    contacts = [key.removeprefix("contact-") for key in keys]

    def has(**lookups: object) -> models.Q:
        return models.Q(**{prefix + name: value for name, value in lookups.items()})

    others = has(also_concerns__overlap=keys) & ~has(also_concerns=[])  # as the index has it
    return has(customer__in=keys) | has(contact_id__in=contacts) | others
