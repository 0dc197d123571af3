"""The facts, importing them, and the questions that none of them answered."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from django import forms
from django.contrib import admin
from django.core import signing
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import path
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from agents.evaluation import questions
from agents.mail.documents import SUFFIXES
from agents.models import Question
from agents.planning import importing
from governance.actors import Can
from governance.admin.base import ConfigurationAdmin
from governance.admin.fields import DateInput
from governance.admin.forms import ReasonForm, reason_field, refusals_on
from governance.admin.site import actor_of, finish, page, render
from governance.errors import Invalid
from governance.models import Fact
from governance.models.facts import MAX_TITLE
from governance.policy import facts, snapshots

LIST = "admin:governance_fact_changelist"
PREVIEWED, TOPICS_SHOWN, WORDINGS_SHOWN = 20, 50, 5


def _has_passed(day: date) -> bool:
    return day < snapshots.current().day_of(timezone.now())


def _require_not_past(day: date) -> None:
    if _has_passed(day):
        raise forms.ValidationError(_("This day has passed, so the agent would not see these."))


class FactAdmin(ConfigurationAdmin):
    list_before_template = "inkader/facts/intro.html"
    fields = ["title", "text", "valid_until", "pinned"]
    list_display = ["title", "excerpt", "validity", "file"]
    search_fields = ["title", "text", "file"]
    ordering = ["-pinned", "file", "id"]
    list_per_page = 50

    def get_queryset(self, request: HttpRequest) -> QuerySet[Fact]:
        rows: QuerySet[Fact] = super().get_queryset(request)
        return rows.defer("stems")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        files = Fact.objects.exclude(file="").values("file").annotate(facts=Count("pk"))
        return super().changelist_view(request, {"files": files.order_by("file")})

    @admin.display(description=_("text"))
    def excerpt(self, fact: Fact) -> str:
        return Truncator(fact.text).chars(80)

    @admin.display(description=_("valid up to and including"))
    def validity(self, fact: Fact) -> str | None:
        if fact.valid_until is None:
            return None
        day = date_format(fact.valid_until, "j M Y")
        return _("Expired: %(day)s") % {"day": day} if _has_passed(fact.valid_until) else day


class ImportForm(forms.Form):
    file = forms.FileField(
        label=_("A file"),
        required=False,
        widget=forms.FileInput({"accept": ",".join(SUFFIXES)}),
        help_text=_(
            "PDF, Word, Excel, CSV or text, up to 10 MB. Each row or paragraph becomes a fact. "
            "It replaces the facts of an earlier file with the same name."
        ),
    )
    text = forms.CharField(
        label=_("Or paste text"), required=False, widget=forms.Textarea({"rows": 8})
    )
    title = forms.CharField(label=_("What it is about"), required=False, max_length=100)
    valid_until = forms.DateField(
        label=_("Valid up to and including"),
        required=False,
        widget=DateInput,
        validators=[_require_not_past],
    )

    def read(self) -> dict[str, Any]:
        file, text, title, until = (self.cleaned_data[name] for name in self.fields)
        if bool(file) == bool(text):
            raise Invalid(_("Choose a file or paste text, one of the two."))
        if file:
            data = file.read(importing.LIMITS.megabytes * 1024**2 + 1)
            passages = importing.from_file(file.name, data, title)
        else:
            passages = importing.from_text(text, title)
        if len(passages) > facts.MAX_FACTS:
            raise Invalid(_("There is room for 20,000 facts. Remove some first."))
        name = file.name[-MAX_TITLE:] if file else ""
        return {"file": name, "until": until and str(until), "passages": passages}


class ConfirmForm(ReasonForm):
    """Carries what was read, so that exactly what was previewed is saved."""

    read = forms.CharField(widget=forms.HiddenInput)

    def clean_read(self) -> Any:
        try:
            return signing.loads(self.cleaned_data["read"], salt=__name__)
        except signing.BadSignature:
            raise forms.ValidationError(_("Choose the file again.")) from None


def _facts_in(read: dict[str, Any]) -> list[Fact]:
    until = forms.DateField(required=False).clean(read["until"])
    return [Fact(title=title, text=text, valid_until=until) for title, text in read["passages"]]


@page(Can.OPERATE)
def import_facts(request: HttpRequest) -> HttpResponseBase:
    if "read" in request.POST:
        confirm = ConfirmForm(request.POST)
        is_valid, read = confirm.is_valid(), confirm.cleaned_data.get("read")
        if is_valid and read:
            with refusals_on(confirm):
                return _save(request, read, confirm.cleaned_data["reason"])
        if read:
            return _preview(request, read, confirm)
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        with refusals_on(form):
            read = form.read()
            signed = signing.dumps(read, salt=__name__, compress=True)
            return _preview(request, read, ConfirmForm(initial={"read": signed}))
    return render(request, "inkader/facts/import.html", _("Import facts"), form=form)


def _preview(request: HttpRequest, read: dict[str, Any], form: ConfirmForm) -> HttpResponseBase:
    new, gone = facts.compare(_facts_in(read), read["file"])
    shown = {"added": len(new), "removed": len(gone), "facts": new[:PREVIEWED]}
    return render(request, "inkader/facts/preview.html", _("Import facts"), form=form, **shown)


def _save(request: HttpRequest, read: dict[str, Any], reason: str) -> HttpResponseBase:
    new, gone = facts.save_many(
        _facts_in(read), file=read["file"], actor=actor_of(request), reason=reason
    )
    message = _("Facts added: %(added)s. Facts removed: %(removed)s.")
    return finish(request, message % {"added": len(new), "removed": len(gone)}, LIST)


@page(Can.OPERATE, post_only=True)
def remove_file(request: HttpRequest) -> HttpResponseBase:
    file, reason = request.POST.get("file", ""), request.POST.get("reason", "")
    facts.remove_file(file, actor=actor_of(request), reason=reason)
    return finish(request, _("Deleted."), LIST)


@dataclass
class ShownTopic:
    times: int
    asked: list[tuple[Question, str]]  # each with what the rep then wrote, answered ones first


@page(Can.VIEW)
def open_questions(request: HttpRequest) -> HttpResponseBase:
    topics = questions.open_topics()
    top = topics[:TOPICS_SHOWN]
    answers = questions.answers_in([each.run_id for topic in top for each in topic.questions])
    shown = []
    for topic in top:
        asked = [(each, answers.get(each.run_id, "")) for each in topic.questions]
        asked.sort(key=lambda pair: not pair[1])
        by_mail = {pair[0].run.ticket_id: pair for pair in reversed(asked)}
        once = [pair for pair in asked if pair is by_mail[pair[0].run.ticket_id]]
        shown.append(ShownTopic(topic.times, once[:WORDINGS_SHOWN]))
    more = len(topics) - len(top)
    return render(request, "inkader/facts/questions.html", _("Facts"), topics=shown, more=more)


class ProposalForm(forms.ModelForm):
    reason = reason_field(initial=_("Customers ask this."))

    class Meta:
        model = Fact
        fields = ["title", "text", "valid_until"]
        widgets = {"text": forms.Textarea({"rows": 5}), "valid_until": DateInput}


@page(Can.OPERATE)
def propose(request: HttpRequest, pk: int) -> HttpResponseBase:
    question = Question.objects.select_related("run").exclude(text="").get(pk=pk)
    fact, run = questions.propose(question)
    form = ProposalForm(request.POST if request.method == "POST" else None, instance=fact)
    if form.is_valid():
        with refusals_on(form):
            questions.make_fact(pk, actor=actor_of(request), **form.cleaned_data)
            return finish(request, _("Saved. It applies from the next run."), "questions")
    answer = questions.answers_in([run.pk]).get(run.pk)
    shown = {"form": form, "question": question, "run": run, "answer": answer}
    return render(request, "inkader/facts/propose.html", _("Make a fact"), **shown)


@page(Can.OPERATE, post_only=True)
def dismiss(request: HttpRequest, pk: int) -> HttpResponseBase:
    questions.dismiss(pk, actor=actor_of(request))
    return finish(request, _("It is off the list, until a customer asks it again."), "questions")


urlpatterns = [
    path("facts/import/", import_facts, name="facts-import"),
    path("facts/remove-file/", remove_file, name="facts-remove-file"),
    path("questions/", open_questions, name="questions"),
    path("questions/<int:pk>/", propose, name="question"),
    path("questions/<int:pk>/dismiss/", dismiss, name="question-dismiss"),
]
