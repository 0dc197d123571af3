"""Signing in through the provider, and the page on which a person connects their account."""

from collections.abc import Callable
from datetime import datetime, time, timedelta
from functools import wraps
from typing import Any

from django import shortcuts
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from governance.access import identities, invitations, mailboxes, oidc, people
from governance.access.tokens import digest_of
from governance.actors import Can, for_user
from governance.admin.site import actor_of, finish, local_path, page, render
from governance.errors import ServiceError
from governance.policy import snapshots

SESSIONS_END_AT = time(4)  # when hardly anyone is at work


def _public(view: Callable[[HttpRequest], HttpResponse]) -> Callable[..., HttpResponse]:
    @never_cache
    @require_GET
    @wraps(view)
    def explained(request: HttpRequest) -> HttpResponse:
        if settings.OIDC is None:
            raise Http404
        try:
            return view(request)
        except ServiceError as refusal:
            return _refused(request, refusal)

    return explained


def _refused(request: HttpRequest, refusal: ServiceError) -> HttpResponse:
    status = 503 if isinstance(refusal, oidc.ProviderError) and refusal.is_passing else 403
    context = {"problem": refusal}
    return shortcuts.render(request, "inkader/people/refused.html", context, status=status)


@_public
def login(request: HttpRequest) -> HttpResponse:
    purpose = {"next": local_path(request.GET.get("next", ""))}
    if "invitation" not in request.GET:
        return redirect(oidc.begin(request, purpose, to_send=False))
    purpose["invitation"] = digest_of(request.GET["invitation"])  # the session is stored
    user = invitations.invited_by(purpose["invitation"])
    to_send = mailboxes.is_offered_to(user)
    return redirect(oidc.begin(request, purpose, to_send=to_send, hint=user.email))


@_public
def callback(request: HttpRequest) -> HttpResponse:
    purpose = oidc.purpose_of(request)
    if "connect" in purpose:
        return _connect(request, purpose)
    account = oidc.finish(request)
    if "invitation" in purpose:
        user = identities.accept_invitation(purpose["invitation"], account)
        _warn_unless_connected(request, user)
    else:
        user = identities.recognise(account)
    sign_in(request, user, "provider")
    # The provider does not say when it closes an account, so she has to come past it every day.
    policy = snapshots.current()
    tomorrow = policy.day_of(timezone.now()) + timedelta(days=1)
    request.session.set_expiry(datetime.combine(tomorrow, SESSIONS_END_AT, policy.zone))
    return redirect(purpose["next"])


def sign_in(request: HttpRequest, user: User, means: str) -> None:
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
    people.audit_sign_in(for_user(user), means)


def leave_to_connect(request: HttpRequest, *, back_to: str) -> HttpResponse:
    actor, purpose = actor_of(request), {"connect": True, "next": back_to}
    assert actor.user
    to_send = mailboxes.is_offered_to(actor.user)
    return redirect(oidc.begin(request, purpose, to_send=to_send, hint=actor.user.email))


def _connect(request: HttpRequest, purpose: dict[str, Any]) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Can.VIEW)
    assert actor.user
    try:
        identities.connect(oidc.finish(request), actor=actor)
    except ServiceError as refusal:
        messages.error(request, str(refusal))
    else:
        if not _warn_unless_connected(request, actor.user):
            messages.success(request, _("Your account is connected."))
    return redirect(purpose["next"])


def _warn_unless_connected(request: HttpRequest, user: User) -> bool:
    mailbox = mailboxes.of(user.pk)
    is_working = mailbox is not None and mailboxes.is_working(mailbox)
    if is_missing := mailboxes.is_offered_to(user) and not is_working:
        messages.warning(
            request,
            _("You can sign in, but did not let Inkader send as you. See “Your account”."),
        )
    return is_missing


@page(Can.VIEW)
def account(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    assert actor.user
    if request.method == "POST":
        return leave_to_connect(request, back_to=reverse("account"))
    mailbox = mailboxes.of(actor.user.pk)
    return render(
        request,
        "inkader/people/account.html",
        _("Your account"),
        provider=settings.OIDC,
        identity=identities.bound().filter(user=actor.user).first(),
        mailbox=mailbox,
        is_working=mailbox and mailboxes.is_working(mailbox),
    )


@page(Can.VIEW, post_only=True)
def disconnect(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    assert actor.user
    mailboxes.disconnect(actor.user, actor=actor)
    return finish(request, _("Inkader can no longer send from your mailbox."), "account")


public_urls = [
    path("login/", login, name="oidc_login"),
    path("callback/", callback, name="oidc_callback"),
]
urlpatterns = [
    path("account/", account, name="account"),
    path("account/disconnect/", disconnect, name="mailbox_disconnect"),
]
