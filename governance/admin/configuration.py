"""The policy, instructions, intents, prices and reps."""

from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils.formats import date_format, number_format
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from governance.access.owners import people_with
from governance.actors import Can, name_of
from governance.admin.base import ConfigurationAdmin, SingletonAdmin, section, tick_boxes
from governance.admin.fields import ListField
from governance.models import Intent, ModelPrice, Policy, Rep, Team
from governance.policy import editing


class PolicyAdmin(SingletonAdmin):
    change_form_outer_before_template = "inkader/config/dry_run.html"
    fieldsets = [
        section(_("Spending"), "usd_per_day model effort"),
        section(_("Mail"), "human_topics colleague_domains settle_minutes"),
        section(_("Drafts"), "draft_allow_list inbox_logs_mail"),
        section(_("The company"), "time_zone language alert_email digest_hour require_totp"),
        section(
            _("Advanced"),
            "tokens_per_run tool_calls_per_run backstop_halts_all runs_per_customer_per_hour "
            "breaker_errors breaker_minutes",
            folded=True,
        ),
    ]
    readonly_fields = ["cap"]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        shown = super().get_fieldsets(request, obj)
        if not self.has_change_permission(request):  # a reader would be shown 25.0000
            shown[0] = section(_("Spending"), "cap model effort")
        return shown

    @admin.display(description=_("spending cap per day (USD)"))
    def cap(self, row: Policy) -> str:
        return number_format(row.usd_per_day, 2)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "model":
            kwargs["widget"] = _select(ModelPrice.objects.values_list("model", flat=True))
        elif db_field.name == "time_zone":
            kwargs["widget"] = _select(available_timezones())
        return super().formfield_for_dbfield(db_field, request, **kwargs)


def _select(names: Any) -> forms.Select:
    widget: forms.Select = UnfoldAdminSelectWidget(choices=[(name, name) for name in sorted(names)])
    return widget


class PromptAdmin(SingletonAdmin):
    change_form_outer_before_template = "inkader/config/instructions.html"
    compressed_fields = False
    fields = ["text"]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        field.widget.attrs["rows"] = 26
        return field


class IntentAdmin(ConfigurationAdmin):
    intro = _(
        "The agent picks one intent for each mail. Where a limit is empty, the default's applies."
    )
    list_before_template = "inkader/config/intents.html"
    list_display = ["title", "description", "always_human", "team", "urgent", *Intent.LIMITS]
    list_select_related = ["team"]
    fieldsets = [
        section(None, "name description always_human"),
        section(_("Route"), "team urgent needs"),
        section(_("Limits for one run"), " ".join(Intent.LIMITS)),
    ]

    @admin.display(description=_("name"))
    def title(self, intent: Intent) -> str:
        return intent.name.replace("_", " ").capitalize()

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name"] if obj and not editing.is_removable(obj) else []

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name != "needs":
            return super().formfield_for_dbfield(db_field, request, **kwargs)
        return ListField(
            label=capfirst(db_field.verbose_name),
            help_text=db_field.help_text,
            required=False,
            widget=UnfoldAdminTextInputWidget,
        )


class TeamAdmin(ConfigurationAdmin):
    intro = _(
        "An intent can go to a team instead of the deal's owner. Every member sees its cards, "
        "until one takes it."
    )
    fields = ["name", "members", "task_owner"]
    list_display = ["name", "member_names", "routed"]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        if self.has_change_permission(request):
            return super().get_fieldsets(request, obj)
        return [section(None, "name member_names task_owner")]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name != "members":
            return super().formfield_for_dbfield(db_field, request, **kwargs)
        reviewers = people_with(Can.REVIEW).order_by("first_name", "username")
        return tick_boxes(db_field, [(user.pk, name_of(user)) for user in reviewers], coerce=int)

    @admin.display(description=_("members"))
    def member_names(self, team: Team) -> str:
        return ", ".join(map(name_of, User.objects.filter(pk__in=team.members, is_active=True)))

    @admin.display(description=_("intents"))
    def routed(self, team: Team) -> str:
        return ", ".join(intent.name.replace("_", " ") for intent in team.intents.all())


class ModelPriceAdmin(ConfigurationAdmin):
    intro = _(
        "The day's spend is worked out from these. A model with no price is never called. Enter "
        "the price of a five-minute cache write. Inkader caches for an hour, which counts as "
        "twice the input price."
    )
    fields = list_display = ["model", "input", "output", "cache_write", "cache_read"]
    fixed_once_added = ("model",)


class RepAdmin(ConfigurationAdmin):
    intro = _(
        "Reps come from HubSpot. Cards go to the deal's rep, or to their deputy "
        "while they are away."
    )
    addable = False
    fields = ["name", "email", "active", "user", "away_until", "deputy", "in_pilot"]
    readonly_fields = ["name", "email", "active"]
    list_display = ["name", "email", "user", "away", "deputy", "in_pilot", "active"]
    list_select_related = ["user", "deputy"]

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, **kwargs)
        if obj and "deputy" in form.base_fields:
            form.base_fields["deputy"].queryset = Rep.objects.exclude(pk=obj.pk)
        return form

    @admin.display(description=_("away up to and including"))
    def away(self, rep: Rep) -> str | None:
        return date_format(rep.away_until, "j M Y") if rep.away_until else None
