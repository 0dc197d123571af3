"""What the agent could not answer, and making a fact of what a rep then wrote."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from agents.evaluation.examples import names_in
from agents.models import Approval, Question, Rehearsal, Run, Step
from agents.review import words
from agents.tools import MAIL_TOOLS
from governance.actors import Actor, Can
from governance.audit.record import record
from governance.errors import Conflict, Invalid
from governance.host import locks
from governance.models import Event, Fact
from governance.models.facts import MAX_TEXT, MAX_TITLE
from governance.policy import editing, snapshots
from governance.privacy.masking import mask, name_parts
from governance.terms import Origin

MAX_READ = 2000  # the newest open questions
ALIKE = 0.6  # the share of two questions' words that both must have
BLANK = "[…]"
_MASKED = re.compile(r"\[(?:name|address|phone|IBAN|BSN|card)\]")
_NUMBER = re.compile(r"\d+(?:[.,:' ]\d+)*")
_SPELLED_AMOUNT = re.compile(
    r"(?i)\b(?!(?:in|per|de|the|of)\b)[^\W\d]+(?= (?:euros?\b(?![ -]?pallet)|per ?cent|procent))"
)


@dataclass
class Topic:
    """One question, however it was worded. The newest wording comes first."""

    stems: frozenset[str]
    questions: list[Question] = field(default_factory=list)

    @property
    def times(self) -> int:
        """A mail that was run again counts once."""
        return len({question.run.ticket_id for question in self.questions})


class Proposal(NamedTuple):
    fact: Fact  # not saved
    run: Run  # whose mail it came from


def open_topics(backtest: Rehearsal | None = None) -> list[Topic]:
    """Of real mail, or of this backtest. Most frequent first."""
    shown = ("text", "run__ticket_id", "run__customer_name", "run__contact_name", "run__created_at")
    asked = Question.objects.filter(settled=False).exclude(text="").select_related("run")
    if backtest:  # it takes the newest mail first
        asked = asked.filter(run__rehearsal=backtest).order_by("pk")
    else:
        asked = asked.filter(run__origin=Origin.TRIAGE).order_by("-pk")
    return _topics_of(asked.only(*shown)[:MAX_READ])


def _topics_of(questions: Iterable[Question]) -> list[Topic]:
    topics: list[Topic] = []
    by_stem: dict[str, list[Topic]] = defaultdict(list)
    for question in questions:
        stems = frozenset(words.stems_in(question.text) or [question.text])
        near = (topic for stem in sorted(stems) for topic in by_stem[stem])
        topic = next(
            (t for t in near if len(t.stems & stems) >= ALIKE * len(t.stems | stems)), None
        )
        if topic is None:
            topics.append(topic := Topic(stems))
            for stem in stems:
                by_stem[stem].append(topic)
        topic.questions.append(question)
    return sorted(topics, key=lambda topic: -topic.times)


def answers_in(run_ids: Sequence[int]) -> dict[int, str]:
    """By run, what a rep added to its draft before she sent it, and wrote from her own inbox."""
    logged = Question.objects.filter(run__in=run_ids).exclude(answer="")
    answers = dict(logged.values_list("run", "answer"))
    drafts = Approval.objects.filter(step__tool__in=MAIL_TOOLS)
    own = drafts.filter(step__run__in=run_ids)
    sent = drafts.filter(
        Q(step__run__in=run_ids) | Q(step__run__redraft_of__isnull=False),
        step__run__ticket__in=own.values("step__run__ticket"),
        step__status=Step.Status.DONE,
    )
    mails = dict(sent.order_by("pk").values_list("step__run__ticket", "mail"))
    for run_id, ticket_id, basis in own.values_list("step__run", "step__run__ticket", "basis"):
        mail, drafted = mails.get(ticket_id, {}), basis.get("after", {}).get("body", "")
        known = {*words.sentences_in(drafted), mail.get("sender_name")}
        added = [each for each in words.sentences_in(mail.get("body", "")) if each not in known]
        if answer := " ".join([*added, answers.get(run_id, "")]).strip():
            answers[run_id] = answer
    return answers


def propose(question: Question, answer: str | None = None) -> Proposal:
    """A fact of the question and the rep's answer, or of `answer`, with names and figures blank.

    The rep wrote to one customer. Her rate or her exception must not become everyone's unread.
    """
    run = question.run
    if answer is None:
        answer = answers_in([run.pk]).get(run.pk, "")
    reps = [rep.name for rep in snapshots.current().reps.values()]
    names = [*names_in(run.pk), *reps, *name_parts(reps)]
    title, text = (_blanked(each, names) for each in (question.text, answer))
    return Proposal(Fact(title=title[:MAX_TITLE], text=text[:MAX_TEXT]), run)


def _blanked(text: str, names: list[str]) -> str:
    text = _MASKED.sub(BLANK, mask(text, names))
    return _NUMBER.sub(BLANK, _SPELLED_AMOUNT.sub(BLANK, text))


@transaction.atomic
def make_fact(
    question_id: int, backtest: Rehearsal | None = None, *, actor: Actor, reason: str, **fields: Any
) -> Fact:
    _settle(question_id, actor, backtest)
    fact = Fact(**fields)
    for name in ("title", "text"):
        if BLANK in getattr(fact, name):
            message = _("Fill in or remove each […], so that it holds for every customer.")
            raise Invalid(message, field=name)
    return editing.add(fact, actor=actor, reason=reason)


@transaction.atomic
def dismiss(question_id: int, *, actor: Actor) -> None:
    settled = _settle(question_id, actor)
    record(Event.DISMISSED, actor=actor, code="question", figures={"questions": settled})


def _settle(question_id: int, actor: Actor, backtest: Rehearsal | None = None) -> list[int]:
    """Take the question off the list, in all its wordings."""
    actor.require(Can.OPERATE)
    locks.hold("questions")
    for topic in open_topics(backtest):
        if question_id in (ids := [question.pk for question in topic.questions]):
            Question.objects.filter(pk__in=ids).update(settled=True)
            return ids
    raise Conflict(_("This question has already been dealt with."))
