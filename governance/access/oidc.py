"""Talking to the sign-in provider: OpenID Connect with state, nonce and PKCE, through Authlib."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from governance.errors import Conflict
from governance.host.provider import DISCOVERY, Provider, Vendor
from governance.text import storable

TIMEOUT = 5
SIGN_IN_SCOPES = "openid email profile"
# Each lets Inkader send as the person who consents. Neither lets it read a mailbox.
SEND_SCOPES = {
    Vendor.MICROSOFT: "Mail.Send",
    Vendor.GOOGLE: "https://www.googleapis.com/auth/gmail.send",
}


class ProviderError(Conflict):
    """The provider refused or could not be reached. `code` is OAuth's name for the error."""

    code = "unreachable"

    @property
    def is_passing(self) -> bool:
        return self.code in (ProviderError.code, "temporarily_unavailable", "server_error")


@dataclass(frozen=True)
class Account:
    """Whom the provider vouches for."""

    subject: str
    address: str
    claims: Mapping[str, Any]
    tokens: dict[str, Any] | None = field(repr=False)  # only if they let Inkader send


def provider() -> Provider:
    if settings.OIDC is None:
        raise Conflict(_("No sign-in provider is set."), code="no_provider")
    configured: Provider = settings.OIDC
    return configured


def redirect_uri() -> str:
    return f"{settings.PUBLIC_URL}{reverse('oidc_callback')}"


def begin(request: HttpRequest, purpose: dict[str, Any], *, to_send: bool, hint: str = "") -> str:
    """Where to send the browser. `purpose_of` gives `purpose` back when it returns."""
    vendor, asked = provider().vendor, {"scope": SIGN_IN_SCOPES, "prompt": "select_account"}
    if to_send and vendor == Vendor.MICROSOFT:
        asked["scope"] += f" offline_access {SEND_SCOPES[vendor]}"
    elif to_send and vendor == Vendor.GOOGLE:
        # Google hands out a refresh token only right after it has shown its consent page.
        asked["scope"] += f" {SEND_SCOPES[vendor]}"
        asked |= {"access_type": "offline", "prompt": "consent"}
    elif vendor is None:
        del asked["prompt"]  # a provider that lacks it may refuse the request
    if hint:
        asked["login_hint"] = hint
    client, back = _client(provider()), redirect_uri()
    with _talking():
        started = client.create_authorization_url(back, **asked)
    client.save_authorize_data(request, redirect_uri=back, purpose=purpose, **started)
    return str(started["url"])


def purpose_of(request: HttpRequest) -> dict[str, Any]:
    """Why this browser went to the provider. An answer that it did not ask for is refused."""
    saved = _client(provider()).framework.get_state_data(request.session, request.GET.get("state"))
    if not saved and "error" in request.GET and "state" not in request.GET:
        # Some providers leave the state out of a refusal. Anyone can make such a link, so its
        # words are not shown.
        message = _("%(provider)s did not sign you in: it was cancelled or refused.")
        raise Conflict(message % {"provider": provider().name}, code="access_denied")
    if not saved:
        message = _("This sign-in was begun in another browser, or too long ago. Start again.")
        raise Conflict(message, code="unknown_state")
    return dict(saved["purpose"])


def finish(request: HttpRequest) -> Account:
    """Trade the code for tokens, and check the ID token's signature, issuer, audience and nonce."""
    ours = provider()
    # Google documents both spellings of its issuer.
    issuers = [ours.issuer, ours.issuer.removeprefix("https://")]
    options = {"iss": {"values": issuers}} if ours.vendor == Vendor.GOOGLE else None
    with _talking():
        answer = _client(ours).authorize_access_token(request, claims_options=options)
    claims = answer["userinfo"] if "id_token" in answer else {}
    # Microsoft's `sub` differs for each app registration, and its `email` is optional.
    is_microsoft = ours.vendor == Vendor.MICROSOFT
    subject = claims.get("oid" if is_microsoft else "sub")
    address = str(claims.get("email") or (is_microsoft and claims.get("preferred_username")) or "")
    if not subject:
        raise ProviderError(_("The provider did not say who you are."), code="no_subject")
    tokens = _tokens(answer) if _lets_send(answer, ours) else None
    return Account(str(subject), address.lower() if "@" in address else "", claims, tokens)


def refresh(refresh_token: str) -> dict[str, Any]:
    from authlib.integrations.requests_client import OAuth2Session

    ours = provider()
    endpoint = discover()["token_endpoint"]
    session = OAuth2Session(ours.client_id, ours.client_secret, **_options(ours))
    with _talking(), session:
        return _tokens(session.refresh_token(endpoint, refresh_token))


def discover() -> dict[str, Any]:
    with _talking():
        return dict(_client(provider()).load_server_metadata())


def _lets_send(answer: Mapping[str, Any], ours: Provider) -> bool:
    """Google lets a person untick a scope. Microsoft may put Graph's address before one."""
    if ours.vendor is None or not answer.get("refresh_token"):
        return False
    granted = str(answer.get("scope", SEND_SCOPES[ours.vendor])).lower().split()
    wanted = SEND_SCOPES[ours.vendor].lower()
    return any(scope == wanted or scope.endswith(f"/{wanted}") for scope in granted)


def _tokens(answer: Mapping[str, Any]) -> dict[str, Any]:
    return {name: answer.get(name) for name in ("access_token", "refresh_token", "expires_at")}


def _options(ours: Provider) -> dict[str, Any]:
    method = "client_secret_post" if ours.vendor else "client_secret_basic"
    return {"token_endpoint_auth_method": method, "default_timeout": TIMEOUT}


@cache
def _client(ours: Provider) -> Any:
    """It remembers the provider's endpoints and keys."""
    from authlib.integrations.django_client import OAuth  # most processes never need it

    return OAuth().register(
        "provider",
        client_id=ours.client_id,
        client_secret=ours.client_secret,
        server_metadata_url=ours.issuer + DISCOVERY,
        client_kwargs=_options(ours) | {"code_challenge_method": "S256"},
    )


@contextmanager
def _talking() -> Iterator[None]:
    from authlib.common.errors import AuthlibBaseError

    values = {"provider": provider().name}
    try:
        yield
    except AuthlibBaseError as error:
        values["words"] = storable(f"{error.error} {error.description or ''}".strip())[:400]
        message = _("%(provider)s refused: %(words)s") % values
        raise ProviderError(message, code=str(error.error)) from error
    except (OSError, ValueError) as error:  # no answer, or one that is not JSON
        message = _("%(provider)s could not be reached. Try again shortly.") % values
        raise ProviderError(message) from error
