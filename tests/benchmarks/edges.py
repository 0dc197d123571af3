"""Halting and handing in mail, through the real web server."""

import itertools
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from email.message import EmailMessage
from statistics import median, quantiles

import httpx2
import psutil
from django.conf import settings
from django.test import Client, override_settings

from agents.execution.recovery import sweep
from agents.models.runs import unfinished_runs
from agents.project import launch
from governance.access import bookmarks, tokens
from governance.actors import Role
from governance.alerts import outbox
from governance.containment import halts
from governance.host.store import redis
from governance.models import Alert, Exclusion
from governance.policy import editing
from tests.benchmarks.rig import ROOT, stop, table
from tests.benchmarks.stage import MAIL
from tests.benchmarks.subjects import Inkader
from tests.company import until
from tests.slack import SlackSandbox

SAMPLES = 40
BACKLOG = 40  # tickets at each resume, of which a few end before the next halt
WARM_UP = 3  # tickets that end between a resume and the next halt
ALERTS = 500  # that wait for Slack
TICKETS = "/api/v1/tickets/"


def measure(rig, options):
    by = {"actor": rig.operator, "reason": "Benchmark"}
    _token, secret = tokens.issue(name="Benchmark", role=Role.ADMIN, **by)
    bookmark = bookmarks.path_of(bookmarks.issue(name="Benchmark", **by))
    with _web(rig) as url:
        with httpx2.Client(base_url=url, timeout=60) as web:
            rows = _halting(rig, web, bookmark)
            rows.append(_halting_without_redis(rig, web, bookmark))
        headers = {"Authorization": f"Bearer {secret}"}
        with httpx2.Client(base_url=url, headers=headers, timeout=60) as api:
            rows += _handing_in(api)
    rows.append(_row("`inkader halt`, whole command, median ms", _command(rig), 1000))
    rows.append(_alert_behind_others(rig))
    _clear_strangers(rig, by)
    print("\nHalting and handing in mail:\n")
    print(table(rows))


@contextmanager
def _web(rig):
    with launch.listen(0) as listener:
        options = ["--config=python:agents.project.webserver", f"--bind=fd://{listener.fileno()}"]
        server = rig.start(sys.executable, "-m", "gunicorn", *options, pass_fds=[listener.fileno()])
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.terminate()  # a kill would leave its workers behind
            server.wait()


def _halting(rig, web, bookmark):
    """The worker never rests, since the model answers at once, and more tickets wait."""
    browser = Client()
    browser.force_login(rig.operator.user)
    web.cookies[settings.SESSION_COOKIE_NAME] = browser.session.session_key
    pages = {"signed in": "/halt/", "by bookmark": bookmark}
    for path in [*pages.values()] * 20:
        web.get(path).raise_for_status()
    form = {"csrfmiddlewaretoken": web.cookies[settings.CSRF_COOKIE_NAME]}
    times = {(act, way): [] for way in pages for act in ("shown", "pressed")}
    with _working(rig) as product:
        halts.halt(actor=rig.operator)
        for way, path in [*pages.items()] * SAMPLES:
            # During the halt, or the worker would take tickets as fast as they are added.
            for sender in rig.stage.ask("prepare", BACKLOG - unfinished_runs().count(), 0):
                product.submit(sender)
            _resume(rig)
            _await_full_pace()
            times["shown", way].append(_ms(200, web.get, path))
            times["pressed", way].append(_ms(302, web.post, path, data=form))
        _resume(rig)
    return [
        _row(f"`/halt/` {act}, {way}, p95 ms", _p95(each), 50) for (act, way), each in times.items()
    ]


def _halting_without_redis(rig, web, bookmark):
    """Redis is frozen, so it accepts connections and answers nothing."""
    server, times = psutil.Process(redis().info()["process_id"]), []
    for _ in range(5):
        server.suspend()
        try:
            times.append(
                _ms(200, web.get, bookmark) + _ms(200, web.post, bookmark, follow_redirects=True)
            )
        finally:
            server.resume()
        time.sleep(0.5)  # for what Redis was sent meanwhile
        _resume(rig)
    return _row("Bookmark shown, pressed and confirmed, Redis hanging, worst ms", max(times), 2000)


def _alert_behind_others(rig):
    slack, times = SlackSandbox(), []
    slack.start()
    webhook = {"INKADER_SLACK_WEBHOOK_URL": slack.url}
    scheduler = rig.start(sys.executable, "-m", "manage", "scheduler", env=os.environ | webhook)
    with override_settings(SLACK_WEBHOOK_URL=slack.url):
        for number in range(ALERTS + 50):  # some leave while this runs
            outbox.send("handoff", "A handoff is waiting.", about=number, link="/")
        until(lambda: slack.messages)
        for _ in range(10):
            slack.reset()
            began = time.perf_counter()
            halts.halt(actor=rig.operator)
            until(lambda: any("halted" in message["text"] for message in slack.messages))
            times.append(1000 * (time.perf_counter() - began))
            _resume(rig)
    stop(scheduler)
    slack.stop()
    assert Alert.objects.exclude(due_at=None).update(due_at=None) >= ALERTS
    return _row(f"A halt's alert in Slack, behind {ALERTS} others, worst ms", max(times), 2000)


@contextmanager
def _working(rig):
    product, scheduler = Inkader(rig), rig.inkader("scheduler")
    try:
        yield product
        product.run([], lanes=0)  # until no ticket is left
    finally:
        product.stop()
        stop(scheduler)


def _clear_strangers(rig, by):
    """Leave no tickets for the next benchmark.

    Unless they are excluded, each waits its turn for a search, of which HubSpot allows few.
    """
    exclusion = editing.add(Exclusion(kind="domain", value="nobody.example"), **by)
    with _working(rig):
        pass
    editing.remove(exclusion, **by)


def _await_full_pace():
    """Runs start one after another, so a quick machine may never have all threads at work."""
    sweep()  # sooner than the scheduler would
    deadline = time.monotonic() + 30
    while unfinished_runs().count() > BACKLOG - WARM_UP:
        assert time.monotonic() < deadline, "The worker never got busy."
        time.sleep(0.01)


def _resume(rig):
    halts.resume(halts.open_halts().get().pk, actor=rig.operator, reason="Benchmark")


def _handing_in(api):
    numbers = itertools.count()

    def as_json(body):
        mail = {"sender": "sam@nobody.example", "subject": "Re: Our quote", "body": body}
        return {"json": mail | {"external_id": f"edge-{next(numbers)}"}}

    def as_raw(body, subtype="plain", attachment=b""):
        mail = EmailMessage()
        mail["From"], mail["Message-ID"] = "sam@nobody.example", f"<{next(numbers)}@nobody.example>"
        mail.set_content(body, subtype=subtype)
        if attachment:
            mail.add_attachment(attachment, "application", "pdf", filename="quote.pdf")
        return {"content": bytes(mail), "headers": {"Content-Type": "message/rfc822"}}

    def filled(piece, size):
        return piece * (size // len(piece))

    def post(mails):
        requests = [api.build_request("POST", TICKETS, **mail) for mail in mails]
        return [_ms(201, api.send, request) for request in requests]

    usual = post(map(as_json, [MAIL] * 200))
    rows = [_row("`POST tickets/`, p95 ms", _p95(usual), 50)]
    line = "We would like to go ahead with both depots.\n"
    shapes = {
        "JSON": lambda size: as_json(filled(line, size)),
        "text": lambda size: as_raw(filled(line, size)),
        "quoted text": lambda size: as_raw(f"{MAIL}\n\n{filled(f'> {line}', size)}"),
        "HTML": lambda size: as_raw(filled(f"<p>{line * 3}</p>", size), "html"),
        "attachment": lambda size: as_raw(MAIL, attachment=os.urandom(size * 3 // 4)),
    }
    for name, shape in shapes.items():
        small, large = (median(post(map(shape, [size] * 3))) for size in (10**6, 10**7))
        measured = f"10 MB against 1 MB, {name} ({large:.0f} and {small:.0f} ms), times"
        rows.append(_row(measured, large / small, 12))
    return rows


def _command(rig):
    times = []
    for _ in range(5):
        began = time.perf_counter()
        command = [sys.executable, "-m", "manage", "halt"]
        subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
        times.append(1000 * (time.perf_counter() - began))
        _resume(rig)
    return median(times)


def _ms(status, send, *arguments, **options):
    began = time.perf_counter()
    answer = send(*arguments, **options)
    assert answer.status_code == status, answer.text
    return 1000 * (time.perf_counter() - began)


def _p95(times):
    return quantiles(times, n=20, method="inclusive")[-1]


def _row(name, figure, most):
    met = "yes" if figure <= most else "NO"
    return {"Measure": name, "Figure": figure, "Target": f"at most {most:,}", "Met": met}
