"""Privacy requests with their deadlines, export, erasure and legal holds."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils.http import content_disposition_header
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from agents.gdpr import erasure, export, inventory, others, processors, register, report, review
from agents.gdpr.others import Mention
from governance.actors import Can
from governance.admin.fields import DateInput
from governance.admin.forms import refusals_on
from governance.admin.paging import page_of
from governance.admin.site import actor_of, finish, page, render
from governance.alerts import links
from governance.errors import Conflict, Invalid
from governance.models import Alert, AuditEntry, LegalHold, PrivacyRequest

MOST_DOUBTS = 50  # on one page
REMOVED = {
    "mails": _("Mails"),
    "runs": _("Runs"),
    "steps": _("Steps and drafts"),
    "handoffs": _("Handoffs"),
    "grades": _("Grades"),
    "examples": _("Examples the agent learnt from"),
    "halts": _("Names and reasons of halts on them. An open halt keeps working"),
    "exclusions": _("Addresses on the exclusion list. They stay excluded"),
    "alerts": _("Alerts"),
    "vault_items": _("Stored originals, prompts and responses"),
    "audit_entries": _("Details of audit entries"),
    "mentions": _("Mentions in other people's runs"),
}


class RequestForm(forms.Form):
    kind = forms.ChoiceField(label=_("They ask for"), choices=PrivacyRequest.Kind.choices)
    email = forms.CharField(label=_("Their address"), required=False)
    contact_id = forms.CharField(
        label=_("Or their HubSpot contact"), required=False, help_text=_("Its link or its id.")
    )
    received_on = forms.DateField(
        label=_("Received on"),
        required=False,
        widget=DateInput,
        help_text=_("You have one month from this day. Check first that it is really them."),
    )


@page(Can.PRIVACY)
def overview(request: HttpRequest) -> HttpResponse:
    today = register.today()
    form = RequestForm(request.POST or None, initial={"received_on": today})
    if form.is_valid():
        with refusals_on(form):
            opened = register.open_request(actor=actor_of(request), **form.cleaned_data)
            return redirect("privacy_request", opened.pk)
    return render(
        request,
        "inkader/privacy/overview.html",
        _("Privacy requests"),
        form=form,
        today=today,
        soon=today + register.REMIND_BEFORE,
        open=register.open_requests().order_by("received_on", "pk"),
        page=page_of(request, PrivacyRequest.objects.exclude(completed_at=None)),
        holds=LegalHold.objects.all(),
        processor=processors.current(),
    )


@page(Can.PRIVACY)
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    row = PrivacyRequest.objects.get(pk=pk)
    title = _("Privacy request %(number)s") % {"number": pk}
    doubts: Iterator[Mention] = iter(())
    left, is_refused = review.remainder_of(row), False
    try:
        if left:
            review.refuse_if_held(left.person)
            doubts = left.doubts()
        elif row.kind == PrivacyRequest.Kind.EXPORT and (row.email or row.contact_id):
            doubts = export.doubts(actor=actor_of(request), **_who(pk, row.kind))
    except Conflict as error:  # a press on this page would be refused, or skip the doubts
        is_refused = True
        _say_once(request, str(error))
    return render(
        request,
        "inkader/privacy/request.html",
        title,
        row=row,
        languages=settings.LANGUAGES,
        left=left,
        is_refused=is_refused,
        doubts=list(map(_listed, islice(doubts, MOST_DOUBTS))),
        has_more=next(doubts, None) is not None,
    )


def _say_once(request: HttpRequest, refusal: str) -> None:
    """A press that was refused for the same reason has already left this message."""
    if refusal not in map(str, messages.get_messages(request)):
        messages.error(request, refusal)


def _listed(mention: Mention) -> dict[str, Any]:
    place = mention.place
    first = next(
        (row for row in place.rows if not isinstance(row, Alert | AuditEntry)), place.rows[0]
    )
    kind = capfirst(inventory.original(type(first))._meta.verbose_name)
    authors = mention.scrubber.possible_namesakes(text for _key, text in place.texts)
    sentences = others.distinct([*authors, *mention.sentences(), *mention.scrubber.cutter.passages])
    return {"key": place.key, "run": place.run, "kind": kind, "sentences": sentences}


@page(Can.PRIVACY, post_only=True)
def redact(request: HttpRequest, pk: int) -> HttpResponse:
    place, also = request.POST.get("place", ""), request.POST.get("also", "")
    review.redact(pk, place, also=also, actor=actor_of(request))
    messages.success(request, _("Redacted."))
    return redirect("privacy_request", pk)


@page(Can.PRIVACY, post_only=True)
def keep(request: HttpRequest, pk: int) -> HttpResponse:
    shown, all_runs = request.POST.getlist("place"), "all_runs" in request.POST
    review.keep(pk, shown, all_runs=all_runs, actor=actor_of(request))
    messages.success(request, _("Kept as it is."))
    return redirect("privacy_request", pk)


@page(Can.PRIVACY, post_only=True)
def download(request: HttpRequest, pk: int) -> HttpResponse:
    data = export.export_person(
        actor=actor_of(request),
        include=request.POST.getlist("include"),
        if_unknown="answer" if request.POST.get("even_if_unknown") else "refuse",
        **_who(pk, PrivacyRequest.Kind.EXPORT),
    )
    return HttpResponse(
        report.as_zip(data, request.POST.get("language", "")),
        content_type="application/zip",
        headers={
            "Content-Disposition": content_disposition_header(True, f"personal-data-{pk}.zip")
        },
    )


@page(Can.PRIVACY)
def erase(request: HttpRequest, pk: int) -> HttpResponse:
    row = PrivacyRequest.objects.get(pk=pk, kind=PrivacyRequest.Kind.ERASE)
    if refusal := register.refusal_unless_waiting(pk):  # as after Back, or in a second tab
        if request.method == "POST":
            messages.error(request, str(refusal))
        return redirect("privacy_request", pk)
    actor, who = actor_of(request), _who(pk, row.kind)
    if done := request.method == "POST":
        if not request.POST.get("confirm"):
            raise Invalid(_("Tick the box to confirm. Nothing was erased."))
        reason = request.POST.get("reason", "")
        result = erasure.erase_person(actor=actor, reason=reason, request_id=pk, **who)
    else:
        result = erasure.preview(actor=actor, **who)
        if result["refusal"]:
            _say_once(request, result["refusal"])
    return render(
        request,
        "inkader/privacy/erase.html",
        _("Erased") if done else _("Erase this person?"),
        result=result,
        done=done,
        counts=[(_label(name, done), count) for name, count in result["removed"].items() if count],
    )


def _label(name: str, done: bool) -> object:
    if name == "mentions" and not done:
        return _("Other people's runs that will be searched for them")
    return REMOVED.get(name) or capfirst(
        inventory.dependent_models()[name]._meta.verbose_name_plural
    )


def _who(pk: int, kind: str) -> dict[str, Any]:
    row = PrivacyRequest.objects.get(pk=pk, kind=kind)
    if not (row.email or row.contact_id):
        raise Conflict(_("Who asked this is no longer stored."))
    return {"email": row.email, "contact_id": row.contact_id}


@page(Can.PRIVACY, post_only=True)
def close(request: HttpRequest, pk: int) -> HttpResponse:
    register.close_request(pk, actor=actor_of(request), reason=request.POST.get("reason", ""))
    return finish(request, _("The request is closed."), "privacy")


@page(Can.PRIVACY, post_only=True)
def place_hold(request: HttpRequest) -> HttpResponse:
    email, reason = request.POST.get("email", ""), request.POST.get("reason", "")
    register.place_hold(actor=actor_of(request), email=email, reason=reason)
    return finish(request, _("The hold is in place."), "privacy")


@page(Can.PRIVACY, post_only=True)
def lift_hold(request: HttpRequest, pk: int) -> HttpResponse:
    register.lift_hold(pk, actor=actor_of(request), reason=request.POST.get("reason", ""))
    messages.success(request, _("The hold is lifted. What is past its time goes within the hour."))
    return redirect("privacy")


urlpatterns = [
    links.route("privacy", overview),
    path("privacy/<int:pk>/", detail, name="privacy_request"),
    path("privacy/<int:pk>/download/", download, name="privacy_download"),
    path("privacy/<int:pk>/erase/", erase, name="privacy_erase"),
    path("privacy/<int:pk>/redact/", redact, name="privacy_redact"),
    path("privacy/<int:pk>/keep/", keep, name="privacy_keep"),
    path("privacy/<int:pk>/close/", close, name="privacy_close"),
    path("privacy/holds/", place_hold, name="privacy_hold"),
    path("privacy/holds/<int:pk>/lift/", lift_hold, name="privacy_lift"),
]
