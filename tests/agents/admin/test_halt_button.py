import json
import re
import shutil
from contextlib import ExitStack, contextmanager

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from agents.models import Run, Step
from governance import killswitch
from governance.access import bookmarks
from governance.actors import GROUPS, Role
from governance.containment import halts
from governance.host import datadir
from governance.host.store import redis
from governance.models import Bookmark, Halt, SpendDay
from governance.policy import snapshots
from tests.company import ending, trail
from tests.forms import save, text_of
from tests.pages import queries_for

REFRESH = b'http-equiv="refresh"'


@contextmanager
def stopped(server):
    server.stop()
    connection.close()
    try:
        yield
    finally:
        server.start()
        connection.close()


@pytest.fixture
def link(company):
    made = company.browser().post(
        "/admin/halts/bookmarks/add/", {"name": "Olga's phone", "reason": "On call"}, follow=True
    )
    assert b"data:image/svg+xml" in made.content
    return re.search(r"/halt/1-[^/]+/", text_of(made))[0]


def revoke(company):
    url = f"/admin/halts/bookmarks/{Bookmark.objects.get().pk}/revoke/"
    company.browser().post(url, {"reason": "Lost"})


def phone():
    return Client(enforce_csrf_checks=True)


@pytest.mark.parametrize("role", GROUPS)
def test_p4_every_role_can_halt_but_not_by_looking(company, role):
    user = company.person(role, first_name="Vera")
    browser = company.browser(user)
    assert "The agent is running" in text_of(browser.get("/halt/?reason=x&customer="))
    assert not halts.is_halted()

    page = text_of(browser.post("/halt/", {"reason": "Wrong pipeline"}, follow=True))

    assert company.triage().status == Run.Status.HALTED
    assert all(words in page for words in ("is halted", "Vera", "Wrong pipeline"))
    assert [entry.actor for entry in trail(event="halted")] == [f"user:{user.pk}"]


def test_halting_needs_a_sign_in_and_the_pages_own_form(company):
    assert Client().post("/halt/").url == "/admin/login/?next=/halt/"
    browser = phone()
    browser.cookies = company.browser().cookies
    assert "This form has expired" in text_of(browser.post("/halt/"))
    assert not halts.is_halted()
    save(browser, "/halt/")
    assert halts.is_halted()


def test_the_page_is_one_small_request_however_much_it_has_to_say(company):
    long = '"' * 1000
    for number in range(12):
        run = company.receive()
        Run.objects.filter(pk=run.pk).update(
            customer=f"company-{number}", customer_name=long, reserved_on=timezone.now().date()
        )
        halts.halt(actor=company.operator, customer=f"company-{number}", customer_name=long)
    halts.halt(actor=company.operator, reason=long)
    Halt.objects.update(reason=long, halted_by=long[:200])

    response = company.browser().get("/halt/", {"q": long})

    assert response.content.count(b'name="customer"') == 8
    assert len(response.content) <= 15_000
    assert not re.search(rb"<script|src=|stylesheet|url\(", response.content)


def test_p4_calls_under_way_show_until_there_are_none(company):
    browser, asking, writing = company.browser(), company.receive(), company.receive()
    Run.objects.filter(pk=asking.pk).update(reserved_on=timezone.now().date())
    step = Step.objects.create(run=writing, tool="append_note", status=Step.Status.STARTED)

    response = browser.post("/halt/", follow=True)
    assert "2 calls are still under way Add a note" in text_of(response)
    assert REFRESH in response.content
    busy = queries_for(browser, "/halt/")

    step.move(Step.Status.DONE)
    Run.objects.update(reserved_on=None)
    response = browser.get("/halt/")
    assert "No calls are under way" in text_of(response)
    assert REFRESH not in response.content
    assert queries_for(browser, "/halt/") == busy


def test_p4_a_customer_found_by_name_is_halted_alone(company):
    browser, [other] = company.browser(), company.customers(1)
    company.triage()
    found = browser.get("/halt/?q=+JANSEN+").content.decode()

    browser.post("/halt/", {"customer": re.search(r'name="customer" value="(.*?)"', found)[1]})

    assert company.triage().status == Run.Status.HALTED
    assert ending(company.triage(customer=other))[0] == "goal_reached"
    assert Halt.objects.get().customer_name


def test_search_asks_hubspot_and_says_when_it_cannot(company, settings):
    browser = company.browser()
    assert b'name="customer"' in browser.get("/halt/?q=jansen").content
    company.triage()
    settings.HUBSPOT_ACCESS_TOKEN = ""
    response = browser.get("/halt/?q=jansen")
    assert b'name="customer"' in response.content
    assert "HubSpot did not answer" in text_of(response)


def test_a_mistyped_customer_halts_nothing_and_says_so(company):
    response = company.browser().post("/halt/", {"customer": "Tulpenhof"})
    assert (response.status_code, halts.is_halted()) == (400, False)


def test_p4_a_bookmark_halts_without_a_login_and_names_nobody(company, link):
    run = company.receive()
    Run.objects.update(customer_name="Tulpenhof", reserved_on=timezone.now().date())
    assert phone().get(link).status_code == 200
    assert phone().post(link, {"customer": "company-1"}).status_code == 403
    assert not Halt.objects.exists()

    phone().post(link, {"reason": f"Tulpenhof rang about {run}"})

    page = text_of(phone().get(link + "?q=Tulpenhof"))
    assert "is halted" in page
    assert "1 call is still under way" in page
    assert not re.search("Tulpenhof|Olga", page)
    assert trail(event="halted")[0].actor == f"bookmark:{Bookmark.objects.get().pk}"


def test_p4_a_bookmark_halts_while_postgresql_is_down(company, link, servers, monkeypatch):
    signed_in = company.browser()
    with stopped(servers.postgres):
        assert signed_in.get("/halt/").status_code == 503
        assert "Halt everything" in text_of(phone().get(link))
        assert "The agent is halted" in text_of(signed_in.post(link, follow=True))
        assert redis().get(killswitch.GLOBAL_KEY) == b"1"
    monkeypatch.setattr(halts, "SECONDS_TO_RECORD", 0)
    halts.reconcile()
    assert trail(event="halted")[0].actor == f"bookmark:{Bookmark.objects.get().pk}"


@pytest.mark.parametrize("down", [["postgres"], ["postgres", "redis"]], ids=["key", "no_key"])
def test_p4_a_halt_on_a_full_disk_holds_through_a_restart(
    company, link, servers, monkeypatch, down
):
    run = company.receive()
    with monkeypatch.context() as full, ExitStack() as stack:
        full.setattr(datadir, "LEAST_FREE_BYTES", 2**63)
        for name in down:
            stack.enter_context(stopped(getattr(servers, name)))
        assert "The halt holds" in text_of(phone().post(link, follow=True))
    redis().flushall()  # a key that Redis took in never reached the disk

    company.work_on(run)  # before the scheduler is back
    company.work()
    assert (Run.objects.get().status, company.model.requests) == (Run.Status.HALTED, [])
    assert trail(event="halted")[0].actor == f"bookmark:{Bookmark.objects.get().pk}"

    halts.resume(Halt.objects.get().pk, actor=company.operator, reason="There is room again")
    company.work()
    assert ending(run) == ("goal_reached", "done")


def test_p4_a_halt_that_nothing_can_store_is_not_acknowledged(link, servers):
    with stopped(servers.postgres), stopped(servers.redis):
        assert "The halt could not be stored" in text_of(phone().post(link))


def test_p4_the_button_works_while_redis_is_down(company, servers):
    with stopped(servers.redis):
        assert "Halt everything" in text_of(company.browser().get("/halt/"))
        company.browser().post("/halt/")
    assert company.triage().status == Run.Status.HALTED


def test_a_revocation_outlives_a_redis_flush_with_postgresql_down(company, link, servers, settings):
    revoke(company)
    shutil.rmtree(settings.DATA_DIR / "records")
    assert phone().post(link).status_code == 403
    bookmarks.file_revocations()
    redis().flushall()
    with stopped(servers.postgres):
        assert phone().post(link).status_code == 403
    assert not halts.is_halted()
    assert [entry.verb for entry in trail(code="bookmark")] == ["add", "revoke"]


def test_a_miscopied_bookmark_does_nothing(link):
    assert phone().post(link[:-2] + "/").status_code == 403
    assert not halts.is_halted()


def test_resuming_shows_the_backlog_and_takes_a_reason(company):
    halt, browser = halts.halt(actor=company.operator), company.browser()
    url = f"/admin/halts/{halt.pk}/resume/"
    run = company.triage()
    few = queries_for(browser, url)
    company.triage()
    assert queries_for(browser, url) == few
    assert "2 waiting tickets" in text_of(browser.get(url))

    browser.post(url, {"reason": " "})
    assert company.browser(company.person(Role.APPROVER)).post(url).status_code == 403
    assert halts.is_halted()
    save(browser, url, reason="Fixed")
    company.work()

    assert ending(run)[0] == "goal_reached"
    assert json.loads(trail(event="resumed")[0].detail)["reason"] == "Fixed"
    assert "Fixed" in text_of(browser.get("/admin/halts/"))


def test_p5_resuming_is_refused_until_the_cap_is_raised(company):
    SpendDay.objects.create(day=snapshots.current().day_of(timezone.now()), spent=25)
    company.triage()
    browser, url = company.browser(), f"/admin/halts/{Halt.objects.get().pk}/resume/"
    assert "cap has too little left" in text_of(browser.post(url, {"reason": "Go on"}))
    assert halts.is_halted()
    company.set_policy(usd_per_day=30)
    save(browser, url)
    assert not halts.is_halted()


def test_the_backlog_leaves_out_a_customer_who_stays_halted(company):
    (other,) = company.customers(1)
    halts.halt(actor=company.operator, customer=company.anna.customer)
    company.triage()
    everything = halts.halt(actor=company.operator)
    company.triage(customer=other)

    page = text_of(company.browser().get(f"/admin/halts/{everything.pk}/resume/"))

    assert other.email in page
    assert "Tulpenhof" not in page
