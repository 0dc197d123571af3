"""What a service raises when it will not do what was asked. The message is for the asker."""

from typing import Self

from django.core.exceptions import ValidationError
from django.utils.functional import Promise


class ServiceError(Exception):
    code = "refused"

    def __init__(
        self,
        message: str | Promise,
        *,
        code: str = "",
        field: str = "",
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.field = field
        self.retry_after = retry_after  # in seconds, if the same request may work later


class Invalid(ServiceError):
    """The input is wrong."""

    code = "invalid"

    @classmethod
    def first_in(cls, error: ValidationError) -> Self:
        """The first problem that a row's validation found, with its field."""
        field, messages = next(iter(error.message_dict.items()))
        return cls(messages[0], field=field)


class Forbidden(ServiceError):
    """The actor lacks the right."""

    code = "forbidden"


class Conflict(ServiceError):
    """The input is fine, but the present state does not allow it."""

    code = "conflict"
