from typing import Any

from django.apps import AppConfig
from django.db.models.signals import pre_save


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        from governance.containment import halts

        halts.resuming_everything.connect(_accept_token)
        pre_save.connect(_name_customer, sender="governance.Halt")


def _accept_token(*, actor: Any, reason: str, **_signal: Any) -> None:
    from agents.operations import portal_move  # `inkader halt` must not wait for this import

    portal_move.accept_token(actor=actor, reason=reason)


def _name_customer(*, instance: Any, **_signal: Any) -> None:
    """A halt that comes with only an id, as through the API, takes the name from the runs."""
    from agents.models.runs import name_of_customer

    if instance.pk is None and instance.customer and not instance.customer_name:
        instance.customer_name = name_of_customer(instance.customer)[:200]
