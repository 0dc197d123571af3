"""The set-up check's findings on the Slack app, from what the scheduler has seen of it."""

from django.conf import settings
from django.utils.translation import gettext as _

from agents.delivery import slack_workspace
from agents.models import SlackAccount, SlackMessage
from agents.operations.findings import Finding, advice, failed, ok
from governance.access.owners import people_with
from governance.actors import Can, name_of
from governance.host.environment import is_loopback
from governance.models import Marker

PAGE = "slack"


def findings() -> dict[str, Finding]:
    found = {_("Slack app"): app()} if settings.SLACK_APP else {}
    stuck = SlackMessage.objects.filter(withdrawn=True).exclude(channel="")
    if settings.SLACK_APP and not Marker.read(slack_workspace.PAUSED):
        stuck = stuck.exclude(error="")
    if count := stuck.count():
        found[_("Messages left in Slack")] = failed(
            _("Messages that should be gone from Slack, and are not yet: %s.") % count,
            _("Inkader deletes them as soon as the Slack app works."),
            PAGE,
        )
    return found


def app() -> Finding:
    ours, problem = slack_workspace.current(), slack_workspace.connection_problem()
    mend = _("Check the app's two tokens, that it has the manifest's scopes, and the scheduler.")
    if ours is None or problem is not None:
        found = _("Slack is not connected, so buttons and /inkader do nothing.")
        return failed(f"{found} {problem or ''}".strip(), mend, PAGE)
    refused = SlackMessage.objects.exclude(error="").values_list("error", flat=True).first()
    if code := Marker.read(slack_workspace.PAUSED, {}).get("code") or refused:
        return failed(_("Slack does not take a message: %s") % code, mend, PAGE)
    missing = SlackAccount.objects.filter(member="", user__in=people_with(Can.REVIEW))
    if names := ", ".join(name_of(each.user) for each in missing.select_related("user")):
        return advice(
            _("Not found in Slack: %s.") % names,
            _("Give them the same address in Inkader and in Slack. A guest does not count."),
            PAGE,
        )
    if is_loopback(settings.PUBLIC_URL) and not settings.IS_DEMO:
        return advice(
            _("A message's link opens only on this server."),
            _("Set INKADER_PUBLIC_URL to an address that people's phones can reach."),
        )
    return ok(_("Connected to the workspace %s.") % ours.name)
