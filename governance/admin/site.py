"""The admin site, and what a page on it needs."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.core.exceptions import ObjectDoesNotExist, PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from unfold.sites import UnfoldAdminSite

from governance import policy
from governance.actors import Actor, Can, for_user
from governance.errors import Forbidden, Refused

View = Callable[..., HttpResponseBase]


class Site(UnfoldAdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        return actor_of(request).can(Can.VIEW)

    def admin_view(self, view: View, cacheable: bool = False) -> View:
        """Every admin page shows and reads times in the company's time zone."""

        @wraps(view)
        def local(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            with timezone.override(policy.current().zone):
                response = view(request, *args, **kwargs)
                return response.render() if isinstance(response, TemplateResponse) else response

        protected: View = super().admin_view(local, cacheable)
        return protected


site = Site()


def actor_of(request: HttpRequest) -> Actor:
    return for_user(request.user)


def page(right: Can) -> Callable[[View], View]:
    """Make a view an admin page for those with `right`.

    A service's refusal of a POST is shown as a message on the page that the person came from.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            try:
                actor_of(request).require(right)
                return view(request, *args, **kwargs)
            except Forbidden as refusal:
                raise PermissionDenied from refusal
            except ObjectDoesNotExist as missing:
                raise Http404 from missing
            except Refused as refusal:
                messages.error(request, str(refusal))
                return back(request) if request.method == "POST" else redirect("/admin/")

        return site.admin_view(checked)

    return decorate


def back(request: HttpRequest) -> HttpResponse:
    origin = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(origin, request.get_host())
    return redirect(origin if is_ours else "/admin/")


def render(request: HttpRequest, template: str, title: Any, **context: Any) -> TemplateResponse:
    """Render a template that extends `inkader/page.html`."""
    request.current_app = site.name
    return TemplateResponse(
        request, template, site.each_context(request) | {"title": title} | context
    )
