"""Counting a period's figures, for the page, Home, the API and the monthly mail."""

from collections import Counter
from collections.abc import Collection
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from babel.units import format_unit
from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Aggregate, Count, FloatField, Max, Min, Q, QuerySet, Sum
from django.utils import translation
from django.utils.translation import gettext as _

from agents.models import FirstAnswer
from agents.reporting import figures, periods
from agents.reporting.figures import NO_REP, Figure
from agents.reporting.periods import Period
from governance.audit import search
from governance.models import AuditEntry, Event, Rep
from governance.policy import snapshots

MONTHS_COMPARED, MONTHS_LISTED = 3, 6
BY_REP = ("handled", "to_person", "sent", "unedited", "rejected_draft", "unanswered")


class Median(Aggregate):
    template = "percentile_cont(0.5) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = FloatField()


class Wait(NamedTuple):
    """The median time to a first answer."""

    period: Period
    mails: int
    seconds: int
    has_runs: bool = True  # mail from before Inkader has none

    def __str__(self) -> str:
        minutes, hours = round(self.seconds / 60), round(self.seconds / 3600, 1)
        number, unit = (max(1, minutes), "minute") if minutes < 90 else (hours, "hour")
        language = translation.get_language() or "en"
        return format_unit(number, f"duration-{unit}", locale=language[:2])

    @property
    def answered(self) -> Figure:
        return Figure("answered", self.period, self.mails)


class RepRow(NamedTuple):
    id: int | None
    name: str
    figures: dict[str, Figure]


class Report:
    """Each part is counted when it is first asked for, so Home pays only for its three."""

    def __init__(self, period: Period) -> None:
        self.period = period

    def __getitem__(self, name: str) -> Figure:
        if name in figures.DRAFTS:
            value: Any = self._drafts[name].total()
        elif name in figures.STOPPED_STEPS:
            value = len({run for row in self._steps for run in row[name]})
        elif name == "unanswered":
            value = self._unanswered.total()
        elif name == "undone":
            value = figures.undone_in(self.period).count()
        elif name == "cost":
            value = self["work_cost"].value + self["trial_cost"].value
        elif name in figures.COSTS:
            value = Decimal(self._runs[name].total())
        elif name in figures.LABELS.keys() - {"answered"}:
            value = self._runs[name].total()
        else:
            raise KeyError(name)
        return Figure(name, self.period, value)

    @cached_property
    def all(self) -> dict[str, Figure]:
        return {name: self[name] for name in figures.LABELS if name != "answered"}

    @property
    def unedited_percentage(self) -> int | None:
        sent = self["sent"].value
        return round(100 * self["unedited"].value / sent) if sent else None

    @cached_property
    def wait(self) -> Wait | None:
        return _wait_in(self.period)

    @cached_property
    def wait_before(self) -> Wait | None:
        return _wait_in(self.period.months_before(MONTHS_COMPARED))

    @cached_property
    def wait_before_inkader(self) -> Wait | None:
        found = FirstAnswer.objects.filter(run=None).aggregate(
            mails=Count("*"), median=Median("seconds"), first=Min("asked_at"), last=Max("asked_at")
        )
        if not found["mails"]:
            return None
        period = Period(*map(snapshots.current().day_of, (found["first"], found["last"])))
        return Wait(period, found["mails"], round(found["median"]), has_runs=False)

    @cached_property
    def months(self) -> list[Wait]:
        """The months before, oldest first, and then the period's own mail from before Inkader."""
        found, end = [_logged_wait_in(self.period)], self.period.since
        for _month in range(MONTHS_LISTED):
            last = end - timedelta(days=1)
            month = Period(periods.month_of(last).since, last)
            found += [_wait_in(month), _logged_wait_in(month)]
            end = month.since
        return [each for each in reversed(found) if each]

    @cached_property
    def refusals(self) -> list[Figure]:
        refused = {(row["code"], run) for row in self._steps for run in row["refused"]}
        counts = Counter(sorted(code for code, _run in refused))
        return [Figure("refused", self.period, n, code=code) for code, n in counts.most_common()]

    @cached_property
    def reps(self) -> list[RepRow]:
        """By whose customer wrote. A rep without any mail is listed too, unless she has left."""
        counts = self._runs | self._drafts | {"unanswered": self._unanswered}
        everyone = Rep.objects.order_by("name", "pk").values_list("pk", "name", "active")
        rows = []
        for pk, name, active in [*everyone, (None, _("No rep"), False)]:
            rep = str(pk or NO_REP)
            theirs = {key: Figure(key, self.period, counts[key][pk], rep) for key in BY_REP}
            if active or any(figure.value for figure in theirs.values()):
                rows.append(RepRow(pk, name, theirs))
        return rows

    @cached_property
    def halts(self) -> int:
        """From the audit trail, which keeps them for good. Most halts belong to no run."""
        entries = AuditEntry.objects.filter(search.found_first(Q(event=Event.HALTED)))
        return entries.filter(self.period.holds("at")).count()

    @cached_property
    def _runs(self) -> dict[str, Counter[int | None]]:
        sums: dict[str, Aggregate] = {
            name: Count("pk", filter=condition) for name, condition in figures.of_runs().items()
        }
        for name in ("work_cost", "trial_cost"):
            sums[name] = Sum("cost_usd", filter=figures.COSTS[name], default=0)
        return _by_rep(_grouped(figures.runs_in(self.period), sums, "rep"), "rep", sums)

    @cached_property
    def _steps(self) -> list[dict[str, Any]]:
        """By rep and code. All in one query, since finding each step's run is most of the work."""
        sums: dict[str, Aggregate] = {
            name: Count("run", filter=condition) for name, condition in figures.DRAFTS.items()
        }
        for name, condition in figures.STOPPED_STEPS.items():  # a run can have several of these
            sums[name] = ArrayAgg("run", filter=condition, default=[])
        counted = Q(figures.ENDED_DRAFT, *figures.STOPPED_STEPS.values(), _connector=Q.OR)
        return _grouped(figures.steps_in(self.period).filter(counted), sums, "run__rep", "code")

    @cached_property
    def _drafts(self) -> dict[str, Counter[int | None]]:
        return _by_rep(self._steps, "run__rep", figures.DRAFTS)

    @cached_property
    def _unanswered(self) -> Counter[int | None]:
        return Counter(
            dict(figures.unanswered_in(self.period).values_list("rep").annotate(Count("pk")))
        )


def _grouped(rows: QuerySet[Any], sums: dict[str, Aggregate], *by: str) -> list[dict[str, Any]]:
    # The prefix keeps a figure's name apart from a column's.
    found = rows.values_list(*by).annotate(**{f"n_{name}": each for name, each in sums.items()})
    return [dict(zip((*by, *sums), row, strict=True)) for row in found]


def _by_rep(
    rows: list[dict[str, Any]], rep: str, names: Collection[str]
) -> dict[str, Counter[int | None]]:
    counts: dict[str, Counter[int | None]] = {name: Counter() for name in names}
    for row in rows:
        for name in names:
            counts[name][row[rep]] += row[name]
    return counts


def _wait_in(period: Period) -> Wait | None:
    return _wait_of(figures.answers_in(period), period, has_runs=True)


def _logged_wait_in(period: Period) -> Wait | None:
    logged = FirstAnswer.objects.filter(period.holds("asked_at"), run=None)
    return _wait_of(logged, period, has_runs=False)


def _wait_of(answers: QuerySet[FirstAnswer], period: Period, *, has_runs: bool) -> Wait | None:
    found = answers.aggregate(mails=Count("*"), median=Median("seconds"))
    return (
        Wait(period, found["mails"], round(found["median"]), has_runs) if found["mails"] else None
    )
