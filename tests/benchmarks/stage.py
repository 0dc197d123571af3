"""Both sandboxes in a process of their own, with scripted answers that give every subject the
same three writes. A line of JSON, [method, *arguments], comes in and its result goes out."""

import json
import sys
import time
from datetime import UTC, datetime, timedelta
from operator import or_

import time_machine

from agents.demo.hubspot import HubSpotSandbox
from agents.demo.model import caching, replies
from agents.demo.model.sandbox import ModelSandbox

UNLIMITED = 1_000_000
# Claude Sonnet's list prices, in USD per million tokens, by the names on its bill.
PRICES = {
    "input_tokens": 2,
    "output_tokens": 10,
    "ephemeral_5m_input_tokens": 2.5,
    "ephemeral_1h_input_tokens": 4,
    "cache_read_input_tokens": 0.2,
}
MAIL = (
    "Thank you for the walk-through on Tuesday. Our finance team has signed off on the budget for "
    "both depots, so we would like to go ahead. Could you send a revised quote for a three-year "
    "term, including the weekly Antwerp run, by the end of the week?\n\nKind regards,\nMarit"
)


def steps(deal_id):
    due = time.strftime("%Y-%m-%d", time.gmtime(time.time() + 3 * 86400))
    note = "Budget signed off for both depots. Wants a three-year quote with the Antwerp run."
    return [
        replies.step("append_note", deal_id=deal_id, body=note),
        replies.step("set_stage", deal_id=deal_id, stage="qualifiedtobuy"),
        replies.step("schedule_follow_up", deal_id=deal_id, subject="Send the quote", due_date=due),
    ]


def text_of(content):
    first = content if isinstance(content, str) else content[0]
    return first if isinstance(first, str) else text_of(first.get("text") or first["content"])


def answer(request):
    """A planner plans at once. An agent loop, at its best, reads, writes all at once, and ends."""
    messages = request["messages"]
    if any(tool["name"] == "submit_plan" for tool in request["tools"]):
        return replies.plan(*steps(json.loads(text_of(messages[0]["content"]))["deal"]["id"]))
    if len(messages) == 1:
        sender = json.loads(text_of(messages[0]["content"]))["sender"]
        return replies.tool_call("read_case", {"sender": sender})
    if len(messages) == 3:
        wanted = steps(json.loads(text_of(messages[2]["content"]))["deal"]["id"])
        uses = ({"type": "tool_use", "name": s["tool"], "input": s["arguments"]} for s in wanted)
        return replies.Reply(tuple(uses), "tool_use")
    return replies.prose("Noted, moved and scheduled.")


def dollars(bills):
    flat = (bill | bill["cache_creation"] for bill in bills)
    return sum(bill[name] * price for bill in flat for name, price in PRICES.items()) / 10**6


def tuned(request):
    """Its prompt, with the markers on tools and instructions set to last an hour."""
    prompt = caching.prefixes(request)
    shared = len(caching.prefixes(request | {"messages": []}))
    return [each._replace(ttl=each.ttl and "1h") for each in prompt[:shared]] + prompt[shared:]


class Stage:
    def __init__(self):
        self.hubspot, self.model = HubSpotSandbox(requests_per_10s=UNLIMITED), ModelSandbox()
        self.hubspot.start()
        self.hubspot.portal.configure(requests_per_day=100 * UNLIMITED)
        self.model.start()
        self.count, self.clock = 0, None
        self.tuned_cache, self.tuned_bills = caching.PromptCache(), []

    def ask(self, method, *arguments):
        return getattr(self, method)(*arguments)

    def move_to(self, timestamp):
        """Set both sandboxes' clock, or with None give them the real one back."""
        if self.clock:
            self.clock.stop()
        self.clock = timestamp and time_machine.travel(timestamp)
        if self.clock:
            self.clock.start()

    def _answer_and_bill_as_tuned(self, request):
        self.tuned_bills.append(self.tuned_cache.usage(request["model"], tuned(request)))
        return answer(request)

    def addresses(self):
        return {
            "hubspot_url": self.hubspot.url,
            "hubspot_token": self.hubspot.token,
            "model_url": self.model.url,
        }

    def prepare(self, tickets, latency, also_as_tuned=False):
        """New customers, each with a note, a finished task and a mail, and empty logs."""
        portal, senders = self.hubspot.portal, []
        for self.count in range(self.count + 1, self.count + 1 + tickets):  # noqa: B020
            customer = portal.add_customer(f"marit@firm{self.count}.example", last_name="Bos")
            portal.add_note("Walk-through given. Two depots, forty trucks.", customer.deal_id)
            portal.add_task("Plan the walk-through", customer.deal_id, done=True)
            long_ago = "2026-01-05T09:00Z"
            portal.add_mail(customer, "Here is our quote.", outgoing=True, created_at=long_ago)
            senders.append(customer.email)
        self.model.latency = latency
        self.model.responder = self._answer_and_bill_as_tuned if also_as_tuned else answer
        for log in (
            self.hubspot.requests,
            self.hubspot.writes,
            self.model.billed,
            self.tuned_bills,
        ):
            log.clear()
        return senders

    def log_mail(self, sender, hidden_seconds):
        portal = self.hubspot.portal
        portal.hide_from_search(portal.add_mail(sender, MAIL), hidden_seconds)

    def log_history(self, mails):
        """Five mails a customer in the last month, each with a rep's answer, and empty logs."""
        portal, now = self.hubspot.portal, datetime.now(UTC)
        start = now - timedelta(days=60)
        for number in range(mails // 5):
            customer = portal.add_customer(f"marit@past{number}.example", created_at=start)
            portal.add_note("Walk-through given.", customer.deal_id, at=start)
            for days in range(25, 2, -5):
                at = now - timedelta(days=days, minutes=number)
                portal.add_mail(customer, MAIL, created_at=at)
                portal.add_mail(
                    customer, "Here.", outgoing=True, created_at=at + timedelta(hours=2)
                )
        self.prepare(0, latency=0)

    def seen(self):
        calls = [each for each in self.hubspot.requests if not each.path.endswith("/search")]
        inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return {
            "writes": len(self.hubspot.writes),
            "hubspot_calls": sum("/objects/" in each.path for each in calls),
            "model_calls": len(self.model.billed),
            "input_tokens": sum(usage[name] for usage in self.model.billed for name in inputs),
            "cached_tokens": sum(usage[inputs[1]] for usage in self.model.billed),
            "dollars": dollars(self.model.billed),
            "dollars_if_tuned": dollars(map(or_, self.model.billed, self.tuned_bills)),
        }


if __name__ == "__main__":
    stage = Stage()
    for line in sys.stdin:
        print(json.dumps(stage.ask(*json.loads(line))), flush=True)
