"""What `years` measures on a filled database. Times are in milliseconds."""

import logging
import time
from datetime import timedelta
from functools import partial
from statistics import median

from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents.evaluation import trials
from agents.gdpr import export, register
from agents.history import undo
from agents.intake import tickets
from agents.mail import parsing
from agents.models import Question, Run, Step
from agents.operations import field_tools, scheduler
from agents.review import contents
from governance.access import bookmarks
from governance.actors import for_user
from governance.containment import halts
from governance.models import Exclusion, Marker, OutsideAgent, PrivacyRequest, Rule
from governance.policy import editing
from governance.terms import Origin
from tests.benchmarks import addresses, filler

REASON = "Benchmark"
QUESTION = "Could you collect on Thursdays as well?"
QUICK_MS = 100  # so far within the target that one reading will do
REPLAY = "/admin/try/#replay"  # a form that changes nothing


def timed(do, rounds=1, pause=0):
    """The median time, and the last result."""
    times = []
    for _ in range(rounds):
        time.sleep(pause)
        began, result = time.perf_counter(), do()
        times.append(1000 * (time.perf_counter() - began))
    return median(times), result


class Readings:
    def __init__(self, login):
        logging.getLogger("django.request").disabled = True  # every status is checked here
        user = User.objects.get(username=login["username"])
        self.operator = for_user(user)
        self.browser = Client(SERVER_NAME="localhost")
        self.browser.force_login(user)
        token = {"Authorization": f"Bearer {login['api_token']}"}
        self.program = Client(SERVER_NAME="localhost", headers=token)
        self.broken = []

    def add_settings(self):
        """One row of each kind that the demo's week lacks, so that its page can be read."""
        by = {"actor": self.operator, "reason": REASON}
        bookmarks.issue(name="Phone", **by)
        halts.halt(customer="company-1", **by)
        editing.add(Exclusion(kind="domain", value="press.example"), **by)
        editing.add(OutsideAgent(name="Quote bot"), **by)
        large = [{"field": "deal.amount", "op": "gt", "value": 1_000_000}]
        editing.add(Rule(name="Large", when=large, then="ask"), **by)
        field_tools.make_readable(of="deal", name="hs_priority", **by)
        for kind in ("export", "erase"):
            register.open_request(kind=kind, email="tom.baker@northgate.example", actor=by["actor"])

    def tickets(self):
        """A new ticket from each of the week's customers. They leave today's queues filled."""
        first = Run.objects.filter(pk__lte=filler.last_id(Run)).exclude(deal_id="")
        clock, cpu = [], []
        for sender in sorted(set(first.values_list("address", flat=True))):
            message = parsing.compose(sender=sender, subject="Re: Pallets", body=QUESTION)
            began, used = time.perf_counter(), time.process_time()
            name = f"{sender} {began}"
            tickets.submit(message, external_id=name, channel="api", actor=self.operator)
            filler.work()
            clock.append(1000 * (time.perf_counter() - began))
            cpu.append(1000 * (time.process_time() - used))
        return {"One more ticket": median(clock), "One more ticket, CPU": median(cpu)}

    def undo_and_rehearse(self):
        written = Step.objects.filter(tool="append_note", status="done").last()
        Question.objects.create(run_id=written.run_id, text=QUESTION)
        undo.start(undo.Selection(run=written.run_id), actor=self.operator, reason=REASON)
        trials.start(trials.prepare("shipped", actor=self.operator), actor=self.operator)
        filler.work()

    def known_run(self):
        runs = Run.objects.filter(origin=Origin.TRIAGE, steps__status="done")
        return runs.select_related("ticket").latest("pk")

    def get(self, address):
        if address == REPLAY:
            return self.browser.post(address, {"action": "replay", "days": 400, "dry_run": "on"})
        by_token = address.startswith(("/api/", "/metrics"))
        return (self.program if by_token else self.browser).get(address)

    def page(self, address):
        """Its time and its number of queries; nothing for a route that only takes changes."""
        status = self.get(address).status_code
        if status == 405:
            return None
        # No worker runs here, and /healthz says so.
        if status not in (200, 302) and address != "/healthz":
            self.broken.append(f"{address} answers {status}")
            return None
        # HubSpot allows a few searches a second, and Inkader would wait its turn.
        pause = 1 if address.startswith(("/halt/?q", "/admin/why/?q")) else 0
        read = partial(self._count_queries, address)
        once = timed(read, 1, pause)
        return once if once[0] < QUICK_MS else timed(read, 3, pause)

    def _count_queries(self, address):
        with CaptureQueriesContext(connection) as queries:
            self.get(address)
        return len(queries)

    def pages(self):
        every = [*addresses.all_of(self.known_run()), REPLAY]
        found = ((address, self.page(address)) for address in every)
        return [(address, *figures) for address, figures in found if figures]

    def named_pages(self):
        """The pages of every day, and those that count the most."""
        waiting = contents.open_approvals().latest("pk")
        erasure = PrivacyRequest.objects.filter(kind="erase").latest("pk")
        year, years = (timezone.localdate() - timedelta(days=days) for days in (365, 3 * 366))
        named = {
            "Inbox": "/admin/inbox/?show=all",
            "Card": f"/admin/cards/{waiting.card.pk}/",
            "Report, 30 days": "/admin/report/",
            "Report, a year": f"/admin/report/?since={year}",
            "Report, all three years": f"/admin/report/?since={years}",
            "Erasure preview": f"/admin/privacy/{erasure.pk}/erase/",
        }
        figures = {}
        for name, address in named.items():
            figures[name], answer = timed(partial(self.get, address), 7)
            assert answer.status_code == 200, address
        return figures

    def look_ups(self):
        """A full page of 50 each, so that both sizes do the same work."""
        oldest = Run.objects.exclude(deal_id="").earliest("pk")
        queries = {
            "target": f"target=deal:{oldest.deal_id}",
            "actor (the agent)": "actor=agent",
            "actor (a person)": f"actor={self.operator.id}",
        }
        figures = {}
        for name, query in queries.items():
            address = f"/api/v1/audit/?limit=50&{query}"
            figures[name], answer = timed(partial(self.get, address), 15)
            assert len(answer.json()["results"]) == 50
        return figures

    def chores(self):
        """Verifying is measured by itself."""
        Marker.objects.filter(name__regex="digest|poll").delete()  # so that both are due
        chores = [chore for lane in scheduler.LANES for chore in lane if chore.name != "verify"]
        return {chore.name: timed(chore.do)[0] for chore in chores}

    def export_person(self):
        address = self.known_run().address
        took, data = timed(lambda: export.export_person(actor=self.operator, email=address))
        assert len(data["runs"]) >= filler.COPIES_A_CUSTOMER / 2
        return took
