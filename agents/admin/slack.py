"""The Slack page: setting the app up, who is who there, and the switch for deciding."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils.translation import gettext as _

from agents.delivery import slack_workspace
from agents.operations import slack_check
from agents.slack import MANIFEST
from governance.access.owners import people_with
from governance.actors import Can
from governance.admin.site import actor_of, finish, page, render
from governance.privacy.vault import SHORT_LIFE


@page(Can.VIEW)
def overview(request: HttpRequest) -> HttpResponse:
    return render(
        request,
        "inkader/slack/overview.html",
        "Slack",
        finding=settings.SLACK_APP and slack_check.app(),
        workspace=slack_workspace.current(),
        deciding=slack_workspace.allows_deciding(),
        people=people_with(Can.HALT).select_related("slackaccount"),
        manifest=MANIFEST.read_text(),
        days=SHORT_LIFE.days,
    )


@page(Can.OPERATE, post_only=True)
def switch(request: HttpRequest, on: bool) -> HttpResponse:
    slack_workspace.switch_deciding(
        on=on, actor=actor_of(request), reason=request.POST.get("reason", "")
    )
    said = _("Deciding from Slack is on.") if on else _("Deciding from Slack is off.")
    return finish(request, said, "slack")


urlpatterns = [
    path("slack/", overview, name="slack"),
    path("slack/on/", switch, {"on": True}, name="slack-on"),
    path("slack/off/", switch, {"on": False}, name="slack-off"),
]
