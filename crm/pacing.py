"""One rate limiter for all processes, so that Inkader never earns a 429 by itself."""

import contextlib
import math
import os
import time
from collections.abc import Iterator
from contextvars import ContextVar

from django.conf import settings
from redis import RedisError

from crm.errors import CrmError
from governance.host import pool, store

# The rest is for the company's other integrations.
SHARE = 0.8
# The day's quota is one for the whole account, so Inkader takes a smaller part of it.
DAILY_SHARE = 0.25
# Of each of those, what work that can wait may use. Live mail then always finds a free slot.
BACKGROUND_SHARE = 0.75
SMALLEST_QUOTA = 250_000  # until HubSpot has named this account's
# Both windows are a little longer than HubSpot's, as a call arrives later than its slot.
WINDOW_MS = 10_500
SEARCH_WINDOW_MS = 1_250
SEARCHES_PER_WINDOW = 4
LONGEST_WAIT = 30.0
WAIT_WITHOUT_REDIS = 5.0

_BACK_OFF = "hubspot:back-off"
_QUOTA = "hubspot:daily-quota"
_HOURS = "hubspot:calls-by-hour"
TRUSTED_TOKENS = "hubspot:trusted-tokens"  # `crm.portals` fills it, to spare every call a query
_CALLS = "hubspot:slots:calls"
_SEARCHES = "hubspot:slots:searches"

# Books the first moment at which every window has room, and counts the call. Returns the wait in
# milliseconds, or -1 if the day's share is used; the quota that it went by; and whether the token
# is trusted, which would otherwise cost every call a second round trip.
# Booking ahead serves callers in order of arrival. Redis's clock is the one all machines share.
# This hour and the 24 before it cover any calendar day, wherever the account's midnight is.
# KEYS: back-off, quota, hours, trusted tokens, then the windows.
# ARGV: longest wait, slot name, hour, default quota, share, token, then (limit, span) a window.
_BOOK = """
local quota = tonumber(redis.call('GET', KEYS[2]) or ARGV[4])
local used, hours = 0, redis.call('HGETALL', KEYS[3])
for i = 1, #hours, 2 do
    if ARGV[3] - hours[i] > 24 then redis.call('HDEL', KEYS[3], hours[i])
    else used = used + hours[i + 1] end
end
if used + 1 > quota * ARGV[5] then return {-1, quota, 0} end

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local slot = now + math.max(0, redis.call('PTTL', KEYS[1]))
for i = 5, #KEYS do
    local limit, span = tonumber(ARGV[2 * i - 3]), tonumber(ARGV[2 * i - 2])
    redis.call('ZREMRANGEBYSCORE', KEYS[i], '-inf', now - span)
    local oldest = redis.call('ZRANGE', KEYS[i], -limit, -limit, 'WITHSCORES')[2]
    if oldest then slot = math.max(slot, oldest + span) end
end
if slot - now <= tonumber(ARGV[1]) then
    redis.call('HINCRBY', KEYS[3], ARGV[3], 1)
    for i = 5, #KEYS do
        redis.call('ZADD', KEYS[i], slot, ARGV[2])
        redis.call('PEXPIRE', KEYS[i], ARGV[1] + ARGV[2 * i - 2])
    end
end
return {slot - now, quota, redis.call('SISMEMBER', KEYS[4], ARGV[6])}
"""

_EXTEND = """
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[1]) then
    redis.call('SET', KEYS[1], '1', 'PX', ARGV[1])
end
"""


_share = ContextVar("share", default=1.0)
_stored_quota = 0  # as of this process's last booking


@contextlib.contextmanager
def in_background() -> Iterator[None]:
    token = _share.set(BACKGROUND_SHARE)
    try:
        yield
    finally:
        _share.reset(token)


def take_slot(*, search: bool = False, token: str = "") -> bool:
    """Wait until one call may be made, or raise if that would take too long.

    Returns whether it saw just now that the token with this fingerprint is trusted.
    """
    global _stored_quota
    keys, share = [_BACK_OFF, _QUOTA, _HOURS, TRUSTED_TOKENS, _CALLS], _share.get()
    windows = [max(1, int(settings.HUBSPOT_REQUESTS_PER_10S * SHARE * share)), WINDOW_MS]
    if search:
        keys.append(_SEARCHES)
        windows += [int(SEARCHES_PER_WINDOW * share), SEARCH_WINDOW_MS]
    patience = int(LONGEST_WAIT * 1000)
    try:
        while True:
            hour, seconds = divmod(int(time.time()), 3600)
            daily = [hour, SMALLEST_QUOTA, DAILY_SHARE * share]
            values = [patience, os.urandom(8).hex(), *daily, token, *windows]
            wait, _stored_quota, is_trusted = store.command(
                "EVAL", _BOOK, len(keys), *keys, *values
            )
            if wait < 0:
                raise CrmError("daily_share", retry_after=3600 - seconds)
            if wait > patience:
                raise CrmError("rate_limited", retry_after=wait / 1000)
            if not wait:
                return bool(is_trusted)
            pool.sleep(wait / 1000)
            patience -= wait
            # Another worker may have been told to back off while this one slept.
            if store.redis().pttl(_BACK_OFF) <= 0:
                return False
    except RedisError as error:
        raise CrmError("rate_limited", retry_after=WAIT_WITHOUT_REDIS) from error


def learn_quota(header: str) -> None:
    """Remember the account's calls a day, which HubSpot names in every answer but a search's."""
    if header.isdecimal() and int(header) not in (0, _stored_quota):
        with contextlib.suppress(RedisError):
            store.redis().set(_QUOTA, int(header))


def back_off(seconds: float) -> None:
    """Hold every process's calls for this long. A longer hold already in force stays."""
    # Without Redis nobody gets a slot anyway.
    with contextlib.suppress(RedisError):
        store.command("EVAL", _EXTEND, 1, _BACK_OFF, max(1, math.ceil(seconds * 1000)))
