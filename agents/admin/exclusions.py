"""The exclusion list."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from agents.operations import exclusions
from governance.admin.base import ConfigurationAdmin
from governance.admin.forms import reason_field, refusals_on
from governance.admin.site import actor_of, finish, render
from governance.models import Exclusion

MAX_SHOWN = 20


class ExclusionForm(forms.Form):
    kind = forms.ChoiceField(label=_("Rule"), choices=Exclusion.Kind.choices)
    value = forms.CharField(
        label=_("Addresses, domains or deals"),
        help_text=_("Type or paste one or several. For a deal, give its id or its HubSpot link."),
        widget=forms.Textarea({"rows": 4}),
    )
    reason = reason_field()


class ExclusionAdmin(ConfigurationAdmin):
    intro = _("Senders and deals that the agent keeps away from. Their mail is set aside.")
    fields = ["kind", "value"]
    list_display = ["value", "kind"]
    search_fields = ["value"]

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        """Django's form saves one row, and inside a transaction, where HubSpot is never called."""
        if not self.has_change_permission(request):
            return super().changeform_view(request, object_id, *args, **kwargs)
        row = self._row(request, object_id) if object_id else None
        initial = {"kind": row.kind, "value": row.value} if row else {}
        form = ExclusionForm(request.POST if request.method == "POST" else None, initial=initial)
        if form.is_valid():
            with refusals_on(form):
                given = form.cleaned_data
                saved = exclusions.save(
                    given["kind"],
                    given["value"],
                    replacing=row,
                    actor=actor_of(request),
                    reason=given["reason"],
                )
                if saved.unchecked:
                    doubt = _("HubSpot did not answer, so check for yourself that the id is right.")
                    messages.warning(request, doubt)
                return finish(request, _understood(saved), self._url("changelist"))
        return render(
            request,
            "inkader/config/form.html",
            capfirst(self.opts.verbose_name_plural),
            form=form,
            verb=_("Save"),
            **self._form_links(row),
        )


def _understood(saved: exclusions.Saved) -> str:
    by_rule: dict[str, list[str]] = {}
    for row in saved.rows[:MAX_SHOWN]:
        name = saved.deal_names.get(row.value)
        shown = f"{name} ({row.value})" if name else row.value
        by_rule.setdefault(row.get_kind_display(), []).append(shown)
    said = [_("Saved."), *(f"{rule}: {', '.join(values)}." for rule, values in by_rule.items())]
    if more := len(saved.rows[MAX_SHOWN:]):
        said.append(_("And %(number)s more.") % {"number": more})
    return " ".join(map(str, said))
