"""The ops-lead's rules as frozen values, and whether one matches. Pure, as the guard is."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal, InvalidOperation
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, ConfigDict

from governance.models import Rule

AMOUNT, PIPELINE, STAGE, OWNER = "deal.amount", "deal.pipeline", "deal.stage", "deal.owner"
INTENT, HOUR, WEEKDAY = "intent", "hour", "weekday"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
INDEXED_VALUES = 4096


class Type(StrEnum):
    NUMBER = "number"
    DATE = "date"
    TEXT = "text"
    CHOICE = "choice"
    HOUR = "hour"


class Op(TextChoices):
    GT = "gt", _("is more than")
    GTE = "gte", _("is at least")
    LT = "lt", _("is less than")
    LTE = "lte", _("is at most")
    BETWEEN = "between", _("is between")
    EQ = "eq", _("is")
    NE = "ne", _("is not")
    IN = "in", _("is one of")
    NOT_IN = "not_in", _("is none of")
    CONTAINS = "contains", _("contains")
    EMPTY = "empty", _("is empty")
    NOT_EMPTY = "not_empty", _("is filled in")


ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    Op.GT: operator.gt,
    Op.GTE: operator.ge,
    Op.LT: operator.lt,
    Op.LTE: operator.le,
}
EMPTY, UNREADABLE = object(), object()


def _parse(text: str | None, type_: Type) -> Any:
    """A value in the form in which it is compared."""
    if text is None:
        return UNREADABLE
    if not (text := text.strip()):
        return EMPTY
    try:
        match type_:
            case Type.NUMBER | Type.HOUR:
                return number if (number := Decimal(text)).is_finite() else UNREADABLE
            case Type.DATE:
                return date.fromisoformat(text[:10])
            case Type.TEXT:
                return " ".join(text.casefold().split())
    except (InvalidOperation, ValueError):
        return UNREADABLE
    return text


class Condition(BaseModel):
    model_config = ConfigDict(frozen=True)

    field: str
    op: Op
    value: str | tuple[str, ...] | None
    if_empty: bool  # whether an empty value matches
    type: Type  # of the field when the rule was saved

    @property
    def values(self) -> tuple[str, ...]:
        return (self.value,) if isinstance(self.value, str) else self.value or ()

    @cached_property
    def test(self) -> Callable[[Any], bool]:
        """For a value that could be read and is not empty."""
        wanted = [_parse(each, self.type) for each in self.values]
        if compare := ORDERINGS.get(self.op):
            return lambda value: compare(value, wanted[0])
        if self.op == Op.BETWEEN:  # around the clock, so that 18 to 8 is the night
            start, end = wanted
            return lambda hour: start <= hour < end if start < end else not end <= hour < start
        if self.op == Op.CONTAINS:
            return lambda value: wanted[0] in value
        among, is_wanted = frozenset(wanted), self.op in (Op.EQ, Op.IN, Op.EMPTY)
        if self.type == Type.CHOICE:  # HubSpot joins the ticked options with semicolons
            return lambda value: among.isdisjoint(value.split(";")) != is_wanted
        return lambda value: (value in among) == is_wanted


class RulePolicy(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True)

    name: str
    when: tuple[Condition, ...]
    then: Rule.Then
    tools: tuple[str, ...]  # none: all that change something or reach the customer


class Match(NamedTuple):
    rule: RulePolicy
    assumed: str  # a field that matches only because it could not be read, if there is one


def strictest_match(
    rules: Iterable[RulePolicy], tool: str, values: Mapping[str, str]
) -> Match | None:
    """The first matching rule that denies, else the first that asks."""
    found: Match | None = None
    for _number, rule, assumed in _matches(rules, values):
        if rule.tools and tool not in rule.tools:
            continue
        if rule.then == Rule.Then.DENY:
            return Match(rule, assumed)
        found = found or Match(rule, assumed)
    return found


def _matches(
    rules: Iterable[RulePolicy], values: Mapping[str, str]
) -> Iterator[tuple[int, RulePolicy, str]]:
    """A field that `values` lacks could not be read, and counts as a match."""
    parsed: dict[tuple[str, Type], Any] = {}
    for number, rule in enumerate(rules):
        assumed = ""
        for condition in rule.when:
            key = (condition.field, condition.type)
            if (value := parsed.get(key)) is None:
                value = parsed[key] = _parse(values.get(condition.field), condition.type)
            if value is UNREADABLE:
                assumed = condition.field
            elif not (condition.if_empty if value is EMPTY else condition.test(value)):
                break
        else:
            yield number, rule, assumed


class Index:
    """For judging many steps: it remembers which rules each value of a field leaves possible."""

    def __init__(self, rules: Iterable[RulePolicy]) -> None:
        self.rules = list(rules)
        self.fields = {condition.field for rule in self.rules for condition in rule.when}
        self.possible = lru_cache(INDEXED_VALUES)(self._possible)

    def shortlist(self, values: Mapping[str, str]) -> list[RulePolicy]:
        """In their order, the rules that none of these values rules out."""
        known = [self.possible(field, values[field]) for field in self.fields if field in values]
        if not known:
            return self.rules
        return [self.rules[number] for number in sorted(frozenset.intersection(*known))]

    def _possible(self, field: str, text: str) -> frozenset[int]:
        return frozenset(found[0] for found in _matches(self.rules, {field: text}))
