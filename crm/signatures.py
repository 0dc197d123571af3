"""Checks that a webhook comes from HubSpot. Only v3 is accepted: v1 and v2 can be replayed."""

import base64
import hmac
import re
import time
from urllib.parse import unquote

SIGNATURE_HEADER = "X-HubSpot-Signature-v3"
TIMESTAMP_HEADER = "X-HubSpot-Request-Timestamp"

MAX_AGE = 300
# Two clocks never quite agree.
MAX_AHEAD = 60

# HubSpot decodes these, and no others, before it signs.
_DECODED = re.compile("%(?:3A|2F|3F|40|21|24|27|28|29|2A|2C|3B)", re.IGNORECASE)


def sign(*, secret: str, method: str, url: str, body: bytes, timestamp: str) -> str:
    request = method + _DECODED.sub(lambda match: unquote(match[0]), url)
    message = request.encode(errors="replace") + body + timestamp.encode()
    return base64.b64encode(hmac.digest(secret.encode(), message, "sha256")).decode()


def is_valid(
    *,
    secret: str,
    method: str,
    url: str,
    body: bytes,
    timestamp: str | None,
    signature: str | None,
    now: float | None = None,
) -> bool:
    """`url` is the full public address that HubSpot called, and `body` the raw bytes."""
    if not (secret and signature and timestamp and re.fullmatch("[0-9]{1,15}", timestamp)):
        return False
    age = (time.time() if now is None else now) - int(timestamp) / 1000
    if not -MAX_AHEAD <= age <= MAX_AGE:
        return False
    expected = sign(secret=secret, method=method, url=url, body=body, timestamp=timestamp)
    return signature.isascii() and hmac.compare_digest(expected, signature)
