"""A rehearsal's or backtest's own page, and the forms that start one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import path, reverse
from django.utils.timezone import localtime
from django.utils.translation import gettext_lazy as _

from agents.admin.facts import ProposalForm
from agents.admin.queues import chosen_tab
from agents.evaluation import backtests, grading, questions, scoring, trials
from agents.evaluation.trials import Source, Trial
from agents.models import Question, Rehearsal, Result, Run
from agents.runs import simulation
from agents.templatetags.inkader import when
from governance.actors import Actor, Can
from governance.admin.fields import DecimalField, IntegerField
from governance.admin.forms import refusals_on
from governance.admin.paging import page_of
from governance.admin.site import actor_of, page, render
from governance.errors import Invalid
from governance.models import Rule
from governance.policy import snapshots
from governance.policy.snapshots import PolicySnapshot

BACKTEST_TABS = {
    "differ": _("Where they differ"),
    "agree": _("Where they agree"),
    "drafts": _("Drafts"),
    "unanswered": _("Never answered"),
    "cards": _("Cards"),
    "failed": _("Errors"),
    "all": _("All mail"),
}
TRIAL_TABS = {change.value: change.label for change in Result.Change}


def _budget_field() -> DecimalField:
    return DecimalField(
        label=_("Spend at most, in dollars"),
        required=False,
        max_digits=10,
        decimal_places=2,
        help_text=_("If empty: twice the estimate and a dollar, within today's cap."),
    )


class BacktestForm(forms.Form):
    prefix = "backtest"
    days = IntegerField(label=_("Days of mail"), initial=trials.DAYS)
    limit = IntegerField(label=_("At most this many mails, newest first"), initial=trials.MAILS)
    budget = _budget_field()

    def prepare(self, actor: Actor) -> Trial:
        return trials.prepare(Source.LOGGED, actor=actor, **self.cleaned_data)


class RehearsalForm(forms.Form):
    tickets = forms.ChoiceField(label=_("Tickets"))
    model = forms.CharField(label=_("Model"), widget=forms.Select)
    prompt = forms.CharField(label=_("Instructions"), widget=forms.Textarea({"rows": 10}))
    fact_title = forms.CharField(
        label=_("A new fact: its title"),
        required=False,
        help_text=_("The facts that you have saved are always included."),
    )
    fact_text = forms.CharField(
        label=_("A new fact: its text"), required=False, widget=forms.Textarea({"rows": 2})
    )
    rule = forms.ModelChoiceField(
        Rule.objects.filter(enabled=False),
        label=_("A rule that is switched off"),
        required=False,
    )

    def __init__(self, data: Any, policy: PolicySnapshot) -> None:
        super().__init__(data, initial={"model": policy.model, "prompt": policy.prompt})
        self.fields["model"].widget.choices = [(name, name) for name in sorted(policy.prices)]
        self.fields["tickets"].choices = [  # type: ignore[attr-defined]
            *(
                (
                    each.pk,
                    _("Your backtest of %(moment)s") % {"moment": when(localtime(each.created_at))},
                )
                for each in trials.finished_backtests().only("created_at")
            ),
            (Source.SHIPPED, _("The forty fictional ones, labelled by a model")),
            (Source.GRADED, _("The newest forty that you graded")),
        ]

    def prepare(self, actor: Actor) -> Trial:
        asked = self.cleaned_data
        fact = {"title": asked["fact_title"], "text": asked["fact_text"]}
        backtest_id = int(asked["tickets"]) if asked["tickets"].isdecimal() else None
        return trials.prepare(
            Source.BACKTEST if backtest_id else asked["tickets"],
            actor=actor,
            backtest_id=backtest_id,
            prompt=asked["prompt"],
            model=asked["model"],
            facts=[fact] if any(fact.values()) else [],
            rule_ids=[asked["rule"].pk] if asked["rule"] else [],
        )


class ResumeForm(forms.Form):
    budget = _budget_field()


@page(Can.OPERATE)
def result(request: HttpRequest, pk: int) -> HttpResponseBase:
    rehearsal = Rehearsal.objects.select_related("baseline").get(pk=pk)
    policy = snapshots.current()
    shown: dict[str, Any]
    if rehearsal.has_results:
        shown = _results(request, rehearsal, policy)
        shown |= {"done": trials.done_in(rehearsal), "total": rehearsal.total}
        shown |= {"is_running": not rehearsal.finished_at, "cost": trials.cost_of(rehearsal)}
    else:
        score = scoring.score(rehearsal)
        shown = {"score": score, "done": len(score.rows), "total": score.total}
        shown |= {"is_running": not score.is_finished, "cost": score.cost}
    if rehearsal.usd_budget is not None and trials.can_resume(rehearsal):
        shown["resume_form"] = ResumeForm(initial={"budget": trials.budget_to_finish(rehearsal)})
    paused = rehearsal.runs.filter(finished_at=None).exclude(wait_code__in=["", "in_line"]).first()
    return render(
        request,
        "inkader/trying/rehearsal.html",
        _("Backtest") if rehearsal.is_backtest else _("Rehearsal"),
        rehearsal=rehearsal,
        is_in_force=trials.is_in_force(rehearsal, policy),
        waits_for=paused.why if paused else "",
        **shown,
    )


def _results(request: HttpRequest, rehearsal: Rehearsal, policy: PolicySnapshot) -> dict[str, Any]:
    summary = backtests.summarise(rehearsal)
    labels = BACKTEST_TABS if rehearsal.is_backtest else TRIAL_TABS
    # Without a choice, the first list that has any mail.
    tab = chosen_tab(request, dict(sorted(labels.items(), key=lambda t: not summary.counts[t[0]])))
    results = backtests.results_of(rehearsal).filter(backtests.LISTS[tab])
    listed = page_of(request, _with_runs(results), oldest_first=True)
    return {
        "summary": summary,
        "tab": tab,
        "tabs": [(name, label, summary.counts[name]) for name, label in labels.items()],
        "page": listed,
        "rows": _rows(listed.rows, rehearsal, policy),
        "topics": backtests.topics(rehearsal) if rehearsal.is_backtest else [],
    }


def _with_runs(results: QuerySet[Result]) -> QuerySet[Result]:
    wanted = ("run__steps", "run__questions", "run__grades")
    return results.select_related("run__ticket").prefetch_related(*wanted)


def _rows(results: list[Result], rehearsal: Rehearsal, policy: PolicySnapshot) -> list[Any]:
    rows: list[dict[str, Any]] = [{"result": each, **_plan(each.run)} for each in results]
    if backtest := rehearsal.baseline:
        earlier = scoring.earlier_runs([each.run for each in results])
        policies = [simulation.as_tried(policy, each) for each in (backtest, rehearsal)]
        for row in rows:
            before = earlier[row["run"].rehearses]
            row["earlier"] = _plan(before)
            row["faults"] = scoring.beside_backtest(row["run"], before, *policies)
    else:
        for row in rows:
            row["moves"] = backtests.moves_in(row["result"], policy)
            if row["result"].agreement in Result.DISAGREEMENTS:
                pick = row["pick"] = grading.disagreement_in(row["run"])
                grades = row["run"].grades.all()
                row["grade"] = next((g for g in grades if g.step_id == pick.step_id), None)
    return rows


def _plan(run: Run) -> dict[str, Any]:
    return {"run": run, "steps": run.plan, "draft": scoring.draft_of(run)}


@page(Can.OPERATE)
def propose(request: HttpRequest, pk: int, question_id: int) -> HttpResponseBase:
    asked = Question.objects.filter(run__rehearsal=pk).exclude(text="")
    question = asked.select_related("run").get(pk=question_id)
    fact, run = backtests.propose(question)
    form = ProposalForm(request.POST if request.method == "POST" else None, instance=fact)
    if form.is_valid():
        with refusals_on(form):
            actor = actor_of(request)
            questions.make_fact(question_id, run.rehearsal, actor=actor, **form.cleaned_data)
            messages.success(request, _("Saved. Rehearse to see which drafts it changes."))
            return redirect(f"{reverse('try')}?tickets={pk}#outcome")
    answer = Result.objects.filter(run=run).values_list("answer", flat=True).first()
    shown = {"form": form, "question": question, "run": run, "answer": answer}
    back = reverse("rehearsal", args=[pk])
    return render(request, "inkader/facts/propose.html", _("Make a fact"), back=back, **shown)


@page(Can.OPERATE, post_only=True)
def adopt(request: HttpRequest, pk: int) -> HttpResponseBase:
    trials.adopt(pk, actor=actor_of(request), reason=request.POST.get("reason", ""))
    messages.success(request, _("Adopted. The agent works this way from the next mail on."))
    return redirect("rehearsal", pk)


@page(Can.OPERATE, post_only=True)
def cancel(request: HttpRequest, pk: int) -> HttpResponseBase:
    trials.cancel(pk, actor=actor_of(request))
    return redirect("rehearsal", pk)


@page(Can.OPERATE, post_only=True)
def resume(request: HttpRequest, pk: int) -> HttpResponseBase:
    if not (form := ResumeForm(request.POST)).is_valid():
        raise Invalid(str(form.errors["budget"][0]))
    trials.resume(pk, actor=actor_of(request), **form.cleaned_data)
    return redirect("rehearsal", pk)


urlpatterns = [
    path("try/<int:pk>/", result, name="rehearsal"),
    path("try/<int:pk>/adopt/", adopt, name="rehearsal-adopt"),
    path("try/<int:pk>/cancel/", cancel, name="rehearsal-cancel"),
    path("try/<int:pk>/resume/", resume, name="rehearsal-resume"),
    path("try/<int:pk>/questions/<int:question_id>/", propose, name="rehearsal-question"),
]
