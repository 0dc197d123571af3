"""A card's page: the thread, what the agent did, and one form for all that waits."""

from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path, reverse
from django.utils.translation import gettext_lazy as _

from agents.admin import inbox
from agents.admin.drafts import DraftForm, keep_uploads
from agents.admin.queues import chosen_tab, comparison
from agents.delivery import sending
from agents.models import Approval, Card, Run, Step
from agents.review import (
    cards,
    comparing,
    decisions,
    handoffs,
    letters,
    notices,
    redrafts,
    required,
    reruns,
    sources,
)
from agents.review.contents import Contents
from agents.review.decisions import Decision
from agents.review.letters import Text
from agents.review.owners import Roster
from agents.tools import asked_of_a_person, asks_person, sends_mail
from governance.actors import Can
from governance.admin import sign_in
from governance.admin.site import actor_of, back, page, render
from governance.alerts import links
from governance.containment import guard, halts
from governance.errors import Conflict, Invalid
from governance.models import Rep
from governance.properties import PropertyPolicy, Type
from governance.typed import numbers

Status = Step.Status
SEND, DOWNLOAD, BY_HAND, CONNECT = "send", "download", "by_hand", "connect"
CONFIRM, REJECT, RESOLVE, ONE_STEP, HAND_ON = "confirm", "reject", "resolve", "one_step", "hand_on"
REDRAFT = "redraft"
DONE = {
    BY_HAND: _("Noted as sent by you."),
    CONFIRM: _("Decided."),
    REJECT: _("Rejected."),
    RESOLVE: _("Resolved."),
    ONE_STEP: _("Resolved."),
    HAND_ON: _("Handed on."),
}


class HandOnForm(forms.Form):
    rep = forms.ModelChoiceField(
        Rep.objects.filter(active=True),
        label=_("Hand it on to"),
        required=False,
        empty_label=_("Ops queue"),
        widget=forms.Select({"data-key": "h"}),
    )


@page(Can.VIEW)
def detail(request: HttpRequest, number: int) -> HttpResponse:
    return _show(request, number)


@page(Can.REVIEW)
def decide(request: HttpRequest, number: int) -> HttpResponse:
    """Every button of the card's form. After a refusal, what she typed stays on the page."""
    if request.method != "POST":  # she comes back here after a refusal, or after signing in again
        return redirect(reverse("card", args=[number], query={"typed": 1}))
    seen, action = Contents(Card.objects.get(pk=number)), request.POST.get("action", "")
    try:
        if action not in (REJECT, CONFIRM):
            keep_uploads(request, seen.draft)
        if action == HAND_ON:
            _hand_on(request, seen)
        else:
            decisions.require_version(seen, request.POST.get("version", ""))
            if action == DOWNLOAD:
                return _download(request, seen)
            if action == CONNECT:
                return _connect(request, seen)
            if action == REDRAFT:
                return _redraft(request, seen)
            decision = _decision(request, seen, action)
            decisions.decide(number, decision, actor=actor_of(request), version=seen.version)
    except (Invalid, Conflict) as refusal:
        messages.error(request, str(refusal))
        return _show(request, number)
    if action in DONE:
        messages.success(request, DONE[action])
    return redirect(_next(request, number, Roster(), stay=action != HAND_ON))


def _decision(request: HttpRequest, seen: Contents, action: str) -> Decision:
    """A change that she unticked is rejected, so that one press settles the card."""
    reason, handoff = request.POST.get("reason", ""), seen.handoff.pk if seen.handoff else None
    if action in (RESOLVE, ONE_STEP) and handoff:
        return Decision(resolve=handoff, one_step=action == ONE_STEP, reason=reason)
    if action not in (SEND, BY_HAND, CONFIRM, REJECT) or not seen.waiting:
        raise Invalid(_("Nothing was done. Press one of the card's buttons."))
    ticked = inbox.ids_in(request, "approve") if action != REJECT else []
    approve, text = [each.pk for each in seen.changes if each.pk in ticked], None
    if action in (SEND, BY_HAND):
        form = _draft_form(request, seen)
        text = _checked_text(request, form) if action == SEND else form.text()
        approve.append(form.draft.pk)
    return Decision(
        approve=approve,
        reject=[each.pk for each in seen.waiting if each.pk not in approve],
        text=text,
        by_hand=action == BY_HAND,
        resolve=handoff if action != REJECT and "resolve" in request.POST else None,
        reason=reason,
        values={
            each.key: _typed_value(request, each)
            for approval in seen.changes
            for each in required.asked_for(approval.step)
        },
    )


def _typed_value(request: HttpRequest, asked: PropertyPolicy) -> str:
    typed = request.POST.get(f"value-{asked.key}", "")
    if asked.type == Type.NUMBER:
        with suppress(ValidationError):  # the decision says what is wrong with it
            return f"{numbers.read(typed, places=2):f}"
    return typed


def _draft_form(request: HttpRequest, seen: Contents) -> DraftForm:
    if seen.draft is None:
        raise Conflict(_("This step is not a mail."))
    return DraftForm(request, seen.draft)


def _checked_text(request: HttpRequest, form: DraftForm) -> Text:
    text = form.text()
    if {flag.text for flag in form.findings().flags} - set(request.POST.getlist("seen")):
        raise Invalid(_("Nothing was sent. Check what is flagged, then try again."))
    return text


def _download(request: HttpRequest, seen: Contents) -> HttpResponse:
    form, card = _draft_form(request, seen), seen.card
    text, actor = _checked_text(request, form), actor_of(request)
    decisions.download(card.pk, form.draft.pk, text, actor=actor, version=seen.version)
    return redirect(f"{card.get_absolute_url()}?show={_tab(request)}&fetch=1")


def _connect(request: HttpRequest, seen: Contents) -> HttpResponse:
    text, card = _draft_form(request, seen).text(), seen.card
    leaving = sign_in.leave_to_connect(
        request, back_to=f"{card.get_absolute_url()}?show={_tab(request)}"
    )
    decisions.keep_edits(card.pk, text, actor=actor_of(request), version=seen.version)
    return leaving


def _redraft(request: HttpRequest, seen: Contents) -> HttpResponse:
    text, hint, card = _draft_form(request, seen).text(), request.POST.get("hint", ""), seen.card
    redrafts.request(card.pk, text, hint, actor=actor_of(request), version=seen.version)
    return redirect(f"{card.get_absolute_url()}?show={_tab(request)}")


def _hand_on(request: HttpRequest, seen: Contents) -> None:
    to = HandOnForm(request.POST)
    if not to.is_valid():
        raise Invalid(_("Pick one of the reps in the list."))
    text = None
    if "draft" in request.POST:
        decisions.require_version(seen, request.POST.get("version", ""))
        text = _draft_form(request, seen).text()
    decisions.hand_on(
        seen.card.pk,
        to.cleaned_data["rep"],
        actor=actor_of(request),
        note=request.POST.get("note", ""),
        text=text,
        version=seen.version,
    )


@page(Can.SEND, post_only=True)
def check(request: HttpRequest, number: int) -> HttpResponse:
    """The flags for a draft as it is being typed."""
    draft = Contents(Card.objects.get(pk=number)).draft
    found = DraftForm(request, draft).findings() if draft else None
    return TemplateResponse(request, "inkader/cards/flags.html", {"findings": found})


@page(Can.REVIEW, post_only=True)
def take(request: HttpRequest, number: int) -> HttpResponse:
    cards.take(number, actor=actor_of(request))
    messages.success(request, _("This one is yours now."))
    return back(request)


@page(Can.SEND)
def file(request: HttpRequest, number: int) -> HttpResponse:
    return HttpResponse(
        letters.file_of(number, actor=actor_of(request)),
        content_type="message/rfc822",
        headers={"Content-Disposition": f'attachment; filename="draft-{number}.eml"'},
    )


@page(Can.REVIEW, post_only=True)
def cancel(request: HttpRequest, number: int) -> HttpResponse:
    approval = decisions.cancel_send(number, actor=actor_of(request))
    messages.success(request, _("Cancelled. The mail was not sent, and your edits are kept."))
    return redirect(f"{approval.get_absolute_url()}?show={_tab(request)}")


@page(Can.VIEW)
def compare(request: HttpRequest, number: int) -> HttpResponse:
    return comparison(request, lambda: comparing.replaced_by(Approval.objects.get(pk=number)))


def _show(request: HttpRequest, number: int) -> HttpResponse:
    now, actor, roster = Contents(Card.objects.get(pk=number)), actor_of(request), Roster()
    card, draft, own = now.card, now.draft, now.own_runs
    run = next((each for each in reversed(own) if not redrafts.came_to_nothing(each)), None)
    form = DraftForm(request, draft) if draft else None
    is_posted, ticked = "version" in request.POST, inbox.ids_in(request, "approve")
    unticked = set(inbox.ids_in(request, "offered")) - set(ticked)
    sent = [step.approval for each in own for step in each.steps.all() if _is_leaving(step)]
    obstacle = sending.obstacle_for(actor.user) if draft and actor.user else None
    return render(
        request,
        "inkader/cards/card.html",
        (run and (run.customer_name or run.address)) or str(card),
        now=now,
        card=card,
        run=run,
        summary=notices.main_run(card).summary if own else "",
        whose=roster.whose(card),
        is_mine=roster.owner_of(card).user == actor.user,
        note=cards.note_on(card),
        history=[(each, steps) for each in now.runs if (steps := _ended_steps(each))],
        left=[_left(each) for each in now.handed_off if not hasattr(each, "rerun")],
        refused=_refused_by_rules(own),
        also_resolves=not is_posted and all(map(handoffs.goes_with_the_press, now.handed_off)),
        differences=comparing.differences_on(now.waiting),
        outdated=[each.pk for each in now.waiting if now.has_mail_since(each)],
        unticked=unticked,
        draft=draft,
        form=form,
        can_redraft=draft and redrafts.is_offered(draft),
        redraft=redrafts.newest_for(now),
        findings=form.findings() if form else None,
        questions=sources.gaps_of(run) if run else [],
        typed="" if form and form.is_bound else request.POST.get("body", ""),
        is_downloadable=draft and letters.is_downloadable(draft, actor),
        was_downloaded=draft and letters.last_download(draft),
        hand_on_form=HandOnForm(initial={"rep": request.POST.get("rep", card.rep_id)}),
        obstacle=obstacle,
        must_connect=obstacle and obstacle.code in sending.MENDED_BY_CONNECTING,
        is_halted=run and halts.is_halted(*run.customers),
        offer=reruns.offer_for(run) if run and not card.closed_at else "",
        can_pick_deal=run and reruns.can_pick_deal(run),
        tab=_tab(request),
        next_url=_next(request, number, roster),
        leaving=list(dict.fromkeys([*inbox.leaving(request), *sent])),
    )


def _is_leaving(step: Step) -> bool:
    return sends_mail(step) and step.status == Status.APPROVED


def _ended_steps(run: Run) -> list[Step]:
    return [step for step in run.plan if step.status != Status.AWAITING and not asks_person(step)]


def _refused_by_rules(runs: list[Run]) -> list[Step]:
    """From plans that were sent back, which the card does not show otherwise."""
    steps = (step for run in runs for step in run.steps.all() if step.revision < run.revisions)
    return list({(s.tool, s.detail): s for s in steps if s.code == guard.RULE_DENY}.values())


def _left(run: Run) -> dict[str, Any]:
    asks = [ask for ask in asked_of_a_person(run.plan) if ask not in run.why]
    return {"run": run, "asks": asks, "tasks": handoffs.tasks_for_nobody(run)}


def _tab(request: HttpRequest) -> str:
    return chosen_tab(request, inbox.OPEN_TABS)


def _next(request: HttpRequest, number: int, roster: Roster, *, stay: bool = False) -> str:
    """The next card, else the first that was passed over, else the inbox.

    With `stay`, it is this card for as long as something on it waits, and then an urgent one.
    """
    waiting = inbox.waiting(request, roster).order_by("-urgent", "pk")
    urgent = Card.objects.get(pk=number).urgent
    later = waiting.filter(Q(urgent=urgent, pk__gt=number) | Q(urgent__lt=urgent))
    first = [waiting.filter(pk=number), waiting.filter(urgent=True)] if stay else []
    found = (rows.first() for rows in (*first, later, waiting.exclude(pk=number)))
    card = next(filter(None, found), None)
    return f"{card.get_absolute_url() if card else reverse('inbox')}?show={_tab(request)}"


urlpatterns = [
    links.route("card", detail),
    path("cards/<int:number>/decide/", decide, name="card-decide"),
    path("cards/<int:number>/check/", check, name="card-check"),
    path("cards/<int:number>/take/", take, name="card-take"),
    path("approvals/<int:number>/now/", compare, name="approval-now"),
    path("approvals/<int:number>/file/", file, name="approval-file"),
    path("approvals/<int:number>/cancel/", cancel, name="approval-cancel"),
]
