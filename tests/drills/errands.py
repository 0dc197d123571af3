"""The fault drill's tickets, and the errands among them: outside agents' plans, undos, erasures."""

import threading
from collections import Counter
from datetime import timedelta
from functools import partial
from typing import NamedTuple, get_args

from django.utils import timezone

from agents.demo.hubspot.portal import FIRST_STAGE, Customer
from agents.demo.model import replies
from agents.evaluation import grading
from agents.external import outside
from agents.gdpr import erasure
from agents.history import undo
from agents.intake import tickets
from agents.mail import parsing
from agents.models import Grade, Run, Step
from crm.errors import Code
from governance.errors import Conflict
from governance.models import OutsideAgent
from governance.policy import editing, snapshots
from governance.terms import Origin
from tests import stored
from tests.company import REASON
from tests.drills import chaos, evidence

LONGEST_HOLD = 20  # seconds for which a call waits for the erasure that is to meet it
SURNAME = "Zwartkruis"


class Ticket(NamedTuple):
    mark: str
    customer: Customer
    stage: str
    wants_mail: bool = False
    errand: str = ""

    @property
    def steps(self):
        day = timezone.now().date() + timedelta(days=3)
        return evidence.usual_steps(self.customer.deal_id, self.mark, self.stage, day)

    @property
    def writes(self):
        values = {"set_stage": self.stage, "append_note": self.mark}
        values["schedule_follow_up"] = self.mark
        return [(self.customer.deal_id, *pair, False) for pair in values.items()]


class Errands:
    def __init__(self, company, accepted):
        self.company, self.accepted = company, accepted
        self.tickets, self.undos, self.created = [], {}, {}
        self.held, self.erased, self.erased_runs, self.writes_by_then = set(), {}, {}, {}
        policy = snapshots.current()
        rights = {"tools": list(policy.tools), "pipelines": list(policy.stages), "hourly_cap": 1000}
        self.agent = editing.add(
            OutsideAgent(name="Scout", **rights), actor=company.operator, reason=REASON
        )

    def mixed_into(self, usual, count, stage):
        """The usual tickets with `count` errands of each kind, each for a customer of its own."""
        mixed = list(usual)
        for number, errand in enumerate(("outside", "undo", "erase") * count):
            customer = self.company.portal.add_customer(
                f"{errand}{number}@errand{number}.example",
                first_name="Maaike" if errand == "erase" else "Bram",
                last_name=SURNAME if errand == "erase" else "Visser",
            )
            ticket = Ticket(evidence.mark(len(mixed)), customer, stage, errand=errand)
            self.tickets.append(ticket)
            mixed.insert(len(usual) * number // (3 * count), ticket)
        leavers = self._of("erase")
        self.erased = {each.mark: threading.Event() for each in leavers}
        # Half are erased during their model call, and half while HubSpot has their move.
        self.during_call = leavers[::2]
        for each in leavers[1::2]:
            path = f"/deals/{each.customer.deal_id}"
            self.company.hubspot.fail("PATCH", path, before=partial(self._hold, each))
        return mixed

    def hand_in(self, ticket):
        """Returns the id of the stored ticket."""
        if ticket.errand == "outside":
            plan = replies.plan(*ticket.steps).content[0]["input"]
            given = {"external_id": ticket.mark, "deal_id": ticket.customer.deal_id, "plan": plan}
            outside.propose(self.agent.pk, **given)
            return outside.propose(self.agent.pk, **given).run.ticket_id
        letter = parsing.compose(
            sender=ticket.customer.email, subject="Re: Quote", body=ticket.mark
        )
        given = {"external_id": ticket.mark, "channel": "api", "actor": self.company.operator}
        return tickets.submit(letter, **given).ticket.pk

    def see_model_call(self, ticket):
        if ticket in self.during_call:
            self._hold(ticket)

    def look_in(self, faults):
        due = {self.accepted.get(each.mark): each for each in self._open()}
        for run in Run.objects.filter(ticket__in=due.keys() - {None}):
            ticket = due[run.ticket_id]
            if ticket.errand == "erase" and (run.finished_at or ticket in self.held):
                self._erase(ticket, run)
            elif ticket.errand == "undo" and run.finished_at:
                self._undo(ticket, run, faults)

    def are_done(self):
        return not self._open()

    def what_is(self, write):
        """A write's deal, tool, mark or stage, and whether it takes another back."""
        if write.method == "DELETE":
            return *self.created[write.id], True
        key = self.created[write.id] = evidence.deal_of(write), *evidence.what_is(write)
        return *key, key[2] == FIRST_STAGE

    def second_tries(self):
        """An undo may set the old stage again, if it looked three times and did not find it."""
        unseen = Step.objects.filter(run__origin=Origin.UNDO, status="handed_off", tool="set_stage")
        return Counter((each.change["deal_id"], each.tool, FIRST_STAGE, True) for each in unseen)

    def judge(self, runs, received, servers, figures):
        undone = Counter(self._fate_of_undo(each, received) for each in self._of("undo"))
        figures.update({f"undos: {name}": count for name, count in undone.items()})
        figures["received: writes by undos"] = sum(
            n for key, n in received.items() if key[3:] == (True,)
        )
        figures["outside plans: with every write"] = sum(
            all(key in received for key in each.writes) for each in self._of("outside")
        )
        leavers = self._of("erase")
        figures["erasures"] = sum(each.is_set() for each in self.erased.values())
        figures["erasures: of a run under way"] = Run.objects.filter(stop_code="erased").count()
        everything, terms = stored.everything(servers), [SURNAME]
        assert self._of("undo")[0].customer.email in everything, "The search misses those who stay"
        for each in leavers:
            terms += [each.mark, each.customer.email, each.customer.contact_id]
        return {
            "undos left half done": [fate for fate in undone.elements() if fate.startswith("LOST")],
            "traces of erased people": stored.traces(everything, terms),
            # One write may have been on its way.
            "runs that went on after their erasure": [
                each.mark
                for each in leavers
                if self._written(each) > self.writes_by_then.get(each.mark, 0) + 1
                or [run.status for run in runs[each.mark]] != ["finished"]
            ],
        }

    def _of(self, errand):
        return [each for each in self.tickets if each.errand == errand]

    def _open(self):
        to_erase = [each for each in self._of("erase") if not self.erased[each.mark].is_set()]
        return to_erase + [each for each in self._of("undo") if each.mark not in self.undos]

    def _hold(self, ticket):
        self.held.add(ticket)
        self.erased[ticket.mark].wait(LONGEST_HOLD)

    def _erase(self, ticket, run):
        self.erased_runs[ticket.customer.deal_id] = run.pk
        try:
            erasure.erase_person(
                actor=self.company.operator, reason=REASON, email=ticket.customer.email
            )
        except Conflict as refusal:
            if refusal.code not in get_args(Code):
                raise
            return  # a fault struck HubSpot just then, so the next look tries again
        self.writes_by_then[ticket.mark] = self._written(ticket)
        self.hand_in(ticket)  # it must not bring her back
        self.erased[ticket.mark].set()

    def _undo(self, ticket, run, faults):
        """Pressed twice, with a fault waiting for the removal of its task, or else its note."""
        self._praise_others()
        links = partial(self.company.portal.links_of, ticket.customer.deal_id)
        for record in [*links("tasks"), *links("notes")][:1]:
            fault = faults.random.choice(list(chaos.HUBSPOT))
            faults.fail_hubspot(fault, [("DELETE", f"/{record}")])
        press = partial(
            undo.start, undo.Selection(run=run.pk), actor=self.company.operator, reason=REASON
        )
        press()
        self.undos[ticket.mark] = press().pk

    def _praise_others(self):
        """A tool would drop back to approval once a fifth of its judged changes were undone."""
        errands = [self.accepted.get(each.mark, 0) for each in self.tickets]
        done = Step.objects.filter(status="done", undoes=None).exclude(run__ticket__in=errands)
        ungraded = done.exclude(pk__in=Grade.objects.exclude(step=None).values("step"))
        for tool in ("append_note", "set_stage", "schedule_follow_up"):
            for step in ungraded.filter(tool=tool)[:5]:
                pick = grading.Pick(step.run_id, step.pk)
                grading.grade(pick, right=True, actor=self.company.operator)

    def _written(self, ticket):
        writes = list(self.company.hubspot.writes)
        return sum(evidence.deal_of(each) == ticket.customer.deal_id for each in writes)

    def _fate_of_undo(self, ticket, received):
        """By what HubSpot holds. Only for what still stands is the undo's own page asked."""
        portal, deal_id = self.company.portal, ticket.customer.deal_id
        standing = {
            "append_note": portal.notes_of(deal_id),
            "schedule_follow_up": portal.tasks_of(deal_id),
            "set_stage": portal.get(deal_id)["dealstage"] != FIRST_STAGE,
        }
        if not (left := {tool for tool, stands in standing.items() if stands}):
            wrote = any(key in received for key in ticket.writes)
            return "every write taken back" if wrote else "nothing to take back"
        if run := Run.objects.filter(pk=self.undos.get(ticket.mark, 0)).first():
            page, crashed = undo.progress(run), run.stop_code == "crashed"
            tried = [item.step for item in page.failed if crashed or item.code != "not_reached"]
            listed = [*tried, *page.may_have_happened]
            if left <= {step.tool for step in listed}:
                return "the rest listed as failed or in doubt"
        return f"LOST: {sorted(left)} of {ticket.mark}"
