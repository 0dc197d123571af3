"""Model admins that check rights by role and change rows only through `policy.editing`."""

from collections.abc import Iterable, Iterator
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import models
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse
from django.utils.text import Truncator, capfirst
from django.utils.translation import gettext as _
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminTextInputWidget

from governance.actors import Can
from governance.admin import fields
from governance.admin import forms as shared
from governance.admin.paging import page_of
from governance.admin.site import actor_of, finish, page, render
from governance.alerts import links
from governance.errors import ServiceError
from governance.policy import editing, history, reading

TYPED_FIELDS = {
    models.DecimalField: fields.DecimalField,
    models.IntegerField: fields.IntegerField,
    models.SlugField: fields.IdentifierField,
}


class ConfigurationForm(forms.ModelForm):
    reason = shared.reason_field(widget=UnfoldAdminTextInputWidget)
    refusal: ServiceError | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        shared.remember_what_was_shown(self)

    def clean(self) -> None:
        super().clean()
        for name, value in self.cleaned_data.items():
            if isinstance(value, str):
                self.cleaned_data[name] = value.replace("\r\n", "\n")
        if "reason" in self.errors:  # it is last, and so often out of sight
            self.fields["reason"].widget.attrs["autofocus"] = True
        if self.refusal:
            shared.show_refusal(self, self.refusal)

    def understood(self, saved: Any) -> Iterator[str]:
        """The lists, numbers and names that were saved otherwise than they were typed."""
        for name in self.changed_data:
            field = self.fields[name]
            if isinstance(field, forms.ChoiceField):  # picked, not typed
                continue
            if type(field) in TYPED_FIELDS.values() or name in reading.READERS.get(type(saved), ()):
                value = field.prepare_value(getattr(saved, name))
                lines = [] if value is None else str(value).splitlines()
                if lines != (self[name].data or "").strip().splitlines():
                    words = {"label": field.label, "value": Truncator("; ".join(lines)).chars(500)}
                    yield _("'%(label)s' was understood as: %(value)s") % words


class ConfigurationAdmin(ModelAdmin):
    """Viewers read. Operators change, with a reason."""

    form = ConfigurationForm
    actions = None
    sortable_by = ()
    list_before_template = "inkader/config/intro.html"
    intro: Any = ""  # one or two sentences above the list
    addable = True
    fixed_once_added: tuple[str, ...] = ()

    def has_module_permission(self, request: HttpRequest) -> bool:
        return False  # the sidebar and the tabs lead here, not a list of apps

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return actor_of(request).can(Can.VIEW)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.addable and self.has_change_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return actor_of(request).can(Can.OPERATE)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request) and obj is not None and editing.is_removable(obj)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [*self.readonly_fields, *(self.fixed_once_added if obj else ())]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        shown = list(self.fieldsets or [(None, {"fields": self.fields})])
        asks_why = self.has_change_permission(request)
        return [*shown, (None, {"fields": ["reason"]})] if asks_why else shown

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        for kind, form_class in TYPED_FIELDS.items():
            if not db_field.choices and isinstance(db_field, kind):
                kwargs |= {"form_class": form_class, "widget": UnfoldAdminTextInputWidget}
        if type(db_field) is models.DateField:
            kwargs["widget"] = fields.DateInput(UnfoldAdminTextInputWidget().attrs)
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if isinstance(db_field, models.ForeignKey):
            field.widget = field.widget.widget  # without the pop-ups that edit the other row
        elif isinstance(db_field, models.TextField):
            field.widget.attrs["rows"] = 4
        return field

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, *args, **kwargs)  # a new class each time
        form.refusal = vars(request).get("refusal")
        return form

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = {"title": capfirst(self.opts.verbose_name_plural)}
        return super().changelist_view(request, title | (extra_context or {}))

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> HttpResponse:
        one_button = {"show_save_and_continue": False, "show_save_and_add_another": False}
        arguments = (request, object_id, form_url, one_button | (extra_context or {}))
        try:
            return super().changeform_view(*arguments)
        except ServiceError as refusal:
            # Django cannot fail a form once it saves, so validate again, knowing the refusal.
            vars(request)["refusal"] = refusal
            return super().changeform_view(*arguments)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        actor, reason = actor_of(request), form.cleaned_data["reason"]
        if change:
            obj = editing.edit(obj, shared.changes_in(form), actor=actor, reason=reason)
        else:
            editing.add(obj, actor=actor, reason=reason)
        for sentence in form.understood(obj):
            messages.info(request, sentence)

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        messages.success(request, _("Saved. It applies from the next run."))
        return self.response_post_save_change(request, obj)

    def log_change(self, *args: Any) -> None:
        """The audit trail has it. Django's own log would keep names that cannot be erased."""

    log_addition = log_change

    def delete_view(self, request: HttpRequest, object_id: str, **kwargs: Any) -> HttpResponse:
        row = self._row(request, object_id)
        if not self.has_change_permission(request):
            raise PermissionDenied
        form = shared.ReasonForm(request.POST if request.method == "POST" else None)
        if form.is_valid():
            with shared.refusals_on(form):
                editing.remove(row, actor=actor_of(request), reason=form.cleaned_data["reason"])
                return finish(request, _("Deleted."), self._url("changelist"))
        title = _("Delete %(name)s") % {"name": row}
        cancel = self._url("change", row.pk)
        return render(
            request, "inkader/config/form.html", title, form=form, verb=_("Delete"), cancel=cancel
        )

    def history_view(self, request: HttpRequest, object_id: str, **kwargs: Any) -> HttpResponse:
        row = self._row(request, object_id)
        if not hasattr(row, "history"):
            return redirect(f"{links.to('audit')}?target={editing.target_of(row)}")
        versions_shown = page_of(request, row.history.select_related("history_user"))
        return render(
            request,
            "inkader/config/history.html",
            _("History: %(name)s") % {"name": self.name_of(row)},
            page=versions_shown,
            changes=history.explain(row, versions_shown.rows),
            row_url=self._url("change", row.pk),
        )

    def revert_view(self, request: HttpRequest, object_id: str, version: int) -> HttpResponse:
        row = self._row(request, object_id)
        history.revert(
            row,
            version,
            # Only what the form may change, so a revert never releases dry-run or a mode.
            [name for name in self.get_form(request, row).base_fields if name != "reason"],
            actor=actor_of(request),
            reason=request.POST.get("reason", ""),
        )
        return finish(request, _("The earlier version is back."), self._url("history", row.pk))

    def get_urls(self) -> list[Any]:
        if not hasattr(self.model, "history"):
            return list(super().get_urls())
        revert = path(
            "<path:object_id>/history/<int:version>/",
            page(Can.OPERATE, post_only=True)(self.revert_view),
            name=f"{self.opts.app_label}_{self.opts.model_name}_revert",
        )
        return [revert, *super().get_urls()]

    def name_of(self, row: Any) -> str:
        return str(row)

    def _row(self, request: HttpRequest, object_id: str) -> Any:
        if (row := self.get_object(request, object_id)) is None:
            raise Http404
        return row

    def _form_links(self, row: Any) -> dict[str, Any]:
        """For the buttons below a form that is not Django's own."""
        of_row = {view: row and self._url(view, row.pk) for view in ("delete", "history")}
        return {"cancel": self._url("changelist"), **of_row}

    def _url(self, view: str, *args: Any) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{view}", args=args)


def section(title: Any, fields: str, *, folded: bool = False) -> tuple[Any, dict[str, Any]]:
    return title, {"fields": fields.split(), "classes": ["collapse"] if folded else []}


def tick_boxes(db_field: Any, choices: Iterable[Any], **options: Any) -> forms.Field:
    """The form field for a column that holds a list of choices."""
    return forms.TypedMultipleChoiceField(
        label=capfirst(db_field.verbose_name),
        help_text=db_field.help_text,
        choices=list(choices),
        required=False,
        widget=UnfoldAdminCheckboxSelectMultipleWidget,
        **options,
    )


class SingletonAdmin(ConfigurationAdmin):
    addable = False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect(self._url("change", 1))
