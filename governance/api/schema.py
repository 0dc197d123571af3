"""The OpenAPI document."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import translation
from django.views.decorators.http import require_safe
from drf_spectacular.authentication import TokenScheme
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.renderers import OpenApiJsonRenderer

from governance.actors import RIGHTS
from governance.api.errors import ErrorSerializer


class BearerScheme(TokenScheme):  # type: ignore[no-untyped-call,unused-ignore]
    target_class = "governance.api.access.BearerToken"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class RouteSchema(AutoSchema):
    """Adds to each operation the roles that may use it, and the shape of its errors."""

    view: Any

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation is None:
            return None
        rights = self.view.rights_for(self.method)
        roles = ", ".join(f"`{role}`" for role, held in RIGHTS.items() if held.intersection(rights))
        operation["description"] = f"{operation.get('description', '')}\n\nRoles: {roles}.".strip()
        error = {"schema": self.resolve_serializer(ErrorSerializer(), "response").ref}
        for statuses, meaning in (("4XX", "Refused"), ("5XX", "Failed")):
            operation["responses"][statuses] = {
                "description": meaning,
                "content": {"application/json": error},
            }
        return operation


@require_safe
def document(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_rendered(), content_type="application/json")


@cache
def _rendered() -> bytes:
    """Made once: it takes a second, and anyone may ask for it."""
    with translation.override("en"):
        schema = SchemaGenerator().get_schema(public=True)
        return bytes(OpenApiJsonRenderer().render(schema, renderer_context={}))
