"""In the demo only: what its stand-ins caught instead of delivering."""

from email import message_from_bytes, policy
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path
from django.utils.translation import gettext as _

from agents.mail.headers import moment
from governance.actors import Can
from governance.admin.site import page, render

NEWEST, SHOWN = 200, 20


@page(Can.VIEW)
def sent(request: HttpRequest) -> HttpResponse:
    if not settings.IS_DEMO:
        raise Http404
    files = sorted((settings.DATA_DIR / "sandbox" / "mail").glob("*.eml"), reverse=True)
    mails = [_read(file.read_bytes()) for file in files[:NEWEST]]
    groups = {
        heading: [mail for mail in mails if mail["is_draft"] == is_draft][:SHOWN]
        for heading, is_draft in ((_("To customers"), True), (_("To colleagues"), False))
    }
    return render(request, "inkader/demo/sent.html", _("Sent in this demo"), groups=groups)


def _read(raw: bytes) -> dict[str, Any]:
    message = message_from_bytes(raw, policy=policy.default)
    body = message.get_body(["plain"])
    headers = {name.lower(): str(message.get(name, "")) for name in ("From", "To", "Cc", "Subject")}
    return headers | {
        "is_draft": "X-Drafted-By" in message,
        "at": moment(str(message.get("Date", ""))),
        "text": body.get_content() if body else "",
        "files": [part.get_filename() for part in message.iter_attachments()],
    }


urlpatterns = [path("demo/sent/", sent, name="demo_sent")]
