"""Which HubSpot portal the token opens. Every stored id means something in one portal only.

A token is used once it is known to open that portal. Any other halts the agent and switches dry-run
on, and opens nothing until a person resumes.
"""

from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from redis import RedisError

from crm import client, pacing
from crm.errors import Code, CrmError
from crm.objects import Wire
from governance.actors import SYSTEM
from governance.containment import halts
from governance.host import keys, locks
from governance.host.store import redis
from governance.models import Marker, Policy
from governance.policy import editing
from governance.reasons import explain

DETAILS = "portal"  # `Details`, as of the last sync that had them
TRUSTED = "portal:trusted"  # {"portal_id": ..., "tokens": their fingerprints}
_DOUBTED = "portal:doubted:"  # before a token's fingerprint; holds [its portal's id, since when]
TOKEN_INFO = "/oauth/v2/private-apps/get/access-token-info"  # noqa: S105 (a path)


class Details(Wire, validate_by_name=True):
    portal_id: str = ""
    time_zone: str = ""
    ui_domain: str = "app.hubspot.com"


class _TokenInfo(Wire):
    hub_id: str


class Doubt(NamedTuple):
    """The token in use is not trusted. Either id is empty if HubSpot has never named it."""

    ours: str
    found: str
    since: datetime

    @property
    def is_move(self) -> bool:
        return bool(self.ours and self.found)

    @property
    def code(self) -> Code:
        return "other_portal" if self.is_move else "unknown_portal"


def our_id() -> str:
    return str((Marker.read(TRUSTED) or Marker.read(DETAILS, {})).get("portal_id", ""))


def require_ours() -> None:
    """Comes before every call, so that a swapped token reads and writes nothing."""
    with suppress(RedisError):
        if redis().sismember(pacing.TRUSTED_TOKENS, fingerprint()):
            return
    if doubt() and (held := _contain()):
        raise CrmError(held.code)
    if _is_trusted():
        with suppress(RedisError):
            redis().sadd(pacing.TRUSTED_TOKENS, fingerprint())
    elif _was_connected():
        check()


def check() -> Details:
    """Ask HubSpot, and raise unless the portal is ours. The first token that works defines it."""
    details, name = _ask(), _DOUBTED + fingerprint()
    with transaction.atomic():
        locks.hold("halts")  # which resuming holds while it accepts a token
        ours, found = our_id(), details.portal_id
        is_ours = ours == found if ours and found else _is_trusted() or not _was_connected()
        if is_ours:
            trust(ours or found)
            return details
        since = earlier.since if (earlier := doubt()) else timezone.now()
        Marker.write(name, [found, since.isoformat()])
        _contain()
    with suppress(RedisError):
        redis().srem(pacing.TRUSTED_TOKENS, fingerprint())
    raise CrmError(Doubt(ours, found, since).code)


def doubt() -> Doubt | None:
    if (stored := Marker.read(_DOUBTED + fingerprint())) is None:
        return None
    return Doubt(our_id(), stored[0], datetime.fromisoformat(stored[1]))


def trust(portal_id: str) -> None:
    """From now on the token opens our portal. If that is another, no earlier token does."""
    tokens = Marker.read(TRUSTED, {}).get("tokens", [])
    if our_id() not in ("", portal_id):
        tokens = []
        Marker.objects.filter(name=DETAILS).delete()
        redis().delete(pacing.TRUSTED_TOKENS)
    Marker.write(TRUSTED, {"portal_id": portal_id, "tokens": sorted({*tokens, fingerprint()})})
    Marker.objects.filter(name=_DOUBTED + fingerprint()).delete()


def fingerprint() -> str:
    return _fingerprint_of(client.credentials(), settings.SECRET_KEY)


@lru_cache(maxsize=1)
def _fingerprint_of(credentials: tuple[str, str], secret: str) -> str:
    """`secret` is only the cache's key."""
    return keys.blind("hubspot token", " ".join(credentials))[:32]


def _is_trusted() -> bool:
    return fingerprint() in Marker.read(TRUSTED, {}).get("tokens", [])


def _was_connected() -> bool:
    return Marker.objects.filter(name__in=[TRUSTED, DETAILS]).exists()


def _ask() -> Details:
    """Ask for the account's details, or else the token's.

    HubSpot may refuse a service key both. A plain read then shows that the key works.
    """
    try:
        pacing.take_slot()
        answer = client.send("GET", "/account-info/v3/details", timeout=client.TIMEOUT)
        return client.validated(Details, answer)
    except CrmError as error:
        if _is_trusted() and doubt() is None:
            return Details(portal_id=our_id())
        if error.transient and _was_connected():
            raise
    try:
        pacing.take_slot()
        body = {"tokenKey": client.credentials()[1]}
        answer = client.send("POST", TOKEN_INFO, body=body, timeout=client.TIMEOUT)
        return Details(portal_id=client.validated(_TokenInfo, answer).hub_id)
    except CrmError as error:
        if error.transient and error.code != "bad_response":
            raise
    pacing.take_slot()
    client.send("GET", f"{client.PIPELINES}/deals", timeout=client.TIMEOUT)
    return Details()


@transaction.atomic
def _contain() -> Doubt | None:
    locks.hold("halts")
    if held := doubt():  # unless a person has just accepted the token
        halts.halt(actor=SYSTEM, code=held.code)
        reason = str(explain(held.code))
        editing.edit(Policy.objects.get(), {"dry_run": True}, actor=SYSTEM, reason=reason)
    return held
