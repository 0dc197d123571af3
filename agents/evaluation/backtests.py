"""What a backtest comes to: its figures, its lists of mail, and the facts that it proposes."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from django.db.models import Count, IntegerField, Min, Q, QuerySet, Sum
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, TruncDate

from agents.evaluation import questions
from agents.mail.footers import GREETING
from agents.models import Question, Rehearsal, Result, Run
from governance.containment.budgets import Usage
from governance.models import AuditEntry, Event
from governance.policy import snapshots
from governance.policy.snapshots import PolicySnapshot

Agreement, Change = Result.Agreement, Result.Change
MAX_TOPICS, MAX_ANSWERS = 10, 3
WORKING_DAYS = 5 / 7

# The lists of mail that a figure stands for.
LISTS = {
    "differ": Q(agreement__in=Result.DISAGREEMENTS),
    "agree": Q(agreement=Agreement.SAME),
    "drafts": Q(has_draft=True),
    "unanswered": Q(is_ignored=True),
    "cards": Q(makes_card=True),
    "better": Q(change=Change.BETTER),
    "worse": Q(change=Change.WORSE),
    "changed": Q(change=Change.CHANGED),
    "same": Q(change=Change.SAME),
    "set_aside": Q(run__stop_reason=Run.StopReason.SET_ASIDE),
    "failed": Q(run__stop_reason=Run.StopReason.ERROR),
    "all": Q(pk__isnull=False),
}


@dataclass(frozen=True)
class Summary:
    counts: dict[str, int]  # by list
    days: int  # that the mail covers
    cards_a_day: Decimal  # a working day
    usd_a_month: Decimal


class Topic(NamedTuple):
    question: Question  # one that a rep answered, if there is one
    times: int
    answers: list[Result]


def results_of(rehearsal: Rehearsal) -> QuerySet[Result]:
    return Result.objects.filter(run__in=rehearsal.ended_runs().filter(emptied_at=None))


def moves_in(result: Result, policy: PolicySnapshot) -> list[str]:
    """By the stages' names."""
    stages = policy.stages_by_id
    return [stages[key].label if key in stages else key for key in result.moves]


def summarise(rehearsal: Rehearsal) -> Summary:
    results, backtest = results_of(rehearsal), rehearsal.baseline or rehearsal
    counts = results.aggregate(**{name: Count("pk", filter=q) for name, q in LISTS.items()})
    totals = results.aggregate(
        cost=Sum("run__cost_usd", default=0), oldest=Min("run__ticket__sent_at")
    )
    days = float(backtest.days or 1)
    if totals["oldest"] and not (backtest.is_whole and rehearsal.status == "finished"):
        days = max(1, (backtest.created_at - totals["oldest"]) / timedelta(days=1))
    # One customer's mails of a day mostly share a card.
    day = TruncDate("run__ticket__sent_at", tzinfo=snapshots.current().zone)
    # A trial leaves out the mail that never reached the model, but that still makes its cards.
    unread = results_of(backtest).filter(run__model_calls=0)
    cards = (
        (results | unread).filter(makes_card=True).values("run__address", "run__deal_id", day=day)
    )
    return Summary(
        counts,
        days=round(days),
        cards_a_day=round(Decimal(cards.distinct().count() / (days * WORKING_DAYS)), 1),
        usd_a_month=round((totals["cost"] + _saved_by_caching(rehearsal)) * 30 / Decimal(days), 2),
    )


def _saved_by_caching(rehearsal: Rehearsal) -> Decimal:
    """A backtest's calls find the prompt cached. Real mail, spread over a month, may not."""
    price = snapshots.load(rehearsal.policy_version).prices[rehearsal.model]
    runs = results_of(rehearsal).values("run")
    answers = AuditEntry.objects.filter(run_id__in=runs, event=Event.MODEL_RESULT)
    read = Cast(KT("figures__cache_read"), IntegerField())
    tokens = answers.aggregate(tokens=Sum(read, default=0))["tokens"]
    return Usage(input=tokens).cost(price) - Usage(cache_read=tokens).cost(price)


def topics(backtest: Rehearsal) -> list[Topic]:
    """The questions that no fact answered, most frequent first, with the reps' answers."""
    shown = []
    for topic in questions.open_topics(backtest)[:MAX_TOPICS]:
        by_run = {question.run_id: question for question in topic.questions}
        answered = Result.objects.filter(run__in=by_run).exclude(answer="").select_related("run")
        answers = list(answered.order_by("-answered_at")[:MAX_ANSWERS])
        question = by_run[answers[0].run_id] if answers else topic.questions[0]
        shown.append(Topic(question, topic.times, answers))
    return shown


def propose(question: Question) -> questions.Proposal:
    """A fact of the rep's answer without its greeting, with names and figures blank."""
    answer = Result.objects.filter(run=question.run_id).values_list("answer", flat=True).first()
    first, _break, rest = (answer or "").strip().partition("\n")
    return questions.propose(question, rest.strip() if GREETING.fullmatch(first) else answer or "")
