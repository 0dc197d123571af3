"""Whose a card is: someone who can sign in and is there, or else the ops queue."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import Card, Run
from governance.access.owners import people_with
from governance.actors import Actor, Can, name_of
from governance.models import Rep
from governance.policy import snapshots


class PresentTeam(NamedTuple):
    id: int
    name: str
    members: tuple[User, ...]  # those who are there today


@dataclass(frozen=True)
class Owner:
    """One person, a team, or with neither the ops queue, which every operator sees."""

    user: User | None = None
    rep: Rep | None = None
    team: PresentTeam | None = None

    @property
    def key(self) -> str:
        if self.team:
            return f"team:{self.team.id}"
        return f"user:{self.user.pk}" if self.user else "ops"

    @property
    def name(self) -> str:
        if named := self.team or self.rep:
            return named.name
        return name_of(self.user) if self.user else _("Ops queue")

    @property
    def people(self) -> Iterable[User]:
        if self.team:
            return self.team.members
        return [self.user] if self.user else people_with(Can.OPERATE)

    def includes(self, actor: Actor) -> bool:
        if self.team:
            return actor.user in self.team.members
        return self.user == actor.user if self.user else actor.can(Can.OPERATE)


OPS = Owner()
ROUTE = ("rep", "taken_by", "team")  # the columns of a card that `Roster.owner` takes


class Roster:
    """Who is there today. Reading it takes two queries, however many cards it is asked about."""

    def __init__(self) -> None:
        self.policy = snapshots.current()
        self.today = self.policy.day_of(timezone.now())
        self.reps = Rep.objects.in_bulk()
        self.reviewers = {user.pk: user for user in people_with(Can.REVIEW)}
        self._rep_of = {rep.user_id: rep for rep in self.reps.values() if rep.user_id}

    def owner_of(self, card: Card) -> Owner:
        return self.owner(card.rep_id, card.taken_by_id, card.team_id)

    def owner(
        self, rep_id: int | None, taken_by_id: int | None = None, team_id: int | None = None
    ) -> Owner:
        """Whoever took it or her deputy, else the team, else the rep or her deputy, else ops."""
        taker = self._rep_of.get(taken_by_id or 0)
        if taken_by_id and not taker and taken_by_id in self.reviewers:
            return Owner(self.reviewers[taken_by_id])
        rep = self.reps.get(rep_id or 0)
        return self._on_duty(taker) or self._team(team_id) or self._on_duty(rep) or OPS

    def owner_of_mail(self, rep_id: int | None, intent: str) -> Owner:
        """For a mail that is on no card."""
        return self.owner(rep_id, team_id=self.policy.limits(intent).team_id)

    def deputy_of(self, rep: Rep | None) -> Owner | None:
        return self._if_there(self.reps.get(rep.deputy_id or 0)) if rep else None

    def whose(self, card: Card) -> str:
        """The owner's name, and whom she stands in for."""
        owner, rep = self.owner_of(card), self.reps.get(card.rep_id or 0)
        if rep is None or owner.rep == rep or (card.team_id and (owner.team or card.taken_by_id)):
            return owner.name
        return _("%(deputy)s, for %(rep)s") % {"deputy": owner.name, "rep": rep.name}

    def cards_of(self, actor: Actor, cards: QuerySet[Card]) -> QuerySet[Card]:
        theirs = Q(pk=None)
        for route in cards.order_by().values(*ROUTE).distinct():
            if self.owner(*route.values()).includes(actor):
                theirs |= Q(**route)
        return cards.filter(theirs)

    def runs_of(self, actor: Actor, runs: QuerySet[Run]) -> QuerySet[Run]:
        theirs = Q(rep__in=[pk for pk in self.reps if self.owner(pk).includes(actor)])
        if OPS.includes(actor):
            theirs |= Q(rep=None)
        for name, intent in self.policy.intents.items():
            if team := self._team(intent.team_id):
                theirs = (
                    theirs | Q(intent=name) if team.includes(actor) else theirs & ~Q(intent=name)
                )
        return runs.filter(theirs)

    def _on_duty(self, rep: Rep | None) -> Owner | None:
        return self._if_there(rep) or self.deputy_of(rep)

    def _team(self, team_id: int | None) -> Owner | None:
        if not (team_id and (team := self.policy.teams.get(team_id))):
            return None
        there = [pk for pk in team.members if not self._is_away(self._rep_of.get(pk))]
        members = tuple(self.reviewers[pk] for pk in there if pk in self.reviewers)
        return Owner(team=PresentTeam(team_id, team.name, members)) if members else None

    def _is_away(self, rep: Rep | None) -> bool:
        return bool(rep and rep.away_until and self.today <= rep.away_until)

    def _if_there(self, rep: Rep | None) -> Owner | None:
        if rep is None or not rep.active or self._is_away(rep):
            return None
        user = self.reviewers.get(rep.user_id or 0)
        return Owner(user, rep) if user else None
