import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from agents.demo.hubspot import HubSpotSandbox
from crm import pacing
from crm.errors import CrmError
from crm.reader import Reader
from crm.writer import ACTIVITY_SCOPE, DEALS_SCOPE, Writer

NOTE = {"hs_timestamp": "2027-01-04T09:00:00Z", "hs_note_body": "Wants a quote"}


def add_note(customer, timeout=8):
    return Writer(ACTIVITY_SCOPE, timeout).create(
        "note",
        NOTE,
        deal_id=customer.deal_id,
        contact_id=customer.contact_id,
    )


def error_of(function, *args, **kwargs):
    with pytest.raises(CrmError) as raised:
        function(*args, **kwargs)
    return raised.value


@pytest.mark.parametrize(
    ("fault", "code", "transient", "may_have_landed", "retry_after"),
    [
        ({"status": 400}, "refused", False, False, None),
        ({"status": 409}, "refused", False, False, None),
        ({"status": 401}, "unauthorized", False, False, None),
        ({"status": 403, "html": True}, "forbidden", False, False, None),
        ({"status": 404}, "not_found", False, False, None),
        ({"status": 423}, "locked", True, False, 2),
        ({"status": 429}, "rate_limited", True, False, 10),
        ({"status": 429, "retry_after": 3}, "rate_limited", True, False, 3),
        ({"status": 429, "policy": "DAILY"}, "rate_limited", True, False, 600),
        ({"status": 477, "retry_after": 7200}, "moving", True, False, 7200),
        ({"status": 502, "html": True}, "server_error", True, True, None),
        ({"status": 524, "store": True}, "server_error", True, True, None),
        ({"status": 200, "html": True}, "bad_response", True, True, None),
        ({"status": 201}, "bad_response", True, True, None),
        ({"drop": True}, "dropped", True, True, None),
        ({"drop": True, "store": True}, "dropped", True, True, None),
        ({"stall": 60}, "timeout", True, True, None),
    ],
)
def test_p6_a_failed_write_is_named_and_sent_once(
    hubspot, anna, fault, code, transient, may_have_landed, retry_after
):
    hubspot.fail("POST", "/notes", **fault)

    error = error_of(add_note, anna, timeout=0.3 if "stall" in fault else 8)

    assert (error.code, error.transient) == (code, transient)
    assert (error.may_have_landed, error.retry_after) == (may_have_landed, retry_after)
    assert len(hubspot.requests) == 1
    assert len(hubspot.writes) == fault.get("store", 0)


def test_the_sdk_does_not_repeat_a_dropped_read(hubspot, anna):
    hubspot.fail("GET", "/deals/", drop=True)

    error = error_of(Reader().deal, anna.deal_id)

    assert (error.code, error.may_have_landed, len(hubspot.requests)) == ("dropped", False, 1)
    assert Reader().deal(anna.deal_id).id == anna.deal_id


def test_a_refused_connection_is_provably_unsent(settings, anna):
    stopped = HubSpotSandbox().start()
    stopped.stop()
    settings.HUBSPOT_BASE_URL = stopped.url

    error = error_of(add_note, anna)

    assert (error.code, error.may_have_landed) == ("unreachable", False)


@pytest.mark.parametrize("token", ["", "two\nlines"])
def test_without_a_usable_token_nothing_is_sent(settings, hubspot, anna, token):
    settings.HUBSPOT_ACCESS_TOKEN = token

    assert error_of(add_note, anna).code == "not_configured"
    assert hubspot.requests == []


def test_a_note_is_created_with_its_links_and_can_be_archived(hubspot, portal, anna):
    written = add_note(anna)

    [write] = hubspot.writes
    assert write.path == "/crm/objects/2026-09/notes"
    assert write.links == [anna.deal_id, anna.contact_id]
    assert [note.id for note in portal.notes_of(anna.deal_id)] == [written.id]
    Writer(ACTIVITY_SCOPE, 8).archive("note", written.id)
    assert portal.notes_of(anna.deal_id) == []


def test_a_refusal_names_the_required_property_outside_its_text(portal, anna):
    portal.require_property("contractsent", "closedate")
    move = {"dealstage": "contractsent"}

    error = error_of(Writer(DEALS_SCOPE, 8).update, "deal", anna.deal_id, move)

    assert error.code == "refused"
    assert "closedate" in error.detail
    assert "closedate" not in f"{error} {error!r}"
    portal.edit(anna.deal_id, closedate="2027-03-01")
    Writer(DEALS_SCOPE, 8).update("deal", anna.deal_id, move)
    assert portal.get(anna.deal_id)["dealstage"] == "contractsent"


def test_p1_a_writer_makes_one_call_within_its_scope(hubspot, anna):
    used = Writer(DEALS_SCOPE, 8)
    used.update("deal", anna.deal_id, {"amount": "5"})

    errors = [
        error_of(used.update, "deal", anna.deal_id, {"amount": "6"}),
        error_of(Writer(ACTIVITY_SCOPE, 8).update, "deal", anna.deal_id, {"amount": "6"}),
        error_of(Writer(ACTIVITY_SCOPE, 8).archive, "contact", anna.contact_id),
        error_of(Writer(DEALS_SCOPE, 8).archive, "note", "1"),
        error_of(Writer, "crm.objects.deals.read", 8),
    ]

    assert {error.code for error in errors} == {"out_of_scope"}
    climbing = f"../contacts/{anna.contact_id}"
    assert error_of(Writer(ACTIVITY_SCOPE, 8).archive, "note", climbing).code == "not_found"
    assert len(hubspot.requests) == 1


def test_calls_share_one_connection_through_errors(hubspot, anna):
    for deal_id in (anna.deal_id, "404", anna.deal_id):
        Reader().deal(deal_id)
        add_note(anna)

    assert len(hubspot.requests) == 6
    assert len({request.port for request in hubspot.requests}) == 1


def test_threads_together_use_four_fifths_of_the_limit(settings, monkeypatch, hubspot, anna):
    hubspot.requests_per_10s = settings.HUBSPOT_REQUESTS_PER_10S = 20
    monkeypatch.setattr(pacing, "LONGEST_WAIT", 0)

    with ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(Reader().deal, anna.deal_id) for _ in range(40)]

    assert [request.status for request in hubspot.requests] == [200] * 16
    assert [call.exception().code for call in calls if call.exception()] == ["rate_limited"] * 24


@pytest.mark.slow
def test_searches_wait_their_turn_and_earn_no_429(hubspot, anna):
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(Reader().find_deals, ["tulpenhof"] * 8))

    assert [len(deals) for deals in found] == [1] * 8
    assert {request.status for request in hubspot.requests} == {200}


@pytest.mark.parametrize("status", [429, 477])
def test_a_long_back_off_holds_every_caller(hubspot, anna, status):
    hubspot.fail("GET", "/deals/", status=status, retry_after=3600)
    error_of(Reader().deal, anna.deal_id)
    pacing.back_off(1)

    error = error_of(add_note, anna)

    assert (error.code, len(hubspot.requests)) == ("rate_limited", 1)
    assert error.retry_after > 3000


def test_a_short_back_off_is_waited_out(hubspot, anna):
    pacing.back_off(0.1)

    add_note(anna)

    assert len(hubspot.writes) == 1


def test_without_redis_nothing_is_sent(monkeypatch, hubspot, anna):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = Redis(*deaf.getsockname(), retry=Retry(NoBackoff(), 0), socket_connect_timeout=1)
        monkeypatch.setattr("governance.host.store.redis", lambda: down)

        assert error_of(add_note, anna).code == "rate_limited"
    assert hubspot.requests == []


def test_p5_a_day_takes_a_quarter_of_the_account_s_quota(hubspot, portal, anna, clock):
    portal.configure(requests_per_day=20)
    for _ in range(5):
        Reader().deal(anna.deal_id)
        clock.shift(timedelta(hours=4))

    assert error_of(add_note, anna).code == "daily_share"
    assert len(hubspot.requests) == 5
    clock.shift(timedelta(hours=5))
    add_note(anna)
    assert len(hubspot.writes) == 1
