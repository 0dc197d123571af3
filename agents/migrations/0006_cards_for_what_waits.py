"""Every approval and handoff gets a card. What waited together on one thread shares one."""

import re
from collections import defaultdict
from itertools import islice

from django.db import migrations
from django.db.models import OuterRef, Subquery

PENDING = ("awaiting", "approved")
PREFIXES = re.compile(r"^(?:(?:re|aw|antw|fwd?|wg|doorst)(?:\[\d+\])? ?: ?)+")
BATCH = 1000


def thread_of(run):
    mail = run.ticket
    if run.origin != "triage" or not (mail and run.address):
        return run.pk
    subject = PREFIXES.sub("", " ".join(mail.subject.casefold().split()))
    return "thread", run.contact_id or run.address, run.deal_id, mail.thread or subject


def open_cards(apps):
    Approval, Card, Handoff, Run = (  # noqa: N806
        apps.get_model("agents", name) for name in ("Approval", "Card", "Handoff", "Run")
    )
    asked = Approval.objects.filter(step__run__finished_at=None).select_related("step__run")
    approver = dict(asked.order_by("pk").values_list("step__run", "rep"))
    handoffs = Handoff.objects.filter(resolved_at=None).in_bulk()
    waiting = Run.objects.filter(pk__in=approver) | Run.objects.filter(handoff__in=handoffs)
    waiting = list(waiting.select_related("ticket").order_by("pk"))
    # One person's runs in a handoff stay together, and what waits on their threads joins them.
    together, joins, first_run = {}, {}, {}
    for run in (each for each in waiting if each.handoff_id in handoffs):
        together[run] = run.handoff_id, run.contact_id or run.address, run.rep_id
        joins.setdefault(thread_of(run), together[run])
        first_run.setdefault(run.handoff_id, run)
    threads = defaultdict(list)
    for run in waiting:
        threads[together.get(run) or joins.get(thread_of(run), thread_of(run))].append(run)

    for runs in threads.values():
        first, left = runs[0], [run for run in runs if run.handoff_id in handoffs]
        card = Card(thread=f"run-{first.pk}", created_at=first.created_at, news="new")
        card.rep_id = approver.get(runs[-1].pk, runs[-1].rep_id)
        handoff = handoffs[left[0].handoff_id] if left else None
        # One handoff held a whole company's mail. Another rep's mail goes back to that rep,
        # unless a person had handed it all on.
        if handoff:
            opened_for = first_run[handoff.pk].rep_id
            if left[0].rep_id == opened_for or handoff.rep_id != opened_for:
                card.rep_id, card.taken_by_id = handoff.rep_id, handoff.taken_by_id
        card.save()
        Run.objects.filter(pk__in=[run.pk for run in runs]).update(card=card, thread=card.thread)
        if handoff and handoff.card_id:
            handoff = Handoff(customer=handoff.customer, created_at=left[0].created_at)
        if handoff:
            handoff.card = card
            handoff.save()
            moved = Run.objects.filter(pk__in=[run.pk for run in left])
            moved.update(handoff=handoff)

    on_cards = Run.objects.filter(card__isnull=False, origin="triage", rerun=None)
    replied = apps.get_model("agents", "Step").objects.filter(
        tool="draft_email", status__in=["approved", "started", "unknown", "done"]
    )
    on_cards.filter(ticket__kind="reply", ticket__answered=False).exclude(
        pk__in=replied.values("run")
    ).update(unanswered=True)

    for approval in asked.filter(step__status__in=PENDING):
        step, run = approval.step, approval.step.run
        facts = {"opted_out": approval.basis.get("opted_out", False)}
        if run.deal_id:
            facts |= {"dealname": run.deal_name, "amount": run.deal_amount}
            facts |= {"dealstage": step.judgement["facts"]["stage_id"]}
        mails = apps.get_model("agents", "Ticket").objects.filter(joined=run.ticket_id)
        approval.shown = {
            "facts": facts,
            "read_at": run.created_at.isoformat(),
            "differences": {},
            "newest_mail": max([run.ticket_id, *mails.values_list("pk", flat=True)]),
        }
        if step.tool == "draft_email":
            approval.expires_at = None
        approval.save()


def closed_cards(apps):
    Approval, Card, Handoff, Run = (  # noqa: N806
        apps.get_model("agents", name) for name in ("Approval", "Card", "Handoff", "Run")
    )
    for batch in batches(Handoff.objects.filter(card=None)):
        for handoff in batch:
            handoff.resolved_at = handoff.resolved_at or handoff.created_at  # if it has no run
        made = Card.objects.bulk_create(
            Card(
                thread=f"handoff-{each.pk}",
                rep_id=each.rep_id,
                taken_by_id=each.taken_by_id,
                created_at=each.created_at,
                closed_at=each.resolved_at,
            )
            for each in batch
        )
        for handoff, card in zip(batch, made, strict=True):
            handoff.card = card
        Handoff.objects.bulk_update(batch, ["card", "resolved_at"])
    theirs = Subquery(Handoff.objects.filter(pk=OuterRef("handoff")).values("card"))
    Run.objects.filter(card=None, handoff__isnull=False).exclude(finished_at=None).update(
        card=theirs
    )

    last = Subquery(
        Approval.objects.filter(step__run=OuterRef("pk")).order_by("-pk").values("rep")[:1]
    )
    decided = Run.objects.filter(card=None, pk__in=Approval.objects.values("step__run"))
    for batch in batches(decided.only("created_at", "finished_at").annotate(approver=last)):
        made = Card.objects.bulk_create(
            Card(
                thread=f"run-{run.pk}",
                rep_id=run.approver,
                created_at=run.created_at,
                closed_at=run.finished_at,
            )
            for run in batch
        )
        for run, card in zip(batch, made, strict=True):
            run.card = card
        Run.objects.bulk_update(batch, ["card"])


def batches(rows):
    found = rows.order_by("pk").iterator(BATCH)
    while batch := list(islice(found, BATCH)):
        yield batch


def make_cards(apps, schema_editor):
    open_cards(apps)
    closed_cards(apps)


class Migration(migrations.Migration):
    dependencies = [("agents", "0005_sources_and_questions")]

    operations = [
        migrations.RemoveConstraint(model_name="handoff", name="one_open_handoff"),
        migrations.RunPython(make_cards),
    ]
