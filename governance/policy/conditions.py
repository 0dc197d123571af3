"""What a rule can be about: reading its conditions as they are given, and saying them back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import dates
from django.utils.formats import date_format, number_format
from django.utils.text import capfirst, get_text_list
from django.utils.translation import gettext as _

from governance import properties
from governance.models import Intent
from governance.policy import rules
from governance.policy.rules import ORDERINGS, Condition, Op, Type
from governance.policy.snapshots import PolicySnapshot
from governance.terms import Effect
from governance.typed import numbers
from governance.typed.names import visible

MAX_CONDITIONS, MAX_VALUES, MAX_LENGTH = 10, 100, 200
EQUALITY = (Op.IN, Op.NOT_IN, Op.EQ, Op.NE)
EMPTINESS = (Op.EMPTY, Op.NOT_EMPTY)
OPS = {
    Type.NUMBER: (*ORDERINGS, *EQUALITY),
    Type.DATE: (*ORDERINGS, *EQUALITY),
    Type.TEXT: (Op.CONTAINS, *EQUALITY),
    Type.CHOICE: EQUALITY,
    Type.HOUR: (Op.BETWEEN, *ORDERINGS, *EQUALITY),
}
PROPERTY_TYPES = {
    properties.Type.CHOICE: Type.CHOICE,
    properties.Type.BOOL: Type.CHOICE,
    properties.Type.TEXT: Type.TEXT,
    properties.Type.NUMBER: Type.NUMBER,
    properties.Type.DATE: Type.DATE,
    properties.Type.DATETIME: Type.DATE,
}


@dataclass(frozen=True)
class Subject:
    label: str  # reads after "when"
    type: Type
    choices: dict[str, str] = field(default_factory=dict)  # labels by value
    may_be_empty: bool = True

    @property
    def ops(self) -> tuple[str, ...]:
        return (*OPS[self.type], *(EMPTINESS if self.may_be_empty else ()))

    def label_of(self, op: str) -> str:
        if self.type != Type.DATE or op not in ORDERINGS:
            return str(Op(op).label)
        return {
            Op.GT: _("is after"),
            Op.GTE: _("is on or after"),
            Op.LT: _("is before"),
            Op.LTE: _("is on or before"),
        }[Op(op)]


def subjects(policy: PolicySnapshot) -> dict[str, Subject]:
    """By the name of a condition's `field`."""
    pipelines = {key: policy.pipeline_labels.get(key, key) for key in policy.stages}
    stages = {
        key: f"{stage.label} ({pipelines[pipeline]})" if len(pipelines) > 1 else stage.label
        for pipeline, stages in policy.stages.items()
        for key, stage in sorted(stages.items(), key=lambda item: item[1].position)
    }
    owners = dict(sorted(((key, rep.name) for key, rep in policy.reps.items()), key=lambda o: o[1]))
    intents = {
        name: str(capfirst(name.replace("_", " ")))
        for name in sorted(policy.intents.keys() - {Intent.DEFAULT})
    }
    weekdays = {name: str(dates.WEEKDAYS[number]) for number, name in enumerate(rules.WEEKDAYS)}
    own = {
        rules.AMOUNT: Subject(_("the deal's amount"), Type.NUMBER),
        rules.PIPELINE: Subject(_("the deal's pipeline"), Type.CHOICE, pipelines),
        rules.STAGE: Subject(_("the deal's stage"), Type.CHOICE, stages),
        rules.OWNER: Subject(_("the deal's owner"), Type.CHOICE, owners),
        rules.INTENT: Subject(_("the intent"), Type.CHOICE, intents, may_be_empty=False),
        rules.HOUR: Subject(_("the hour"), Type.HOUR, may_be_empty=False),
        rules.WEEKDAY: Subject(_("the day"), Type.CHOICE, weekdays, may_be_empty=False),
    }
    shown = policy.properties_shown
    return own | {key: _subject_of(policy.properties[key]) for key in shown if key not in own}


def _subject_of(known: properties.PropertyPolicy) -> Subject:
    labels: dict[str, str] = {
        properties.Object.DEAL: _("the deal's '%s'"),
        properties.Object.CONTACT: _("the contact's '%s'"),
        properties.Object.COMPANY: _("the company's '%s'"),
    }
    return Subject(labels[known.object] % known.label, PROPERTY_TYPES[known.type], known.options)


def ruled_tools(policy: PolicySnapshot) -> list[str]:
    """Reading and asking a person stay possible, or a refused plan would have no way out."""
    return [name for name, tool in policy.tools.items() if tool.effect != Effect.NONE]


def read_tools(given: Sequence[str], policy: PolicySnapshot) -> list[str]:
    known, names = ruled_tools(policy), {name.strip().lower() for name in given}
    if not names <= set(known):
        raise _choose_from(known)
    return sorted(names)


def read(given: Any, policy: PolicySnapshot) -> list[dict[str, Any]]:
    """A rule's conditions as they are stored. Raises `ValidationError`."""
    if not isinstance(given, list) or not 0 < len(given) <= MAX_CONDITIONS:
        raise ValidationError(_("Give one to %(most)s conditions.") % {"most": MAX_CONDITIONS})
    known, conditions = subjects(policy), []
    for number, each in enumerate(given, 1):
        try:
            conditions.append(read_one(each, known).model_dump(mode="json"))
        except ValidationError as error:
            words = {"number": number, "problem": error.messages[0]}
            raise ValidationError(_("Condition %(number)s: %(problem)s") % words) from error
    return conditions


def read_one(given: Any, known: Mapping[str, Subject]) -> Condition:
    if not isinstance(given, dict) or not given.keys() <= Condition.model_fields.keys():
        raise ValidationError(_("It takes only field, op, value and if_empty."))
    name, op = (str(given.get(key)).strip().lower() for key in ("field", "op"))
    if (subject := known.get(name)) is None:
        raise _choose_from(known, "field")
    if op not in subject.ops:
        raise _choose_from(subject.ops, "op")
    # By default an empty value differs from any named one, and counts as of any size or date.
    if_empty = given.get("if_empty", op in (Op.NE, Op.NOT_IN, *ORDERINGS))
    if not isinstance(if_empty, bool):
        raise _choose_from(["true", "false"], "if_empty")
    return Condition(
        field=name,
        op=Op(op),
        value=None if op in EMPTINESS else _read_value(given.get("value"), op, subject),
        if_empty=op == Op.EMPTY if op in EMPTINESS else if_empty and subject.may_be_empty,
        type=subject.type,
    )


def _read_value(given: Any, op: str, subject: Subject) -> str | tuple[str, ...]:
    if op == Op.BETWEEN and isinstance(given, str):
        given = re.split(r"\s*(?:[-–,]|\b(?:and|to|until|en|tot)\b)\s*", given[:MAX_LENGTH].lower())
    listed = given if isinstance(given, list) else [given]
    if not 0 < len(listed) <= MAX_VALUES:
        raise ValidationError(_("Give one to %(most)s values.") % {"most": MAX_VALUES})
    values = tuple(_read_single(each, subject) for each in listed)
    if op == Op.BETWEEN and (len(values) != 2 or values[0] == values[1]):
        raise ValidationError(_("Give two different hours, such as 18-8."))
    if op in (Op.BETWEEN, Op.IN, Op.NOT_IN):
        return tuple(dict.fromkeys(values))
    if len(values) > 1:
        raise ValidationError(_("Give one value."))
    return values[0]


def _read_single(given: Any, subject: Subject) -> str:
    if not isinstance(given, str | int | float) or not (text := visible(str(given))):
        raise ValidationError(_("Give one value."))
    if len(text) > MAX_LENGTH:
        raise ValidationError(_("A value has at most %(most)s characters.") % {"most": MAX_LENGTH})
    match subject.type:
        case Type.NUMBER:
            return _read_number(f"{given:.10f}" if isinstance(given, float) else text)
        case Type.HOUR:
            found = re.fullmatch(r"([01]?[0-9]|2[0-4])(?:[:.]00)? ?(?:h|u|uur)?", text.lower())
            if not found:
                raise ValidationError(_("Give whole hours, from 0 to 23."))
            return str(int(found[1]) % 24)
        case Type.DATE:
            try:
                return str(date.fromisoformat(text))
            except ValueError as error:
                raise ValidationError(_("Give a date such as 2030-12-31.")) from error
        case Type.CHOICE if text not in subject.choices:
            folded = text.casefold()
            named = [
                k for k, v in subject.choices.items() if folded in (k.casefold(), v.casefold())
            ]
            if len(named) != 1:
                raise _choose_from(list(subject.choices)[:MAX_VALUES], "value")
            return named[0]
    return text


def _read_number(text: str) -> str:
    """Three decimals get a fourth, so that what is stored is never read back as thousands."""
    number = numbers.read(re.sub(r"(?i)^(?:eur|[€£]) ?| ?(?:euro?|[€£])$", "", text), places=2)
    plain = f"{number.normalize():f}"
    return f"{plain}0" if numbers.is_ambiguous(plain) else plain


def _choose_from(names: Any, part: str = "") -> ValidationError:
    message = _("Choose from: %(all)s.") % {"all": ", ".join(names)}
    return ValidationError(f"{part}: {message}" if part else message)


def in_words(when: Sequence[Condition], known: Mapping[str, Subject]) -> str:
    """Reads after "when": "the deal's amount is more than 100,000 and the day is Friday"."""
    return str(get_text_list([_said(each, known) for each in when], _("and")))


def _said(condition: Condition, known: Mapping[str, Subject]) -> str:
    subject = known.get(condition.field) or Subject(condition.field, condition.type)
    op = {Op.IN: Op.EQ, Op.NOT_IN: Op.NE}.get(condition.op, condition.op)
    shown = [_shown(value, condition.type, subject) for value in condition.values]
    joint = _("and") if op == Op.BETWEEN else _("or")
    said = f"{subject.label} {subject.label_of(op)} {get_text_list(shown, joint)}".strip()
    if condition.if_empty and op not in EMPTINESS:
        return _("%(condition)s (or is empty)") % {"condition": said}
    return said


def _shown(value: str, type_: Type, subject: Subject) -> str:
    match type_:
        case Type.NUMBER:
            return number_format(Decimal(value).normalize(), force_grouping=True)
        case Type.HOUR:
            return f"{int(value):02}:00"
        case Type.DATE:
            return date_format(date.fromisoformat(value), "j M Y")
    return subject.choices.get(value) or f"'{value}'"
