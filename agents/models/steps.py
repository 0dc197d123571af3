import secrets
from enum import Enum, auto

import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models.runs import Run
from governance.containment.guard import Verdict
from governance.host.sql import Batch, Stale

TRANSITIONS = {
    "planned": ("denied", "skipped", "simulated", "awaiting", "started", "failed"),
    "awaiting": ("approved", "rejected", "lapsed"),
    "approved": ("started", "lapsed", "failed", "awaiting"),  # cancelled, or held back
    # Back to where it came from only when the call provably never took effect.
    "started": ("done", "failed", "unknown", "planned", "approved"),
    "unknown": ("done", "handed_off"),
}

# Why a waiting step was no longer needed.
ANSWERED, REPLACED, SENT_BY_HAND = "already_answered", "replaced", "sent_by_hand"
# Why a step found its work done.
ALREADY_DONE = "already_done"
_FOUND_DONE = (ALREADY_DONE, "already_so", "already_gone", "duplicate")


class Fate(Enum):
    """What became of a step's purpose."""

    OPEN = auto()
    DONE = auto()  # by this step, in dry-run, or before it
    DECLINED = auto()
    SUPERSEDED = auto()
    LEFT = auto()  # to a person


def new_reference() -> str:
    return f"ref-{secrets.token_hex(6)}"


class Step(models.Model):
    class Status(models.TextChoices):
        PLANNED = "planned", _("Planned")
        DENIED = "denied", _("Refused")
        SKIPPED = "skipped", _("Skipped")
        SIMULATED = "simulated", _("Dry-run")
        AWAITING = "awaiting", _("Waiting for a person")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        LAPSED = "lapsed", _("Lapsed")
        STARTED = "started", _("Under way")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")
        UNKNOWN = "unknown", _("Being checked")
        HANDED_OFF = "handed_off", _("May have happened")

    IN_DOUBT = (Status.STARTED, Status.UNKNOWN, Status.HANDED_OFF)  # the call may have arrived

    run = models.ForeignKey(Run, models.PROTECT, related_name="steps")
    revision = models.PositiveSmallIntegerField(default=0)  # which of the run's plans it is from
    tool = models.CharField(_("tool"), max_length=60)
    arguments = models.JSONField(default=dict)
    reason = models.TextField(_("the agent's reason"), blank=True)
    change = models.JSONField(default=dict)  # a `crm.tools.base.Change`, unless it was denied
    undoes = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="undone_by", db_index=False
    )

    # The guard's last verdict, and all that went into it: {call, facts, versions, verdict}.
    judgement = models.JSONField(null=True)
    needs_approval = models.BooleanField(default=False)

    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.PLANNED)
    code = models.CharField(max_length=30, blank=True)
    detail = models.TextField(blank=True)
    errors = models.JSONField(default=list)  # the code of each failed attempt
    looks = models.PositiveSmallIntegerField(default=0)  # read-backs that found nothing
    reference = models.CharField(max_length=20, default=new_reference)
    record_id = models.CharField(max_length=30, blank=True)
    edited = models.BooleanField(default=False)  # a draft whose sender changed its words
    started_at = models.DateTimeField(null=True)
    written_at = models.DateTimeField(null=True)  # by HubSpot's or, for mail, our own clock

    class Meta:
        ordering = ["id"]
        verbose_name = _("step")
        verbose_name_plural = _("steps")
        indexes = [
            models.Index(fields=["tool", "started_at"], name="step_started"),
            models.Index(
                fields=["undoes"], condition=models.Q(undoes__isnull=False), name="step_undoes"
            ),
            models.Index(
                fields=["tool", "id"], condition=models.Q(status="simulated"), name="step_simulated"
            ),
            models.Index(
                fields=["status", "id"],
                condition=models.Q(status__in=["awaiting", "approved", "started", "lapsed"]),
                name="step_pending",
            ),
            # All that the report asks of a step.
            models.Index(
                fields=["run"],
                include=["tool", "status", "code", "edited"],
                condition=models.Q(status__in=["denied", "rejected"])
                | models.Q(tool="draft_email"),
                name="step_reported",
            ),
        ]
        triggers = [
            pgtrigger.FSM(
                name="status_flow",
                field="status",
                transitions=[(old, new) for old, news in TRANSITIONS.items() for new in news],
            )
        ]

    def __str__(self) -> str:
        return f"{self.tool} ({self.status})"

    @property
    def wrote(self) -> bool:
        return self.written_at is not None

    @property
    def fate(self) -> Fate:
        match self.status:
            case "done" | "simulated":
                return Fate.DONE
            case "rejected":
                return Fate.DECLINED
            case "skipped" | "lapsed" if self.code in _FOUND_DONE:
                return Fate.DONE
            case "skipped" | "lapsed" if self.code in (ANSWERED, REPLACED, SENT_BY_HAND):
                return Fate.SUPERSEDED
        return Fate.OPEN if self.status in TRANSITIONS else Fate.LEFT

    @property
    def is_accomplished(self) -> bool:
        return self.fate == Fate.DONE

    @property
    def verdict(self) -> Verdict | None:
        """The guard's. For a step that a person approved, the one that had her asked."""
        if not self.judgement:
            return None
        return Verdict(**self.judgement.get("asked") or self.judgement["verdict"])

    def move(self, status: str, batch: Batch | None = None, **fields: object) -> bool:
        """Change status, unless someone else has since this row was read.

        With `batch`, the move is saved with it, and fails it if it comes too late.
        """
        own = batch or Batch()
        fields["status"] = status
        own.update(Step, where={"id": self.pk, "status": self.status}, values=fields)
        if batch is None:
            try:
                own.save()
            except Stale:
                return False
        vars(self).update(fields)
        return True
