"""The forms for a tool's contract, and for which tools an outside agent may use."""

import json
from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from agents.admin.field_tools import bounds_fields
from agents.evaluation import trust
from agents.tools import catalogue, label_of
from governance.admin.base import ConfigurationAdmin, section, tick_boxes
from governance.models import OutsideAgent, Pipeline, ToolContract


class ToolContractAdmin(ConfigurationAdmin):
    addable = False
    change_form_outer_before_template = "inkader/tools/mode.html"
    readonly_fields = ["name", "effect", "tier", "scope", "schemas"]
    fieldsets = [
        section(None, "description on_deny hourly_cap"),
        section(_("Readiness checklist"), " ".join(ToolContract.CHECKLIST)),
        section(
            _("Advanced"),
            "timeout_ms max_retries backoff_ms name effect tier scope schemas",
            folded=True,
        ),
    ]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        first, *others = super().get_fieldsets(request, obj)
        if not (obj and obj.sets):
            return [first, *others]
        narrowing = section(_("What it may set"), " ".join(bounds_fields(obj.sets.definition)))
        return [first, narrowing, *others]

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, **kwargs)
        if obj and obj.sets and self.has_change_permission(request):
            form.base_fields |= bounds_fields(obj.sets.definition)
        return form

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("tools")

    def name_of(self, row: Any) -> str:
        return label_of(row.name)

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> HttpResponse:
        tool = context["original"]
        context |= {"stricter": trust.stricter_modes(tool), "subtitle": label_of(tool.name)}
        return super().render_change_form(request, context, **kwargs)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "owner":
            kwargs["queryset"] = User.objects.order_by("-is_active", "username")
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    @admin.display(description=_("schemas"))
    def schemas(self, tool: ToolContract) -> str:
        both = json.dumps({"input": tool.input_schema, "output": tool.output_schema}, indent=2)
        return format_html('<div class="ink"><pre>{}</pre></div>', both)


class OutsideAgentAdmin(ConfigurationAdmin):
    intro = _(
        "Other agents can hand in plans with an API token. They pass the same guard, and get "
        "only the tools and pipelines ticked for them."
    )
    fields = ["name", "enabled", "tools", "pipelines", "hourly_cap"]
    list_display = ["name", "enabled", "may_use", "hourly_cap"]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "tools":
            return tick_boxes(db_field, [(name, label_of(name)) for name in catalogue()])
        if db_field.name == "pipelines":
            return tick_boxes(db_field, Pipeline.objects.values_list("pipeline_id", "label"))
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    @admin.display(description=_("tools"))
    def may_use(self, agent: OutsideAgent) -> str:
        return ", ".join(map(label_of, agent.tools))
