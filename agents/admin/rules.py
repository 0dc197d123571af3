"""The ops-lead's rules. She saves one only after seeing what it would have changed."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from agents.admin.rule_forms import RuleForm
from agents.evaluation import rules
from governance.admin.base import ConfigurationAdmin
from governance.admin.forms import refusals_on
from governance.admin.site import actor_of, finish, render
from governance.audit.record import content_hash
from governance.errors import Conflict
from governance.models import Rule
from governance.policy import editing, snapshots

SETTINGS = ["name", "when", "then", "tools", "enabled"]


class RuleAdmin(ConfigurationAdmin):
    intro = _(
        "Your own conditions on the agent, and on outside agents. A rule can ask a person or "
        "refuse, and never allows more. A value that cannot be read counts as a match."
    )
    fields = SETTINGS
    list_display = ["name", "sentence", "enabled"]

    @admin.display(description=_("rule"))
    def sentence(self, rule: Rule) -> str:
        return getattr(rule, "listed_as", "") or rules.sentence(rule, snapshots.current())

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        """Words all the page's rules at once, rather than asking for the policy on each row."""
        found = super().get_changelist_instance(request)
        listed = found.result_list
        for rule, words in zip(listed, rules.sentences(listed, snapshots.current()), strict=True):
            rule.listed_as = words
        return found

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        if self.has_change_permission(request):
            return super().get_fieldsets(request, obj)
        return [(None, {"fields": self.list_display})]

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if not self.has_change_permission(request):
            return super().changeform_view(request, object_id, *args, **kwargs)
        row = self._row(request, object_id) if object_id else None
        posted = request.POST if request.method == "POST" else None
        form, shown = RuleForm(posted, row, snapshots.current()), {}
        opened = _digest(row and {name: getattr(row, name) for name in SETTINGS})
        if form.is_valid():
            with refusals_on(form):
                if "save" in request.POST and request.POST.get("previewed") == _digest(form.rule):
                    if request.POST.get("opened") != opened:
                        raise Conflict(_("Someone changed this rule meanwhile. Open it again."))
                    return self._save(request, row, form)
            with refusals_on(form):
                sentence, replayed = rules.preview(form.rule, row)
                shown = {
                    "sentence": sentence,
                    "replayed": replayed,
                    "previewed": _digest(form.rule),
                }
        return render(
            request,
            "inkader/rules/form.html",
            row.name if row else _("A new rule"),
            form=form,
            days=rules.PREVIEW_DAYS,
            opened=request.POST.get("opened", opened),
            **self._form_links(row),
            **shown,
        )

    def _save(self, request: HttpRequest, row: Rule | None, form: RuleForm) -> HttpResponse:
        by = {"actor": actor_of(request), "reason": form.cleaned_data["reason"]}
        row = editing.edit(row, form.rule, **by) if row else editing.add(Rule(**form.rule), **by)
        state = self.sentence(row) if row.enabled else _("The rule is switched off.")
        return finish(request, f"{_('Saved.')} {state}", self._url("changelist"))


def _digest(values: Any) -> str:
    return content_hash(values)[:20]
