"""The halt keys in Redis. `containment.halts` pairs them with rows that Redis cannot forget."""

from redis import RedisError

from governance.host.keys import with_pseudonyms
from governance.host.store import command

GLOBAL_KEY = "agent:halted:global"
CUSTOMER_PREFIX = "agent:halted:customer:"


def key_for(customer: str) -> str:
    return CUSTOMER_PREFIX + customer if customer else GLOBAL_KEY


def is_set(*customers: str) -> bool:
    """Whether everything, or one of these customers, is halted. Unreadable counts as set."""
    try:
        return b"1" in command("MGET", GLOBAL_KEY, *map(key_for, with_pseudonyms(customers)))
    except RedisError:
        return True
