"""The one error that leaves the HubSpot client."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from governance.errors import Conflict
from governance.reasons import explain

OUTAGE_RETRY_SECONDS = 10

Code = Literal[
    "not_found",
    "refused",  # HubSpot validated the request and said no.
    "unauthorized",
    "forbidden",
    "rate_limited",
    "daily_share",  # Inkader has used its part of the day's quota.
    "locked",
    "moving",  # The account is moving to another data centre.
    "server_error",
    "unreachable",  # Provably never sent.
    "timeout",
    "dropped",
    "bad_response",
    "not_configured",
    "out_of_scope",
    "other_portal",
    "unknown_portal",
]

MAX_DETAIL = 500

_LASTING = frozenset(
    {
        "not_found",
        "refused",
        "unauthorized",
        "forbidden",
        "not_configured",
        "out_of_scope",
        "other_portal",
        "unknown_portal",
    }
)


class CrmError(Exception):
    """A HubSpot call that did not succeed.

    `detail` is HubSpot's own message. It can quote personal data, so it is kept out of the
    error's text, which ends up in logs.
    """

    def __init__(
        self,
        code: Code,
        *,
        status: int | None = None,
        retry_after: float | None = None,
        may_have_landed: bool = False,
        detail: str = "",
        missing: tuple[str, ...] = (),
    ) -> None:
        super().__init__(code)
        self.code = code
        self.status = status
        self.retry_after = retry_after
        self.may_have_landed = may_have_landed
        self.missing = missing  # the properties that a refused move lacked
        self.detail = detail[:MAX_DETAIL]

    @property
    def transient(self) -> bool:
        """Whether trying later may work. A write that may have landed is still not to repeat."""
        return self.code not in _LASTING

    def refusal(self, message: str = "%(why)s") -> Conflict:
        """For the person or script that waits on the call."""
        wait = (self.retry_after or OUTAGE_RETRY_SECONDS) if self.transient else None
        return Conflict(message % {"why": explain(self.code)}, code=self.code, retry_after=wait)

    def __str__(self) -> str:
        return f"HubSpot: {self.code}" + (f" (HTTP {self.status})" if self.status else "")


@contextmanager
def explained() -> Iterator[None]:
    """For calls that a person waits on: a failure becomes a refusal that says why."""
    try:
        yield
    except CrmError as error:
        raise error.refusal() from error
