"""The one shape of every error."""

import logging
import math
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.db import IntegrityError, InterfaceError, OperationalError
from django.http import Http404, HttpRequest, JsonResponse
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from psycopg.errors import DiskFull
from rest_framework import exceptions, serializers

from governance.errors import Forbidden, Invalid, ServiceError

logger = logging.getLogger(__name__)

STATUS_OF_CODE = {"too_large": 413, "agent_hourly_cap": 429}
MOST_PROBLEMS = 10


class ErrorSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    message = serializers.CharField()
    field = serializers.CharField(allow_null=True, help_text="The first field at fault.")
    worth_retrying = serializers.BooleanField(help_text="Whether the same request may work later.")
    retry_after = serializers.IntegerField(allow_null=True, help_text="Seconds to wait first.")


def failure(
    status: int, code: str, message: object, field: str = "", wait: float | None = None
) -> JsonResponse:
    seconds = None if wait is None else max(1, math.ceil(wait))
    response = JsonResponse(
        {
            "code": code,
            "message": str(message),
            "field": field or None,
            "worth_retrying": seconds is not None,
            "retry_after": seconds,
        },
        status=status,
    )
    if seconds:
        response["Retry-After"] = seconds
    if status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def respond(error: Exception, context: object = None) -> JsonResponse:
    match error:
        case ServiceError():
            usual = {Invalid: 400, Forbidden: 403}
            status = next((usual[kind] for kind in usual if isinstance(error, kind)), 409)
            status = STATUS_OF_CODE.get(error.code, status)
            message = f"{error.field}: {error}" if error.field else error
            return failure(status, error.code, message, error.field, error.retry_after)
        case exceptions.ValidationError():
            problems = list(_problems(error.detail))[:MOST_PROBLEMS]
            lines = (f"{name}: {text}" if name else text for name, text in problems)
            return failure(400, "invalid", " ".join(lines), problems[0][0])
        case exceptions.APIException():
            wait = getattr(error, "wait", None)
            return failure(error.status_code, error.default_code, error.detail, wait=wait)
        case Http404() | ObjectDoesNotExist():
            return failure(404, "not_found", _("There is no such record."))
        case IntegrityError():
            return failure(409, "conflict", _("This clashes with another record."))
        case OperationalError(__cause__=DiskFull()):
            logger.error("The database's disk is full", exc_info=error)
            return failure(503, "disk_full", _("The database's disk is full."), wait=60)
        case OperationalError() | InterfaceError():
            logger.error("The database does not answer", exc_info=error)
            return failure(503, "no_database", _("The database does not answer."), wait=5)
    logger.error("An API request failed", exc_info=error)
    return failure(500, "server_error", _("Inkader had an error. Its log has the details."))


@csrf_exempt
def unknown_route(request: HttpRequest) -> JsonResponse:
    message = _("There is no such route. Routes end with a slash; /api/docs/ lists them.")
    return failure(404, "unknown_route", message)


def _problems(detail: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each message with the dotted path of its field, such as `steps.0.tool`."""
    if isinstance(detail, str):
        yield path, detail
        return
    for key, inner in detail.items() if isinstance(detail, dict) else enumerate(detail):
        unnamed = key == "non_field_errors" or (isinstance(detail, list) and isinstance(inner, str))
        yield from _problems(inner, path if unnamed else f"{path}.{key}".removeprefix("."))
