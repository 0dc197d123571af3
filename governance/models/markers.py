from typing import Any

from django.db import models


class Marker(models.Model):
    """A small fact the install remembers: a poll cursor, a chore's last turn, portal details."""

    name = models.CharField(primary_key=True, max_length=100)
    value = models.JSONField(null=True)
    at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def read(cls, name: str, default: Any = None) -> Any:
        value = cls.objects.filter(name=name).values_list("value", flat=True).first()
        return default if value is None else value

    @classmethod
    def write(cls, name: str, value: Any = None) -> None:
        cls.objects.bulk_create(
            [cls(name=name, value=value)],
            update_conflicts=True,
            unique_fields=["name"],
            update_fields=["value", "at"],
        )
