"""What each figure counts. One condition gives both its number and its list of runs.

The conditions use only what the indexes `run_period` and `step_reported` hold, so that counting a
year never reads the runs themselves. PostgreSQL tests a condition's parts from left to right, so
the one that rules most runs out comes first.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.db.models import Max, Min, Q, QuerySet
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from agents.intake.screening import FORGED
from agents.models import FirstAnswer, Run, Step
from agents.models.steps import SENT_BY_HAND
from agents.reporting.periods import Period
from agents.tools import MAIL_TOOLS
from governance.errors import Invalid
from governance.models import Policy
from governance.terms import BY_AN_AGENT, SIMULATED_ORIGINS, Origin

Status, Reason = Step.Status, Run.StopReason
NO_REP = "none"
LABELS = {
    "handled": _("Mail handled"),
    "to_person": _("Went to a person"),
    "no_card": _("Finished without a card"),
    "dry": _("Only planned, in dry-run"),
    "set_aside": _("Set aside"),
    "open": _("Not finished"),
    "unanswered": _("Mail still unanswered"),
    "answered": _("Mail answered"),
    "sent": _("Drafts sent"),
    "unedited": _("Drafts sent unedited"),
    "edited": _("Sent after editing"),
    "by_hand": _("Sent from the rep's own mail program"),
    "rejected_draft": _("Rejected"),
    "unused": _("No longer needed, or lapsed"),
    "refused": _("A step was refused"),
    "held": _("Kept from the model: an always-human topic, or possibly forged"),
    "limited": _("Stopped by a limit"),
    "rejected_change": _("A person rejected a change"),
    "undos": _("Undos"),
    "undone": _("Runs with a change undone"),
    "cost": _("Cost of the model"),
    "work_cost": _("Real work"),
    "trial_cost": _("Trials"),
}

# A mail that was run again counts once, by its first run. Redrafts are few and have their own
# index, so the runs can still be counted from the index that covers the other columns.
_REDRAFTS = Run.objects.filter(redraft_of__isnull=False).values("pk")
_MAIL = Q(origin=Origin.TRIAGE, rerun_of=None) & ~Q(pk__in=_REDRAFTS)
_TAKEN_UP = ~Q(stop_reason=Reason.SET_ASIDE) & _MAIL
_REAL = Q(origin__in=BY_AN_AGENT)
_PAID = Q(cost_usd__gt=0)
COSTS = {
    "cost": _PAID,
    "work_cost": _PAID & ~Q(origin__in=SIMULATED_ORIGINS),
    "trial_cost": Q(origin__in=SIMULATED_ORIGINS) & _PAID,
}
_DRAFT = Q(tool__in=MAIL_TOOLS)
ENDED_DRAFT = _DRAFT & Q(status__in=[Status.DONE, Status.LAPSED, Status.REJECTED])
_DOWNLOADED = Q(status=Status.DONE, code="downloaded")  # as release 0.1.0 stored it
_SENT = _DRAFT & Q(status=Status.DONE) & ~_DOWNLOADED
# A run has at most one draft that was not refused, so here a step is a run.
DRAFTS = {
    "sent": _SENT,
    "unedited": _SENT & Q(edited=False),
    "edited": _SENT & Q(edited=True),
    "by_hand": _DRAFT & (Q(status=Status.LAPSED, code=SENT_BY_HAND) | _DOWNLOADED),
    "rejected_draft": _DRAFT & Q(status=Status.REJECTED),
    "unused": _DRAFT & Q(status=Status.LAPSED) & ~Q(code=SENT_BY_HAND),
}
STOPPED_STEPS = {
    "refused": Q(status=Status.DENIED) & ~Q(code="plan_denied"),
    "rejected_change": Q(status=Status.REJECTED) & ~_DRAFT,
}


class Figure(NamedTuple):
    """A value, and what names the runs behind it."""

    name: str
    period: Period
    value: Any = None
    rep: str = ""  # an id, `NO_REP`, or empty for everyone
    code: str = ""  # of a refusal

    @property
    def label(self) -> Any:
        return LABELS[self.name]

    @property
    def query(self) -> dict[str, str]:
        narrowed = {"rep": self.rep, "code": self.code}
        return {"figure": self.name, **self.period.query} | {k: v for k, v in narrowed.items() if v}


def asked_in(query: Mapping[str, str], period: Period) -> Figure:
    name, rep, code = (query.get(key, "").strip().lower() for key in ("figure", "rep", "code"))
    if name not in LABELS:
        raise Invalid(gettext("Give one of: %s.") % ", ".join(LABELS), field="figure")
    if rep not in ("", NO_REP) and not (rep.isdecimal() and len(rep) < 10):
        raise Invalid(gettext("Give a rep's id, or none."), field="rep")
    if code and not (name == "refused" and code.isidentifier()):
        raise Invalid(gettext("Only a refusal has a code."), field="code")
    return Figure(name, period, rep=rep, code=code)


def of_runs() -> dict[str, Q]:
    """The figures that a run's own columns decide."""
    dry, alone = _in_dry_run(), Q(card=None, finished_at__isnull=False)
    return {
        "handled": (Q(card__isnull=False) | Q(finished_at__isnull=False)) & _TAKEN_UP,
        "to_person": Q(card__isnull=False) & _TAKEN_UP,
        "no_card": alone & ~dry & _TAKEN_UP,
        "dry": alone & dry & _TAKEN_UP,
        "set_aside": Q(stop_reason=Reason.SET_ASIDE) & _MAIL,
        "open": Q(card=None, finished_at=None) & _TAKEN_UP,
        "held": Q(stop_code__in=["human_topic", FORGED]) & _REAL,
        "limited": Q(stop_reason=Reason.LIMIT) & _REAL,
        "undos": Q(origin=Origin.UNDO),
    }


def _in_dry_run() -> Q:
    """The runs that were accepted while the whole agent was in dry-run, as it is on install."""
    dry, spell = Q(pk=0), Q(created_at__isnull=False)
    was_dry = True
    for at, is_dry in Policy.history.order_by("history_id").values_list("history_date", "dry_run"):
        if is_dry and not was_dry:
            spell = Q(created_at__gte=at)
        elif was_dry and not is_dry:
            dry |= spell & Q(created_at__lt=at)
        was_dry = is_dry
    return dry | spell if was_dry else dry


def runs_in(period: Period) -> QuerySet[Run]:
    return Run.objects.filter(period.holds("created_at")).order_by()


def steps_in(period: Period) -> QuerySet[Step]:
    return Step.objects.filter(
        period.holds("run__created_at"), run__origin__in=BY_AN_AGENT
    ).order_by()


def answers_in(period: Period) -> QuerySet[FirstAnswer]:
    return FirstAnswer.objects.filter(period.holds("asked_at"), run__isnull=False)


def unanswered_in(period: Period) -> QuerySet[Run]:
    """On a card, on a daily list or still under way. Here a mail counts by its latest run."""
    reruns = Run.objects.filter(rerun_of__isnull=False).values("rerun_of")
    return runs_in(period).filter(unanswered=True, emptied_at=None).exclude(pk__in=reruns)


def undone_in(period: Period) -> QuerySet[Run]:
    """The runs that this period's undos took a change of back."""
    undos = runs_in(period).filter(origin=Origin.UNDO)
    steps = Step.objects.filter(run__in=undos, status=Status.DONE, undoes__isnull=False)
    return Run.objects.filter(pk__in=steps.values("undoes__run"))


def runs_of(figure: Figure) -> QuerySet[Run]:
    name, period = figure.name, figure.period
    if name == "answered":
        runs = Run.objects.filter(pk__in=answers_in(period).values("run"))
    elif name == "undone":
        runs = undone_in(period)
    elif name == "unanswered":
        runs = unanswered_in(period)
    elif condition := (DRAFTS | STOPPED_STEPS).get(name):
        steps = Step.objects.filter(condition, Q(code=figure.code) if figure.code else Q())
        runs = runs_in(period).filter(_REAL, pk__in=steps.values("run"))
    else:
        runs = runs_in(period).filter((of_runs() | COSTS)[name])
    if figure.rep:
        runs = runs.filter(rep=None if figure.rep == NO_REP else int(figure.rep))
    # A page is cut by id, for which PostgreSQL would walk back through every later run. It
    # would do so for a plain `Max` too, which the filter prevents.
    ids = runs.aggregate(first=Min("pk", filter=Q(pk__gt=0)), last=Max("pk", filter=Q(pk__gt=0)))
    return runs.filter(pk__range=(ids["first"], ids["last"])) if ids["first"] else runs.none()
