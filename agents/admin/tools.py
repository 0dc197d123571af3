"""What the agent can and cannot do, the evidence for letting it do more, and trying it out."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils.translation import gettext_lazy as _

from agents.admin.going_live import announce
from agents.evaluation import rules, trust
from agents.intake import synthetic
from agents.intake.screening import MAX_TEXT
from agents.tools import label_of
from governance.actors import Can
from governance.admin.fields import DecimalField
from governance.admin.forms import refusals_on
from governance.admin.site import actor_of, back, page, render
from governance.alerts import links
from governance.models import Stage, ToolContract
from governance.policy import snapshots
from governance.policy.snapshots import PolicySnapshot
from governance.properties import DATES
from governance.terms import Effect, Mode, Tier

MEANINGS = {
    Mode.LIVE: _("Does it by itself"),
    Mode.APPROVE: Mode.APPROVE.label,
    Mode.DRY_RUN: _("Only says what it would do"),
    Mode.OFF: _("Cannot"),
}


class StageField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return f"{obj.pipeline}: {obj}"


class TryOutForm(forms.Form):
    text = forms.CharField(
        label=_("The customer writes"), max_length=MAX_TEXT, widget=forms.Textarea({"rows": 5})
    )
    stage = StageField(
        Stage.objects.filter(removed=False).select_related("pipeline"),
        label=_("The deal is in"),
        empty_label=None,
        error_messages={"required": _("Choose a stage. If there are none, sync them first.")},
    )
    deal_name = forms.CharField(label=_("Deal"), max_length=200, initial=_("Weekly pallets"))
    contact_name = forms.CharField(label=_("Contact"), max_length=200, initial="Sam Example")
    amount = DecimalField(
        label=_("Amount"), required=False, min_value=0, max_digits=14, decimal_places=2
    )


@page(Can.VIEW)
def tools(request: HttpRequest) -> HttpResponse:
    actor, policy = actor_of(request), snapshots.current()
    if posted := request.method == "POST":
        actor.require(Can.OPERATE)
    form = TryOutForm(request.POST if posted else None)
    if form.is_valid():
        with refusals_on(form):
            typed = dict(form.cleaned_data)
            stage, amount = typed.pop("stage"), typed.pop("amount")
            run = synthetic.try_out(
                pipeline_id=stage.pipeline.pipeline_id,
                stage_id=stage.stage_id,
                amount="" if amount is None else f"{amount:f}",
                actor=actor,
                **typed,
            )
            return redirect(run)
    contracts = ToolContract.objects.select_related("sets")
    names = [tool.name for tool in contracts if tool.effect != Effect.NONE]
    evidence = trust.evidence_by_tool(names, policy)
    rows = [_row(tool, policy) | {"evidence": evidence.get(tool.name)} for tool in contracts]
    changing = [row for row in rows if row["evidence"]]
    return render(
        request,
        "inkader/tools/list.html",
        _("What the agent can and cannot do"),
        glance=[
            (mode, meaning, [row for row in rows if row["mode"] == mode])
            for mode, meaning in MEANINGS.items()
        ],
        reads=[policy.properties[key].label for key in policy.properties_shown],
        rules=rules.sentences(policy.rules.values(), policy),
        changing=changing,
        harmless=[row for row in rows if not row["evidence"]],
        needs={
            "days": trust.MIN_DAYS,
            "graded": trust.MIN_GRADED,
            "bound": round(trust.MIN_LOWER_BOUND * 100),
        },
        form=form,
    )


def _row(tool: ToolContract, policy: PolicySnapshot) -> dict[str, Any]:
    mode = _mode_in_effect(tool, policy)
    return {
        "tool": tool,
        "label": label_of(tool.name, policy=policy),
        "narrowed": _narrowed(tool),
        "looser": [each for each in trust.modes_of(tool) if trust.is_looser(each, than=tool.mode)],
        "mode": mode,
        "meaning": MEANINGS[mode],
        "stricter": trust.stricter_modes(tool),
        "unanswered": [getattr(ToolContract, name).field.verbose_name for name in tool.unanswered],
    }


def _narrowed(tool: ToolContract) -> str:
    """A field tool's values or range, in words."""
    if tool.sets is None:
        return ""
    labels, span = tool.sets.definition.options, tool.bounds.in_words()
    if span and tool.sets.type in DATES:
        return _("%s days from today") % span
    return span or ", ".join(labels.get(value, value) for value in tool.values)


def _mode_in_effect(tool: ToolContract, policy: PolicySnapshot) -> Mode:
    """What the guard makes of the tool's mode on a customer's mail."""
    mode = Mode(tool.mode)
    if tool.unanswered or mode == Mode.OFF:
        return Mode.OFF
    if tool.tier == Tier.READ:
        return Mode.OFF if mode == Mode.APPROVE else Mode.LIVE
    return Mode.DRY_RUN if policy.dry_run and tool.effect != Effect.NONE else mode


@page(Can.OPERATE, post_only=True)
def restrict(request: HttpRequest, name: str) -> HttpResponse:
    announce(request, trust.restrict(name, request.POST.get("mode", ""), actor=actor_of(request)))
    return back(request)


urlpatterns = [
    path("tools/", tools, name="tools"),
    links.route("going-live", tools),  # alerts and bookmarks have this address
    path("tools/<slug:name>/restrict/", restrict, name="tool_restrict"),
]
