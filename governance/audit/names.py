"""The trail knows actors by internal id. People know them by name."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from governance.actors import name_of
from governance.models import ApiToken, Bookmark, OutsideAgent

NAMED = {"user": User, "token": ApiToken, "agent": OutsideAgent, "bookmark": Bookmark}


def names_of(actor_ids: Iterable[str]) -> dict[str, str]:
    """One query for each kind of actor among them."""
    fixed = {"agent": _("The agent"), "system": "Inkader", "shell": _("Command line")}
    names = {actor_id: fixed.get(actor_id, actor_id) for actor_id in actor_ids}
    for kind, model in NAMED.items():
        numbers = [key.partition(":")[2] for key in names if key.startswith(f"{kind}:")]
        for row in model._default_manager.filter(pk__in=numbers):
            names[f"{kind}:{row.pk}"] = name_of(row) if isinstance(row, User) else str(row)
    return names
