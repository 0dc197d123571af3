"""Whose a token or bookmark is, and which roles someone's rights reach."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from governance.actors import GROUPS, RIGHTS, Actor, Can
from governance.errors import Conflict
from governance.host import locks
from governance.models import ApiToken

# Held by every change to a person, and by whatever gives them something that must end with them.
LOCK = "people"


def people_with(right: Can) -> QuerySet[User]:
    roles = [role for role in GROUPS if right in RIGHTS[role]]
    holders = User.objects.filter(Q(groups__name__in=roles) | Q(is_superuser=True))
    return holders.filter(is_active=True, is_staff=True).distinct().order_by("pk")


def operators() -> QuerySet[User]:
    """Those who can sign in, the first one first."""
    return people_with(Can.OPERATE)


def covers(actor: Actor, role: str) -> bool:
    """Whether the actor has what it takes to give this role, or to hold a token in it."""
    # Only persons send and only tokens propose. Both rights are an operator's to give.
    given = {Can.SEND, Can.PROPOSE} if actor.can(Can.OPERATE) else set()
    return RIGHTS[role] <= actor.rights | given


def owner_for(actor: Actor, chosen: User | None = None) -> User:
    """Who owns what the actor makes: she, a token's own owner, or else the first operator."""
    locks.hold(LOCK)
    kind, _colon, number = actor.id.partition(":")
    if person := chosen or actor.user:
        candidates = User.objects.filter(pk=person.pk)
    elif kind == "token":
        candidates = User.objects.filter(pk__in=ApiToken.objects.filter(pk=number).values("owner"))
    else:
        candidates = operators()
    if owner := candidates.filter(is_active=True).first():
        return owner
    raise Conflict(_("Its owner must be someone who can sign in."), field="owner")
