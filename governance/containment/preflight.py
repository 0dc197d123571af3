"""All that PostgreSQL must confirm before a call, in one round trip."""

from collections.abc import Sequence
from typing import NamedTuple

from governance.host import keys, sql


class Preflight(NamedTuple):
    halted: bool
    policy_version: int
    failing: bool  # the last call behind this breaker failed
    newest_halt: int  # of any customer's open halts; 0 if there is none


def read(customers: Sequence[str], breaker: str = "", lock: str = "") -> Preflight:
    """`lock` is taken as by `locks.hold`, after the rest has been read."""
    names = ",".join(keys.with_pseudonyms(customers))
    *found, _locked = sql.query(sql.PREFLIGHT, [names, breaker, lock])[0]
    return Preflight(*found)
