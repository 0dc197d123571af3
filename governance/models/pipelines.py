import re

from django.core.exceptions import ValidationError
from django.core.validators import validate_domain_name, validate_email
from django.db import models
from django.utils.translation import gettext_lazy as _

from governance.models.base import Configuration
from governance.terms import Access


class Pipeline(Configuration):
    pipeline_id = models.CharField(_("HubSpot id"), max_length=100, unique=True)
    label = models.CharField(_("name"), max_length=200)
    in_pilot = models.BooleanField(
        _("in the pilot"),
        default=False,
        help_text=_("If any pipeline is ticked, deals in the others are set aside."),
    )

    class Meta:
        ordering = ["id"]
        verbose_name = _("pipeline")
        verbose_name_plural = _("pipelines")

    def __str__(self) -> str:
        return self.label


class Stage(Configuration):
    pipeline = models.ForeignKey(
        Pipeline, models.PROTECT, verbose_name=_("pipeline"), related_name="stages"
    )
    stage_id = models.CharField(_("HubSpot id"), max_length=100)
    label = models.CharField(_("name"), max_length=200)
    position = models.IntegerField(_("position"), default=0)
    closed = models.BooleanField(_("closes the deal"), default=False)
    removed = models.BooleanField(_("no longer in HubSpot"), default=False)
    use_when = models.TextField(
        _("use when"),
        max_length=500,
        blank=True,
        help_text=_("The agent reads this to decide whether a deal belongs here."),
    )
    access = models.CharField(
        _("the agent may move deals here"),
        max_length=10,
        choices=Access,
        default=Access.APPROVAL,
        help_text=_(
            "A move can start a HubSpot workflow that mails the customer. "
            "Choose free only if you have checked that it does not."
        ),
    )

    class Meta:
        ordering = ["pipeline_id", "position", "id"]
        verbose_name = _("stage")
        verbose_name_plural = _("stages")
        constraints = [models.UniqueConstraint(fields=["pipeline", "stage_id"], name="one_stage")]

    def __str__(self) -> str:
        return self.label


class Exclusion(models.Model):
    """Not `Configuration`: it names people, and history cannot be erased."""

    class Kind(models.TextChoices):
        ADDRESS = "address", _("Ignore mail from this address")
        DOMAIN = "domain", _("Ignore mail from this domain")
        DEAL = "deal", _("Ignore this deal")
        NEVER_MOVE = "never_move", _("Never move this deal")

    kind = models.CharField(_("rule"), max_length=10, choices=Kind)
    value = models.CharField(
        _("address, domain or deal"),
        max_length=320,
        help_text=_("For a deal, give its id or paste its HubSpot link."),
    )

    class Meta:
        ordering = ["kind", "value"]
        verbose_name = _("exclusion")
        verbose_name_plural = _("exclusion list")
        constraints = [models.UniqueConstraint(fields=["value", "kind"], name="one_exclusion")]

    def __str__(self) -> str:
        return self.value

    def clean(self) -> None:
        value = self.value.strip().lower()
        try:
            if self.kind == self.Kind.ADDRESS:
                value = value.rpartition("<")[2].removesuffix(">").removeprefix("mailto:")
                validate_email(value)
            elif self.kind == self.Kind.DOMAIN:
                value = re.sub(r"^(https?://)?(\*?@|www\.)?|/$", "", value)
                validate_domain_name(value)
            elif not (value := deal_id_in(value)):
                raise ValidationError(_("Give the deal's id, or paste its HubSpot link."))
        except ValidationError as error:
            raise ValidationError({"value": error}) from error
        self.value = value


def deal_id_in(text: str) -> str:
    """The id in a typed deal id or a pasted HubSpot link; empty if it is neither."""
    found = re.search(r"^([0-9]+)$|/(?:deal|0-3)/([0-9]+)", text.strip())
    return (found[1] or found[2]) if found else ""
