"""The halt keys in Redis. `containment.halts` pairs them with rows that Redis cannot forget."""

import os
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from redis import RedisError

from governance.host.keys import with_pseudonyms
from governance.host.store import command

GLOBAL_KEY = "agent:halted:global"
CUSTOMER_PREFIX = "agent:halted:customer:"
FILE_PREFIX = "halt,"


def key_for(customer: str) -> str:
    return CUSTOMER_PREFIX + customer if customer else GLOBAL_KEY


def files() -> list[Path]:
    """The halts that a full disk kept out of PostgreSQL. Each stops everything until it is in."""
    with suppress(FileNotFoundError):  # a worker on another machine needs no data folder
        names = os.listdir(settings.DATA_DIR)
        return [Path(settings.DATA_DIR, name) for name in names if name.startswith(FILE_PREFIX)]
    return []


def is_set(*customers: str) -> bool:
    """Whether everything, or one of these customers, is halted. Unreadable counts as set."""
    if files():
        return True
    try:
        return b"1" in command("MGET", GLOBAL_KEY, *map(key_for, with_pseudonyms(customers)))
    except RedisError:
        return True
