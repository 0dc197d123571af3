"""What a monitor reads."""

from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from agents import health


@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    parts = health.parts()
    return JsonResponse(
        {name: "ok" if alive else "down" for name, alive in parts.items()},
        status=200 if all(parts.values()) else 503,
    )


urlpatterns = [path("healthz", healthz, name="healthz")]
