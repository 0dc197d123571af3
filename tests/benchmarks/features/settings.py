"""What the ops-lead sets up and tries: a backtest, facts, field tools and rules."""

import lxml.html
from django.core.files.uploadedfile import SimpleUploadedFile

from agents.models import Rehearsal
from agents.operations import rehearsals
from governance.models import Fact, Rule, ToolContract
from tests import backtests
from tests.benchmarks.features.bench import ADMIN, API, COMMAND, REASON, WORKER
from tests.benchmarks.features.inputs import GO_AHEAD, KINDS, QUESTION

IMPORT, FACTS = "/admin/facts/import/", "/admin/governance/fact/"
ADD_RULE = "/admin/governance/rule/add/"


def backtest(at):
    count, company = at.size(30, "mails"), at.company
    for n in range(count // 5):
        customer = backtests.old_customer(company, f"past{n}")
        for days in range(25, 2, -5):
            text, answer = at.draw.mail(at.draw.choice(KINDS)), at.draw.sentences(3)
            backtests.wrote(company, customer, text, days + at.draw.random(), answer=answer)
    with at.timed("Start a backtest", API):
        started = at.post("/api/v1/backtests/", {"limit": count}).json()
    assert started["total"] == count
    at.post(f"/api/v1/backtests/{started['id']}/cancel/")
    rehearsals.advance()
    with at.timed("Start a backtest", ADMIN):
        at.post("/admin/try/", {"backtest-days": 30, "backtest-limit": count, "action": "start"})
    with at.timed("Run it", WORKER):
        done = backtests.finish(company)
    assert done.runs.filter(planned=True).count() == count
    route = f"/api/v1/backtests/{done.pk}"
    at.read(
        at.page("Its results", f"{done.get_absolute_url()}?show=drafts", "Do you carry"),
        ("Its results", API, lambda: at.listed(f"{route}/results/"), lambda r: len(r) == count),
        at.page("Its proposed facts", f"{route}/proposals/", "Do you carry"),
    )
    count = at.size(5, "mails")
    with at.processes(), at.timed("A whole backtest", COMMAND):
        said = at.command("backtest", "--limit", count, "--yes")
    assert f"{count} of {count} mails done" in said
    assert Rehearsal.objects.first().runs.filter(planned=True).count() == count


def facts(at):
    for suffix, usual in (("xlsx", 500), ("docx", 100), ("pdf", 400), ("csv", 1000)):
        lines, name = at.size(usual, "lines"), f"rates.{suffix}"
        upload = SimpleUploadedFile(name, at.draw.document(suffix, lines))
        with at.timed(f"Import facts from .{suffix}", ADMIN):
            (read,) = _page(at.post(IMPORT, {"file": upload})).xpath("//*[@name='read']/@value")
            at.post(IMPORT, {"read": read} | REASON)
        stored = Fact.objects.filter(file=name).values_list("text", flat=True)
        assert len(" ".join(stored).split()) >= 6 * lines  # the fewest words that a line has
    count, last = Fact.objects.count(), Fact.objects.latest("pk")
    at.sized = {"size": count, "unit": "facts"}
    at.read(
        at.page("Search the facts", f"{FACTS}?q={last.title.split()[-1]}", last.title),
        (
            "List all facts",
            API,
            lambda: at.listed("/api/v1/facts/?limit=500"),
            lambda rows: len(rows) == count,
        ),
    )
    for through, address in ((ADMIN, f"{FACTS}add/"), (API, "/api/v1/facts/")):
        with at.timed("Add a fact", through):
            at.post(address, {"title": through, "text": at.draw.sentences(2)} | REASON)
        assert Fact.objects.filter(title=through).exists()
    _triage(at, "The first mail after that", QUESTION)
    with at.timed("Remove the largest file", ADMIN):
        at.post("/admin/facts/remove-file/", {"file": "rates.csv"} | REASON)
    assert Fact.objects.count() == count + 2 - lines


def field_tools(at):
    count = at.size(3, "tools")
    names = [f"custom_{n}" for n in range(40 * count)]
    for name in names:
        choices = {at.draw.words(2) for _ in range(8)}
        at.company.portal.add_property(
            "deals", name, at.draw.words(2), type="enumeration", options=sorted(choices)
        )

    def add(name):
        tool = {"name": f"set_{name}", "object": "deal", "property": name}
        at.post("/api/v1/tools/", tool | {"description": at.draw.sentences(1)} | REASON)

    for name in names[2:count]:
        add(name)
    at.read(at.page("Choose from 120 / 1,200 properties", "/admin/tools/add/", names[-1]))
    with at.timed("Add a field tool", ADMIN):
        at.post(f"/admin/tools/add/?property=deal.{names[0]}", {"description": "Use it."} | REASON)
    with at.timed("Add a field tool", API):
        add(names[1])
    assert ToolContract.objects.exclude(sets=None).count() == count
    at.read(
        at.page("List the tools", "/admin/tools/", f"set_{names[1]}"),
        at.page("List the tools", "/api/v1/tools/", f"set_{names[1]}"),
    )
    _triage(at, "A mail with those tools", GO_AHEAD)


def rules(at):
    count = at.size(10, "rules")
    for n in range(count - 2):
        at.post("/api/v1/rules/", rule(f"Rule {n}", at.draw.randint(10**5, 10**6)) | REASON)
    with at.timed("Add a rule", API):
        at.post("/api/v1/rules/", rule("Large deals", 10**5) | REASON)
    with at.timed("Preview and add a rule", ADMIN):
        page = _page(at.post(ADD_RULE, typed_rule(10**5)))
        seen = {key: page.xpath(f"//*[@name='{key}']/@value") for key in ("previewed", "opened")}
        at.post(ADD_RULE, typed_rule(10**5) | seen | {"save": ""})
    assert Rule.objects.count() == count
    at.read(
        at.page("List the rules", "/admin/governance/rule/", "Large deals"),
        at.page("List the rules", "/api/v1/rules/", "Large deals"),
    )
    _triage(at, "A mail under those rules", GO_AHEAD)


def rule(name, amount):
    when = [{"field": "deal.amount", "op": "gt", "value": amount, "if_empty": False}]
    return {"name": name, "then": "ask", "tools": [], "when": when}


def typed_rule(amount):
    when = {"c0-field": "deal.amount", "c0-op": "gt", "c0-value": amount, "c0-if_empty": "no"}
    return {"name": "Typed", "then": "ask", "enabled": "on"} | when | REASON


def _triage(at, feature, kind):
    (customer,) = at.company.customers(1)
    with at.timed(feature, WORKER):
        run = at.company.triage(at.draw.mail(kind), customer)
    assert run.planned, run.why


def _page(answer):
    return lxml.html.fromstring(answer.text)
