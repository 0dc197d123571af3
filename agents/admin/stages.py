"""Pipelines and stages, and fetching them from HubSpot."""

from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from agents.templatetags.inkader import tone
from crm import pipelines, properties
from crm.errors import CrmError
from governance.actors import Can
from governance.admin.base import ConfigurationAdmin, section, tick_boxes
from governance.admin.site import actor_of, back, page
from governance.models import Property, Stage
from governance.properties import Object
from governance.reasons import explain


class StageAdmin(ConfigurationAdmin):
    intro = _(
        "Say when a deal belongs in each stage, and whether the agent may move it there. Moves "
        "backward, or into or out of a closed stage, always need a person."
    )
    list_before_template = "inkader/config/sync.html"
    list_display = ["label", "pipeline", "may_move", "use_when", "new_deals", "closed"]
    list_select_related = ["pipeline"]
    fieldsets = [
        section(None, "label pipeline use_when access new_deals requires"),
        section(_("From HubSpot, unless you change it"), "stage_id position closed"),
    ]
    fixed_once_added = ("pipeline", "stage_id")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name != "requires":
            return super().formfield_for_dbfield(db_field, request, **kwargs)
        of_deals = Property.objects.filter(object=Object.DEAL)
        return tick_boxes(db_field, of_deals.values_list("name", "label"))

    @admin.display(description=_("the agent may move deals here"))
    def may_move(self, stage: Stage) -> str:
        colour, text = tone(stage.access), stage.get_access_display()
        if stage.removed:
            colour, text = "", str(_("No longer in HubSpot"))
        return format_html('<span class="ink"><span class="pill {}">{}</span></span>', colour, text)


class PipelineAdmin(ConfigurationAdmin):
    intro = _("To start small, put one pipeline in the pilot. Deals in the others are set aside.")
    list_before_template = "inkader/config/sync.html"
    list_display = ["label", "in_pilot"]
    fields = ["label", "pipeline_id", "in_pilot"]
    fixed_once_added = ("pipeline_id",)


@page(Can.OPERATE, post_only=True)
def sync(request: HttpRequest) -> HttpResponse:
    try:
        pipelines.sync(actor=actor_of(request))
        properties.sync()
    except CrmError as error:
        messages.error(request, _("Nothing was synced. %(why)s") % {"why": explain(error.code)})
    else:
        messages.success(request, _("Pipelines, stages and reps are up to date."))
    return back(request)


urlpatterns = [path("stages/sync/", sync, name="stages_sync")]
