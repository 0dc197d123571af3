from django.db import models
from django.utils.translation import gettext_lazy as _

from governance.models.base import Configuration


class Prompt(Configuration):
    """The one row that holds the planner's instructions."""

    text = models.TextField(_("instructions"), max_length=12_000)

    class Meta:
        verbose_name = verbose_name_plural = _("instructions")
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_prompt")]

    def __str__(self) -> str:
        return str(_("The agent's instructions"))


class Example(models.Model):
    """A correction that the planner is shown.

    It grew from a customer's mail, so it stays out of history. Instead its words never change: an
    edit retires it and adds another, and a policy version lists the ones then in force.
    """

    mail = models.TextField(_("the customer wrote"), max_length=1500)
    lesson = models.TextField(_("the right thing to do"), max_length=1000)
    retired = models.BooleanField(_("retired"), default=False)
    run_id = models.BigIntegerField(null=True, blank=True, db_index=True, editable=False)
    created_at = models.DateTimeField(_("added"), auto_now_add=True)

    class Meta:
        ordering = ["id"]
        verbose_name = _("example")
        verbose_name_plural = _("examples")

    def __str__(self) -> str:
        return str(_("Example %(number)s") % {"number": self.pk})
