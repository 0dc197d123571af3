from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from agents.models.cards import Card
from agents.models.steps import Step
from governance.alerts import links


class Approval(models.Model):
    """A step's place on its run's card. Its status is the step's."""

    step = models.OneToOneField(Step, models.PROTECT, related_name="approval")
    tool = models.CharField(max_length=60)  # the step's, here so that an index can list by it
    basis = models.JSONField()  # the facts that the approval rests on
    shown = models.JSONField(default=dict)  # the deal as the card shows it: a `binding.Shown`
    created_at = models.DateTimeField(_("asked"), default=timezone.now)
    expires_at = models.DateTimeField(_("lapses"), null=True)  # a draft never does
    decided_as = models.CharField(max_length=40, blank=True)  # the actor's id
    decided_by = models.CharField(_("decided by"), max_length=200, blank=True)
    decided_at = models.DateTimeField(null=True)
    note = models.TextField(_("reason"), blank=True)
    mail = models.JSONField(default=dict)  # a draft as it was approved: a `messages.Letter`
    run_after = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        verbose_name = _("approval")
        verbose_name_plural = _("approvals")
        indexes = [models.Index(fields=["tool", "id"], name="approval_tool")]

    def __str__(self) -> str:
        return gettext("Approval %(number)s") % {"number": self.pk}

    def get_absolute_url(self) -> str:
        return self.card.get_absolute_url()

    @property
    def card(self) -> Card:
        card = self.step.run.card
        assert card is not None
        return card


class Handoff(models.Model):
    """What a card's runs left to a person. The runs hold the package."""

    card = models.ForeignKey(Card, models.PROTECT, related_name="handoffs")
    customer = models.CharField(max_length=40, blank=True)
    created_at = models.DateTimeField(_("opened"), default=timezone.now)
    resolved_at = models.DateTimeField(_("resolved"), null=True)
    resolved_by = models.CharField(max_length=200, blank=True)
    resolution = models.TextField(_("what was done"), blank=True)
    one_step = models.BooleanField(_("finished in one step"), default=False)

    class Meta:
        ordering = ["id"]
        verbose_name = _("handoff")
        verbose_name_plural = _("handoffs")
        constraints = [
            models.UniqueConstraint(
                fields=["card"], condition=models.Q(resolved_at=None), name="one_handoff_a_card"
            )
        ]
        indexes = [
            models.Index(fields=["id"], condition=models.Q(resolved_at=None), name="handoff_open")
        ]

    def __str__(self) -> str:
        return gettext("Handoff %(number)s") % {"number": self.pk}

    def get_absolute_url(self) -> str:
        return links.to("card", self.card_id)
