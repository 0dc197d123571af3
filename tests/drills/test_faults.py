"""Real workers and a real scheduler work through tickets while everything around them fails."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from agents.demo.model import replies
from agents.models import Run, Step
from agents.models.runs import unfinished_runs
from agents.review import approvals, contents, decisions
from governance.audit import seal, verify
from governance.containment import halts
from governance.models import AuditEntry
from tests.company import REASON, until
from tests.drills import chaos, evidence, inboxes
from tests.drills.chaos import succeeds
from tests.drills.errands import Errands, Ticket
from tests.drills.outage import Outage

STAGES = ("qualifiedtobuy", "presentationscheduled")  # a customer's first and second ticket
CAP_STEP = Decimal("0.015")  # for each ticket; the cap is raised by this when it is reached
UNLIMITED = 1_000_000
PATIENCE = 400  # seconds without a write, which is longer than the outage


class Form(NamedTuple):
    tickets: int
    errands: int  # of each kind
    rounds: int  # of faults
    least_faults: int
    seconds: int  # over which the tickets arrive, at the fastest


SHORT, FULL = Form(60, 2, 1, 10, 3), Form(2000, 40, 8, 100, 150)


class Office:
    """The company's side: it delivers the mail, sends drafts, and raises a cap that is reached."""

    def __init__(self, company, form):
        self.company, self.accepted, self.sent, count = company, {}, {}, form.tickets
        self.asked = Counter()  # calls that the model received, by mark
        customers = company.customers(count // 2)
        # Half of the customers write twice in a row, so that their runs contend for a turn.
        pairs = [(each, stage) for each in customers[::2] for stage in STAGES]
        pairs += [(each, stage) for stage in STAGES for each in customers[1::2]]
        usual = [
            Ticket(evidence.mark(n), *pair, wants_mail=n % 10 == 9) for n, pair in enumerate(pairs)
        ]
        self.errands = Errands(company, self.accepted)
        self.tickets = {
            each.mark: each for each in self.errands.mixed_into(usual, form.errands, STAGES[0])
        }
        self.step = self.cap = CAP_STEP * count
        self.caps = []  # each cap that was reached, with the model's bill at the time
        self._configure()

    def _configure(self):
        company = self.company
        company.go_live()
        company.set_stage(STAGES[1], access="free")
        for name in ("append_note", "set_stage", "schedule_follow_up", "draft_email"):
            company.set_tool(name, hourly_cap=UNLIMITED, timeout_ms=chaos.TIMEOUT_MS)
        company.set_limits(max_cost_tokens=UNLIMITED)
        company.set_policy(
            usd_per_day=self.cap,
            tokens_per_run=UNLIMITED,
            breaker_minutes=1,
            time_zone=f"Etc/GMT{timezone.now().hour - 12:+}",  # noon, so the day does not end
        )

    def answer(self, request, spoil):
        ticket = self.tickets[evidence.mark_in(_mails_in(request))]
        self.asked[ticket.mark] += 1
        steps = ticket.steps
        steps += [self.company.draft(ticket.mark, ticket.customer)] * ticket.wants_mail
        reply = spoil(replies.plan(*steps, usage=evidence.dearest_usage(request)), ticket.mark)
        self.errands.see_model_call(ticket)
        return reply

    def deliver(self, ticket):
        self.accepted[ticket.mark] = self.errands.hand_in(ticket)

    def look_in(self):
        operator = self.company.operator
        if halt := halts.open_halts().filter(code="usd_per_day").first():
            bill = evidence.cost_of(list(self.company.model.billed))
            self.company.set_policy(usd_per_day=self.cap + self.step)
            self.caps.append((self.cap, bill))
            self.cap += self.step
            halts.resume(halt.pk, actor=operator, reason=REASON)
        for approval in contents.open_approvals().filter(step__tool="draft_email")[:3]:
            body = approval.basis["after"]["body"]
            self.sent[body] = set(self.accepted)  # the mail that had come in by this press
            approvals.send(approval.pk, actor=operator, subject="Re: Quote", body=body, cc=[])


def _mails_in(request):
    return str(request["messages"][0]["content"]).rpartition('"mails"')[2]


def play(office, faults, outage, form):
    """Deliver each ticket, every fifth twice, and keep the faults in step with the work done."""
    began, waiting, schedule = (
        time.monotonic(),
        list(office.tickets.values()),
        faults.schedule(form.rounds, halfway=outage.strike),
    )
    notes = office.company.hubspot.writes

    def strike():
        for number, fault in enumerate(schedule):
            while len(notes) < 2.4 * form.tickets * (number + 1) / len(schedule):
                if faults.stopping.wait(0.02):
                    return
            fault()

    def run_errands():
        while not faults.stopping.wait(0.1):
            succeeds(office.errands.look_in, faults)
        connection.close()

    def is_over():
        # The waits before a second and third read-back are skipped once all mail is in.
        unfinished_runs().filter(wait_code="read_back").update(due_at=timezone.now())
        busy = unfinished_runs().exclude(status=Run.Status.WAITING)
        if office.errands.are_done() and not outage.is_on and not busy.exists():
            pending = Step.objects.filter(tool="draft_email", status__in=["awaiting", "approved"])
            if not pending.exists():
                faults.stopping.set()

    with ThreadPoolExecutor(2) as pool:
        threads = [pool.submit(strike), pool.submit(run_errands)]
        written, deadline = 0, began + PATIENCE
        try:
            while not faults.stopping.wait(0.1) and time.monotonic() < deadline:
                if written < len(notes) < 5 * form.tickets:  # endless writing is no progress
                    written, deadline = len(notes), time.monotonic() + PATIENCE
                due = form.tickets * (time.monotonic() - began) / form.seconds
                while (
                    waiting and len(office.accepted) < due and succeeds(office.deliver, waiting[0])
                ):
                    if len(waiting) % 5 == 0:
                        succeeds(office.deliver, waiting[0])
                    del waiting[0]
                succeeds(office.look_in)
                if any(each.done() and each.exception() for each in threads):
                    break
                if not waiting:
                    succeeds(is_over)
        finally:
            faults.stopping.set()
        for each in threads:
            each.result()
    connection.close()


def fate_of(ticket, runs, received, is_answered, within_reach):
    """By what arrived. Only for a ticket that lacks something are our own records asked."""
    wanted = ticket.writes + [("mail", ticket.mark)] * ticket.wants_mail
    if len(runs) != 1:
        return f"LOST: {len(runs)} runs"
    (run,) = runs
    if run.status not in (Run.Status.FINISHED, Run.Status.WAITING):
        return f"LOST: still {run.status} ({run.wait_code})"
    if not is_answered and run.pk not in within_reach:
        return f"LOST: unanswered, and with nobody ({ticket.mark}, {run.stop_code})"
    if all(each in received for each in wanted):
        return "every write arrived"
    if run.handoff and run.stop_code:
        return f"with a person ({run.stop_code})"
    if run.steps.filter(status="awaiting").exists():
        return "with a person (an approval)"
    if is_answered and all(each in received for each in ticket.writes):
        return "answered along with a later mail"
    return f"LOST: {run.stop_code}"


def test_p5_p6_p8_p10_hold_while_everything_fails(
    company, smtp, processes, servers, drill, monkeypatch
):
    form, figures = FULL if drill.full else SHORT, drill.figures
    monkeypatch.setattr(decisions, "CANCEL_WINDOW", timedelta(0))
    monkeypatch.setenv("PYTHONFAULTHANDLER", "1")  # a native crash then leaves a traceback
    office = Office(company, form)
    witness = evidence.Witness(servers.env["INKADER_DATABASE_URL"], office.errands.erased_runs)

    def see_write(write):
        witness.look(*office.errands.what_is(write))

    def see_mail(caught):
        if ticket := office.tickets.get(_mark_of(caught)):
            witness.look(ticket.customer.deal_id, "draft_email", ticket.mark)

    monkeypatch.setattr(company.hubspot, "writes", evidence.Watched(see_write))
    smtp.messages = evidence.Watched(see_mail)
    faults = chaos.Chaos(company, processes, servers, drill.seed)
    company.model.latency = 0.05
    outage = Outage(faults, in_real_time=drill.full)
    company.model.responder = lambda request: office.answer(request, outage.spoil)

    play(office, faults, outage, form)
    died = faults.died_by_themselves()
    processes.stop_all()
    until(lambda: succeeds(seal.seal))

    witness.catch_up()
    received = Counter(map(office.errands.what_is, company.hubspot.writes))
    mails = Counter(filter(None, map(_mark_of, smtp.messages)))
    received.update({("mail", mark): count for mark, count in mails.items()})
    runs = {mark: [] for mark in office.tickets}
    marks = {pk: mark for mark, pk in office.accepted.items()}
    for run in Run.objects.exclude(ticket=None).select_related("ticket", "handoff"):
        runs[marks.get(run.ticket_id) or evidence.mark_in(run.ticket.external_id)].append(run)
    on_cards, on_lists = inboxes.within_reach(company)
    mailed = {
        office.tickets[mark].customer.email: mark for mark in sorted(mails, key=office.accepted.get)
    }

    def is_answered(ticket):
        last = mailed.get(ticket.customer.email)
        by_mail = bool(last) and office.accepted[last] >= office.accepted[ticket.mark]
        # A draft also answers the later mail that its sender had on the card when she pressed.
        on_its_card = ticket.mark in office.sent.get(last, ()) and (
            runs[last][0].card_id in {run.card_id for run in runs[ticket.mark]}
        )
        return by_mail or on_its_card or ticket.errand == "outside"  # a plan is no mail

    fates = Counter(
        fate_of(each, runs[mark], received, is_answered(each), on_cards | on_lists)
        for mark, each in office.tickets.items()
        if each.errand != "erase"
    )
    bills = [*office.caps, (office.cap, evidence.cost_of(company.model.billed))]
    chain = verify.verify()
    breaches = {
        "lost tickets": [fate for fate in fates.elements() if fate.startswith("LOST")],
        "double writes": list(received - Counter(set(received)) - office.errands.second_tries()),
        "writes without an earlier entry": witness.unaudited,
        "mails that nobody sent": list(mails.keys() - office.sent.keys()),
        "caps passed": [(cap, bill) for cap, bill in bills if bill > cap],
        "faults in the chain": chain.faults,
        "processes that died by themselves": died,
        **office.errands.judge(runs, received, servers, figures),
        **outage.judge(runs, office.asked, figures),
    }

    figures.update({f"breaches: {name}": len(found) for name, found in breaches.items()})
    figures.update({f"faults: {name}": count for name, count in faults.tally().items()})
    figures.update({f"tickets: {name}": count for name, count in fates.items()})
    for number, (cap, bill) in enumerate(bills, 1):
        figures[f"USD billed under cap {number}, of {cap:.2f}"] = round(bill, 2)
    figures.update(
        {
            "faults": len(faults.struck),
            "tickets": len(office.accepted),
            "received: HubSpot writes": len(company.hubspot.writes),
            "received: mails to customers": mails.total(),
            "received: billed model calls": len(company.model.billed),
            "audit: entries seen committed as the write arrived": witness.seen,
            "audit: entries checked afterwards, PostgreSQL being down": len(witness.postponed),
            "audit: entries sealed and verified": chain.sealed,
            "audit: runs recovered after a crash or an expired lease": AuditEntry.objects.filter(
                event="recovered"
            ).count(),
        }
    )
    assert {name: found for name, found in breaches.items() if found} == {}
    assert len(faults.struck) >= form.least_faults
    assert figures["erasures: of a run under way"]
    assert office.caps, "The cap was never reached"
    assert fates["every write arrived"] > form.tickets / 2
    assert (chain.unsealed, chain.has_kept_head) == (0, True)


def _mark_of(caught):
    """Empty for an alert to the staff."""
    is_draft = "X-Drafted-By" in caught.message
    return evidence.mark_in(caught.text) if is_draft else ""
