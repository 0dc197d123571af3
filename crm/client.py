"""One HTTP call to HubSpot through its SDK: paced, timed, validated and never repeated."""

import functools
import json
import re
import ssl
from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import urlencode

from django.conf import settings
from pydantic import BaseModel, Field
from urllib3 import exceptions as transport

from crm import pacing
from crm.errors import Code, CrmError
from governance.host import outbound, pool
from governance.text import storable

API_VERSION = "2026-09"
OBJECTS = f"/crm/objects/{API_VERSION}"
ASSOCIATIONS = f"/crm/associations/{API_VERSION}"
PIPELINES = f"/crm/pipelines/{API_VERSION}"
OWNERS = f"/crm/owners/{API_VERSION}"

TIMEOUT = 8.0
KEPT_CONNECTIONS = 64

_CODES: dict[int, Code] = {
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    408: "timeout",
    423: "locked",
    429: "rate_limited",
    477: "moving",
}
# Seconds to wait when HubSpot does not say: by status, and for a 429 by the limit that was hit.
_WAITS = {423: 2.0, 429: 10.0, 477: 60.0}
_POLICY_WAITS = {"SECONDLY": 1.0, "DAILY": 600.0}
_LONGEST_RETRY_AFTER = 86_400.0
_UNSTORABLE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")

Shape = TypeVar("Shape", bound=BaseModel)


def call(
    shape: type[Shape],
    method: str,
    path: str,
    *,
    query: Mapping[str, str] | None = None,
    body: Mapping[str, Any] | None = None,
    timeout: float = TIMEOUT,
) -> Shape:
    """Make one call that changes nothing, and check that the answer has this shape."""
    wait_for_turn(search=path.endswith("/search"))
    return validated(shape, send(method, path, query=query, body=body, timeout=timeout))


def wait_for_turn(*, search: bool = False) -> None:
    from crm import portals  # it asks HubSpot through this module

    _connection()  # An install with no token should hear so at once.
    if not pacing.take_slot(search=search, token=portals.fingerprint()):
        portals.require_ours()


def credentials() -> tuple[str, str]:
    """Where HubSpot is reached, and with which token."""
    return settings.HUBSPOT_BASE_URL.rstrip("/"), (settings.HUBSPOT_ACCESS_TOKEN or "").strip()


@pool.waiting()
def send(
    method: str,
    path: str,
    *,
    query: Mapping[str, str] | None = None,
    body: Mapping[str, Any] | None = None,
    timeout: float,
    write: bool = False,
) -> Any:
    """Send one request, in a turn already waited for, and return its JSON."""
    try:
        response = _connection().call_api(
            # The SDK would escape the commas, which urllib3 then checks byte by byte, twice.
            f"{path}?{urlencode(query, safe=',')}" if query else path,
            method,
            body=body,
            auth_settings=["oauth2"],
            _preload_content=False,
            _request_timeout=float(timeout),
        )
        data = response.data
    except _Rejected as rejected:
        raise _error_from(rejected.error, write=write) from None
    # A refused connection is a kind of connect timeout to urllib3.
    except (transport.ConnectTimeoutError, transport.LocationValueError):
        raise CrmError("unreachable") from None
    # urllib3 also blames the proxy for a connection that broke after the request had left.
    except transport.ProxyError as error:
        if isinstance(error.original_error, transport.ConnectTimeoutError):
            raise CrmError("unreachable") from None
        raise CrmError("dropped", may_have_landed=write) from None
    except transport.TimeoutError:
        raise CrmError("timeout", may_have_landed=write) from None
    except (transport.HTTPError, OSError):
        raise CrmError("dropped", may_have_landed=write) from None
    pacing.learn_quota(response.headers.get("X-HubSpot-RateLimit-Daily", ""))
    if response.status == 204:
        return {}
    try:
        return _decoded(data)
    except ValueError:
        raise CrmError("bad_response", status=response.status, may_have_landed=write) from None


def validated(shape: type[Shape], data: Any, *, write: bool = False) -> Shape:
    try:
        return shape.model_validate(data)
    except ValueError:
        raise CrmError("bad_response", may_have_landed=write) from None


class _Rejected(Exception):
    """Carries the SDK's error past its own handler, which fails on a body that is not UTF-8."""

    def __init__(self, error: Any) -> None:
        super().__init__()
        self.error = error


def _connection() -> Any:
    base_url, token = credentials()
    # A token that cannot be a header would otherwise be quoted in a traceback.
    if not (token and token.isascii() and token.isprintable()):
        raise CrmError("not_configured")
    return _api_client(base_url, token)


@functools.lru_cache(maxsize=4)
def _api_client(base_url: str, token: str) -> Any:
    # Each of the SDK's packages has the same client; this one is small. Imported here so that
    # commands which never call HubSpot do not pay for it.
    from hubspot.crm.owners import ApiClient, ApiException, Configuration

    class Client(ApiClient):
        def request(self, *args: Any, **kwargs: Any) -> Any:
            try:
                return super().request(*args, **kwargs)
            except ApiException as error:
                raise _Rejected(error) from None

    configuration = Configuration(host=base_url)
    configuration.access_token = token
    configuration.retries = False
    configuration.connection_pool_maxsize = KEPT_CONNECTIONS
    if proxy := outbound.proxy_for(base_url):
        configuration.proxy, configuration.proxy_headers = proxy.url, proxy.headers
    client = Client(configuration)
    client.user_agent = "Inkader"
    return client


def _decoded(data: bytes) -> Any:
    text = data.decode(errors="replace")
    value = json.loads(text)
    return storable(value, "?") if _UNSTORABLE.search(text) else value


class _Reason(BaseModel):
    message: str | None = None
    code: Any = None
    context: Any = None

    @property
    def missing(self) -> list[str]:
        if self.code != "MISSING_CONDITIONAL_REQUIRED_PROPERTY" or not isinstance(
            self.context, dict
        ):
            return []
        names = self.context.get("propertyName") or []
        return list(map(str, names if isinstance(names, list) else [names]))


class _Problem(_Reason):
    policy: str | None = Field(default=None, alias="policyName")
    errors: list[_Reason] | None = None

    @property
    def detail(self) -> str:
        messages = (reason.message for reason in (self, *(self.errors or ())))
        return " ".join(dict.fromkeys(filter(None, messages)))


def _error_from(error: Any, *, write: bool) -> CrmError:
    status: int = error.status
    if not status:
        return _tls_error(error.__context__, write=write)
    try:
        problem = _Problem.model_validate(_decoded(error.body))
    except ValueError:
        problem = _Problem()  # Gateways answer in HTML.

    refusal = 400 <= status < 500 and status != 408
    other: Code = "refused" if refusal else "server_error" if status >= 500 else "bad_response"
    header = error.headers.get("Retry-After", "").strip()
    wait = _POLICY_WAITS.get(problem.policy or "", _WAITS.get(status))
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header):
        wait = min(float(header), _LONGEST_RETRY_AFTER)
    if wait and status in (429, 477):
        pacing.back_off(wait)
    return CrmError(
        _CODES.get(status, other),
        status=status,
        retry_after=wait,
        may_have_landed=write and not refusal,
        detail=problem.detail,
        missing=tuple(name for reason in problem.errors or () for name in reason.missing),
    )


def _tls_error(cause: BaseException | None, *, write: bool) -> CrmError:
    # Only a refused certificate proves that the request never left.
    if cause and any(isinstance(arg, ssl.SSLCertVerificationError) for arg in cause.args):
        return CrmError("unreachable", detail=str(cause))
    return CrmError("dropped", may_have_landed=write)
