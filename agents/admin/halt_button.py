"""The halt page: one small request, no JavaScript, and as little as possible that can be down."""

from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import path
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods
from redis import RedisError

from agents.operations import halt_overview
from governance import killswitch
from governance.access import bookmarks
from governance.actors import Actor, Can, for_user
from governance.admin.site import actor_of
from governance.containment import halts
from governance.errors import ServiceError
from governance.host.store import HURRIED, redis
from governance.text import storable

MAX_SEARCH = 60


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def signed_in(request: HttpRequest) -> HttpResponse:
    """A password is enough to halt everything. Customers show only after a whole sign-in."""
    try:
        actor, in_full = for_user(request.user), actor_of(request).can(Can.VIEW)
    except DatabaseError:
        problem = _("The database is down, so nobody can sign in. Halt with a phone bookmark.")
        return _page(_state() | {"problem": problem}, status=503)
    if not actor.can(Can.HALT):
        return redirect_to_login(request.path)
    return _serve(request, actor, {"csrf_token": get_token(request), "in_full": in_full})


@csrf_exempt  # a forger would need the secret token in the URL
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def bookmarked(request: HttpRequest, token: str) -> HttpResponse:
    actor = bookmarks.actor_for(token)
    if actor is None:
        problem = _("This bookmark no longer works. Sign in to halt, and ask for a new one.")
        return _page({"problem": problem, "offer_sign_in": True}, status=403)
    return _serve(request, actor, {"in_full": False})


def _serve(request: HttpRequest, actor: Actor, context: dict[str, Any]) -> HttpResponse:
    status = 200
    if request.method == "POST":
        # "company-12 Tulpenhof": a button can send only one value.
        customer, _space, name = request.POST.get("customer", "").strip().partition(" ")
        if customer and not context["in_full"]:
            status, context["problem"] = 403, _("Sign in to halt one customer.")
        else:
            reason = request.POST.get("reason", "")
            try:
                halts.halt(actor=actor, reason=reason, customer=customer, customer_name=name)
            except ServiceError as refusal:
                status, context["problem"] = 400, str(refusal)
            except DatabaseError:
                status, context["problem"] = 503, _("The halt could not be stored. Try again.")
            else:
                return redirect(request.path)
    words = storable(request.GET.get("q", "")).strip()[:MAX_SEARCH]
    if words and context["in_full"]:
        context |= {"words": words, "matches": halt_overview.find_customers(words)}
    return _page(context | _state() | {"may_halt": True}, status=status)


def _state() -> dict[str, Any]:
    try:
        state = "halted" if redis(HURRIED).get(killswitch.GLOBAL_KEY) == b"1" else "running"
    except RedisError:
        state = "unreadable"
    on_file = {row.customer: row for row in halts.on_file()}
    state = "halted" if "" in on_file else state
    try:
        rows = on_file | {row.customer: row for row in halts.open_halts()}
        covered = [*rows] if state == "running" else [""]
        calls = halt_overview.calls_under_way(covered) if covered else None
    except DatabaseError:
        return {"state": state, "no_database": True}
    everything = rows.pop("", None)
    return {
        "state": "halted" if everything else state,
        "halt": everything,
        "customers": list(rows.values()),
        "calls": calls,
    }


def _page(context: dict[str, Any], status: int) -> HttpResponse:
    # Without the request, so that no context processor reaches for the session.
    return HttpResponse(render_to_string("inkader/halts/button.html", context), status=status)


urlpatterns = [
    path("", signed_in, name="halt"),
    path("<str:token>/", bookmarked, name="halt_bookmark"),
]
