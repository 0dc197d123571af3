"""What a monitor sees."""

from datetime import timedelta

import pytest
from django.db import close_old_connections
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from agents.operations import health
from governance.actors import Role
from tests.servers import frozen


def down():
    response = Client().get("/healthz")
    parts = {name for name, state in response.json().items() if state != "ok"}
    assert response.status_code == (503 if parts else 200)
    return parts


def test_workers_and_a_scheduler_that_fall_silent_are_reported(alive, clock):
    assert down() == set()

    clock.shift(timedelta(minutes=1))

    assert down() == {"workers", "scheduler"}


@pytest.mark.parametrize(
    ("server", "parts"),
    [("redis", {"redis", "workers"}), ("postgres", {"database", "scheduler"})],
)
def test_a_server_that_is_down_is_named(alive, servers, server, parts):
    getattr(servers, server).stop()
    try:
        assert down() == parts
    finally:
        getattr(servers, server).start()


@pytest.mark.slow
def test_a_database_that_has_frozen_is_named(alive, servers):
    assert down() == set()
    close_old_connections()  # as between real requests; the test client leaves it out

    with frozen(servers.postgres):
        assert down() == {"database", "scheduler"}

    assert down() == set()


def test_the_heartbeat_goes_out_only_while_healthy(alive, hubspot, settings, clock):
    settings.HEARTBEAT_URL = f"{hubspot.url}/ping"  # any loopback server that logs its requests
    health.send_heartbeat()
    clock.shift(timedelta(minutes=1))
    health.send_heartbeat()

    assert [request.path for request in hubspot.requests].count("/ping") == 1


def test_metrics_need_a_token_that_may_view(company):
    clients = (Client(), company.browser(), company.api(Role.INTAKE), company.api(Role.VIEWER))

    assert [each.get("/metrics").status_code for each in clients] == [401, 401, 403, 200]


def test_metrics_count_the_work_and_name_nobody(company, django_assert_max_num_queries):
    company.triage()
    company.triage("Our lawyer will write.")
    company.receive()
    monitor = company.api(Role.VIEWER)

    with django_assert_max_num_queries(16):
        text = monitor.get("/metrics").text

    families = text_string_to_metric_families(text)
    values = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert values["inkader_runs_last_hour", "goal_reached"] == 1
    assert values["inkader_open_runs", "queued"] == values["inkader_open_handoffs",] == 1
    assert values["inkader_spent_today_usd",] > 0
    assert "tulpenhof" not in text.lower()
