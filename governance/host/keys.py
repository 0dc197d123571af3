"""Keys derived from the install's secret, one for each purpose."""

import hmac
import re
from collections.abc import Iterable
from functools import cache, lru_cache

from django.conf import settings

PSEUDONYM = "erased-"


@cache
def derive(purpose: str, secret: str) -> bytes:
    return hmac.digest(secret.encode(), f"inkader/1/{purpose}".encode(), "sha256")


def sign(purpose: str, message: bytes) -> bytes:
    signer = _signer(purpose, settings.SECRET_KEY).copy()
    signer.update(message)
    return signer.digest()


@cache
def _signer(purpose: str, secret: str) -> hmac.HMAC:
    return hmac.new(derive(purpose, secret), digestmod="sha256")


def blind(purpose: str, text: str) -> str:
    """A keyed hash of `text`: it can be compared, but not guessed without the secret."""
    return sign(purpose, text.encode()).hex()


def pseudonym(value: str) -> str:
    """What stands for an erased person's address or id in the halt or exclusion that they keep."""
    return _pseudonym(value, settings.SECRET_KEY)


@lru_cache(maxsize=256)  # a run asks at each of its checks for a halt
def _pseudonym(value: str, secret: str) -> str:
    """`secret` is only the cache's key."""
    return value if is_pseudonym(value) else PSEUDONYM + blind("pseudonym", value)[:32]


def is_pseudonym(value: str) -> bool:
    return bool(re.fullmatch(rf"{PSEUDONYM}[0-9a-f]{{32}}", value))


def with_pseudonyms(values: Iterable[str]) -> list[str]:
    """Every form under which these addresses or ids may be halted or excluded."""
    return [form for value in values if value for form in (value, pseudonym(value))]
