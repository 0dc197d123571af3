"""Choosing what to undo, its preview, and its progress."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import path
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.history import undo
from agents.models import Run
from agents.models.runs import name_of_customer
from governance.actors import Can
from governance.admin.fields import IntegerField
from governance.admin.site import actor_of, page, render
from governance.alerts import links
from governance.audit.names import names_of
from governance.errors import Invalid
from governance.terms import BY_AN_AGENT, Origin

RECENT_RUNS = 2000  # whose customers are offered
MAX_ID = 2**63 - 1


def _moment(label: Any, **more: Any) -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")
    return forms.DateTimeField(label=label, required=False, widget=widget, **more)


class SelectionForm(forms.Form):
    since = _moment(_("Changes made from"))
    until = _moment(_("Until"), help_text=_("Leave empty for: until now."))
    customer = forms.CharField(label=_("For"), required=False, widget=forms.Select)
    run = IntegerField(required=False, min_value=1, max_value=MAX_ID, widget=forms.HiddenInput)
    step = IntegerField(required=False, min_value=1, max_value=MAX_ID, widget=forms.HiddenInput)

    def selection(self) -> undo.Selection:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise Invalid(str(errors[0]), field=name)
        return undo.Selection(**self.cleaned_data)


def _customers() -> list[tuple[str, Any]]:
    runs = Run.objects.filter(origin__in=BY_AN_AGENT).order_by("-pk")
    names = dict(runs.values_list("customer", "customer_name")[:RECENT_RUNS])
    known = [(key, name) for key, name in names.items() if key and name]
    return [("", _("All customers")), *sorted(known, key=lambda pair: pair[1].casefold())]


@page(Can.OPERATE)
def choose(request: HttpRequest) -> HttpResponseBase:
    form = SelectionForm(initial={"since": timezone.localtime() - timedelta(hours=1)})
    problem = ""
    if request.GET:
        form = SelectionForm(request.GET)
        try:
            return _preview(request, form)
        except Invalid as refusal:
            problem = "" if form.errors else str(refusal)
    form.fields["customer"].widget.choices = _customers()
    earlier = list(Run.objects.filter(origin=Origin.UNDO).order_by("-pk")[:10])
    names = names_of(run.ordered_by for run in earlier)
    return render(
        request,
        "inkader/undo/choose.html",
        _("Undo"),
        form=form,
        problem=problem,
        earlier=[(run, names[run.ordered_by]) for run in earlier],
    )


def _preview(request: HttpRequest, form: SelectionForm) -> HttpResponseBase:
    selection = form.selection()
    customer = selection.customer
    return render(
        request,
        "inkader/undo/preview.html",
        _("Undo: check first"),
        form=form,
        selection=selection,
        customer_name=customer and (name_of_customer(customer) or customer),
        found=undo.preview(selection, actor=actor_of(request)),
        # A write made after the preview was shown is not part of what the person agreed to undo.
        until=(selection.until or timezone.now()).isoformat(),
    )


@page(Can.OPERATE, post_only=True)
def start(request: HttpRequest) -> HttpResponseBase:
    selection, reason = SelectionForm(request.POST).selection(), request.POST.get("reason", "")
    run = undo.start(selection, actor=actor_of(request), reason=reason)
    return redirect("undo-progress", run.pk)


@page(Can.VIEW)
def progress(request: HttpRequest, pk: int) -> HttpResponseBase:
    run = Run.objects.get(pk=pk, origin=Origin.UNDO)
    found = undo.progress(run)
    asked = found.request.data.get("selection", {})
    return render(
        request,
        "inkader/undo/progress.html",
        _("Undo"),
        run=run,
        found=found,
        who=names_of([run.ordered_by])[run.ordered_by],
        selection=asked,
        again=urlencode({name: value for name, value in asked.items() if value}),
    )


urlpatterns = [
    path("undo/", choose, name="undo"),
    path("undo/start/", start, name="undo-start"),
    links.route("undo-progress", progress),
]
