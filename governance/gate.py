"""All that PostgreSQL must confirm before a call, in one round trip."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import connection

# SQL, because this runs before every call and the ORM would spend more time building the three
# look-ups than PostgreSQL spends answering them.
QUERY = """
SELECT EXISTS (SELECT FROM governance_halt WHERE resumed_at IS NULL AND customer = ANY(%s)),
       (SELECT max(id) FROM governance_policyversion),
       EXISTS (SELECT FROM governance_breaker WHERE name = %s)
"""


class Gate(NamedTuple):
    halted: bool
    policy_version: int
    failing: bool  # the last call behind this breaker failed


def read(customers: Sequence[str], breaker: str = "") -> Gate:
    with connection.cursor() as cursor:
        cursor.execute(QUERY, [["", *customers], breaker])
        return Gate(*cursor.fetchone())
