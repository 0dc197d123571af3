"""Pages that belong together, as Unfold's tabs, and the links in the account menu."""

from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext as _

from governance.actors import Can
from governance.admin.site import actor_of


def tabs(request: HttpRequest) -> list[dict[str, Any]]:
    access = [(_("Reps"), "governance/rep"), (_("Users"), "people")]
    if actor_of(request).can(Can.OPERATE):
        access.append((_("API tokens"), "tokens"))
    return [
        {
            "models": [{"name": "governance.policy", "detail": True}, "governance.modelprice"],
            "items": _links(
                (_("Policy"), "governance/policy"), (_("Model prices"), "governance/modelprice")
            ),
        },
        {
            "models": ["governance.stage", "governance.pipeline"],
            "items": _links(
                (_("Stages"), "governance/stage"), (_("Pipelines"), "governance/pipeline")
            ),
        },
        {
            "page": "access",
            "models": ["governance.rep", "governance.outsideagent"],
            "items": _links(*access, (_("Outside agents"), "governance/outsideagent")),
        },
    ]


def account_links(request: HttpRequest) -> list[dict[str, str]]:
    return _links(
        (_("Change password"), "password_change"), (_("Authenticator app"), "authenticator")
    )


def _links(*pages: tuple[str, str]) -> list[dict[str, str]]:
    return [{"title": title, "link": f"/admin/{where}/"} for title, where in pages]
