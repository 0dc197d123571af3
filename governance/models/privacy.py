from datetime import date

from dateutil.relativedelta import relativedelta
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class VaultItem(models.Model):
    class Kind(models.TextChoices):
        MAIL = "mail", _("Mail as received")
        CASE = "case", _("What HubSpot said at the time")
        PROMPT = "prompt", _("Exact prompt")
        RESPONSE = "response", _("Response")
        FILE = "file", _("File attached to a draft")

    kind = models.CharField(max_length=10, choices=Kind)
    run_id = models.BigIntegerField(db_index=True)
    key_id = models.CharField(max_length=8)
    sealed = models.BinaryField()
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.get_kind_display()


class RunWords(models.Model):
    """Keyed hashes of the words that a run holds, so that a person is found without reading all."""

    run_id = models.BigIntegerField(primary_key=True)
    tags = ArrayField(models.IntegerField())

    class Meta:
        indexes = [GinIndex(fields=["tags"], name="run_words")]

    def __str__(self) -> str:
        return str(self.run_id)


class PrivacyRequest(models.Model):
    """The register of access and erasure requests. Erasing empties `email` and `contact_id`."""

    class Kind(models.TextChoices):
        EXPORT = "export", _("Copy of their data")
        ERASE = "erase", _("Erasure")

    kind = models.CharField(_("asks for"), max_length=10, choices=Kind)
    email = models.EmailField(_("address"), blank=True)
    contact_id = models.CharField(_("HubSpot contact id"), max_length=30, blank=True)
    received_on = models.DateField(_("received"), default=timezone.localdate)
    completed_at = models.DateTimeField(_("completed"), null=True, blank=True)
    # Encrypted: whom to look for, while an erasure waits for a review or for a legal hold to lift.
    remainder = models.TextField(blank=True, editable=False)

    class Meta:
        ordering = ["-id"]
        verbose_name = _("privacy request")
        verbose_name_plural = _("privacy requests")

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.pk}"

    @property
    def due_on(self) -> date:
        return self.received_on + relativedelta(months=1)


class LegalHold(models.Model):
    """Stops expiry and erasure for one person or, with no address, for everyone."""

    email = models.EmailField(_("address"), blank=True)
    # All that were ever found to be theirs, since HubSpot can forget or delete a contact.
    other_addresses = ArrayField(models.TextField(), default=list, editable=False)
    reason = models.TextField(_("reason"))
    placed_at = models.DateTimeField(_("placed"), auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        verbose_name = _("legal hold")
        verbose_name_plural = _("legal holds")

    def __str__(self) -> str:
        return self.email or str(_("Everyone"))
