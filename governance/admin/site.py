"""The admin site, and what a page on it needs."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ObjectDoesNotExist, PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.decorators import method_decorator
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from unfold.sites import UnfoldAdminSite

from governance.access import people
from governance.access.changes import passwords_are_off
from governance.actors import Actor, Can, for_user
from governance.errors import Forbidden, ServiceError
from governance.policy import snapshots

View = Callable[..., HttpResponseBase]

# What someone who has given only their password can reach.
CODE_PAGE, ENROL_PAGE = "authenticator_code", "authenticator"


class Site(UnfoldAdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        return for_user(request.user).can(Can.VIEW)

    def admin_view(self, view: View, cacheable: bool = False) -> View:
        """Every admin page asks for a code that is owed, and uses the company's time zone."""

        @wraps(view)
        def under_one_policy(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            with snapshots.held() if request.method == "GET" else nullcontext():
                return local(request, *args, **kwargs)

        def local(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            owed, match = step_owed(request), request.resolver_match
            if owed and not (match and match.url_name in (owed, "logout")):
                wanted = (
                    request.get_full_path() if request.method == "GET" else reverse("admin:index")
                )
                return redirect_to_login(wanted, reverse(owed))
            with timezone.override(snapshots.current().zone):
                response = view(request, *args, **kwargs)
                return response.render() if isinstance(response, TemplateResponse) else response

        protected: View = super().admin_view(under_one_policy, cacheable)
        return protected

    def get_urls(self) -> list[Any]:
        unused = ("autocomplete", "view_on_site")
        return [url for url in super().get_urls() if getattr(url, "name", "") not in unused]

    def app_index(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("admin:index")

    @method_decorator(never_cache)
    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {"provider": settings.OIDC, "passwords_off": passwords_are_off()}
        if context["passwords_off"] and request.method == "POST":
            return redirect(request.get_full_path())
        response: HttpResponse = super().login(request, context | (extra_context or {}))
        if _succeeded(request, response):
            people.audit_sign_in(for_user(request.user), "password")
        return response

    @transaction.atomic
    def password_change(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response: HttpResponse = super().password_change(request, extra_context)
        if _succeeded(request, response):
            people.audit_own_password(actor_of(request))
        return response


def _succeeded(request: HttpRequest, response: HttpResponse) -> bool:
    return request.method == "POST" and isinstance(response, HttpResponseRedirect)


site = Site()


def actor_of(request: HttpRequest) -> Actor:
    """Who is signed in. They have no rights while they owe an authenticator code."""
    actor = for_user(request.user)
    return replace(actor, rights=frozenset()) if step_owed(request) else actor


def step_owed(request: HttpRequest) -> str:
    """The name of the page that must complete this sign-in, if any. Worked out once a request."""
    user = request.user
    if not user.is_authenticated or getattr(user, "otp_device", None):
        return ""
    if "step_owed" not in vars(request):
        if people.has_authenticator(user):
            vars(request)["step_owed"] = CODE_PAGE
        else:
            vars(request)["step_owed"] = ENROL_PAGE if snapshots.current().require_totp else ""
    return str(vars(request)["step_owed"])


def page(right: Can, *, post_only: bool = False) -> Callable[[View], View]:
    """Make a view an admin page for those with `right`.

    A service's refusal of a POST is shown as a message on the page that the person came from.
    """

    def decorate(view: View) -> View:
        allowed = require_POST(view) if post_only else view

        @wraps(view)
        def checked(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            try:
                actor_of(request).require(right)
                return allowed(request, *args, **kwargs)
            except Forbidden as refusal:
                raise PermissionDenied from refusal
            except ObjectDoesNotExist as missing:
                raise Http404 from missing
            except ServiceError as refusal:
                messages.error(request, str(refusal))
                return back(request) if request.method == "POST" else redirect("admin:index")

        return site.admin_view(checked)

    return decorate


def finish(request: HttpRequest, message: Any, to: str, *args: Any) -> HttpResponse:
    """Go to the page `to`, which says that it worked."""
    messages.success(request, message)
    return redirect(to, *args)


def local_path(wanted: str) -> str:
    """Where to go after signing in: never to another site."""
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    return wanted if is_ours else reverse("admin:index")


def back(request: HttpRequest) -> HttpResponse:
    origin = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(origin, request.get_host())
    return redirect(origin if is_ours else "admin:index")


def render(request: HttpRequest, template: str, title: Any, **context: Any) -> TemplateResponse:
    """Render a template that extends `inkader/page.html`."""
    request.current_app = site.name
    return TemplateResponse(
        request, template, site.each_context(request) | {"title": title} | context
    )
