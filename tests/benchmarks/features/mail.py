"""A day's mail: handing it in, a halt, the inbox, cards, Slack and undo."""

from functools import partial
from urllib.parse import urlencode

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import override_settings
from django.utils import timezone

from agents.demo.slack import APP_TOKEN, BOT_TOKEN
from agents.demo.slack.sandbox import SlackAppSandbox
from agents.models import Approval, Run, Step, Ticket
from agents.review import contents, daily
from agents.slack import client, commands, messages
from governance.actors import Role
from governance.containment import halts
from governance.host.slack_app import SlackApp
from governance.models import Team
from tests import forms
from tests.benchmarks.features.bench import ADMIN, API, COMMAND, REASON, SLACK, WORKER
from tests.benchmarks.features.inputs import KINDS, QUESTION
from tests.desk import form_on
from tests.slack_messages import words_of

NEEDS_A_PERSON = "presentationscheduled"


def backlog(at):
    """The day's mail comes in during a halt."""
    count, before = at.size(50, "mails"), Run.objects.count()
    at.morning, mails = timezone.now(), []
    for n, customer in enumerate(at.company.customers(count)):
        text = {"subject": at.draw.words(3), "body": at.draw.mail(KINDS[n % 3])}
        mails.append(text | {"sender": customer.email, "external_id": f"day-{n}"})
    halt = halts.halt(actor=at.company.operator)
    with at.timed("Hand in mail", API):
        for mail in mails:
            at.post("/api/v1/tickets/", mail)
    assert Run.objects.count() == before + count
    at.company.work()
    waiting = f"{count} waiting tickets"
    at.read(at.page("See a halt's backlog", f"/admin/halts/{halt.pk}/resume/", waiting))
    ways = {
        ADMIN: (
            lambda pk: at.post(f"/admin/halts/{pk}/resume/", REASON),
            lambda: at.post("/halt/"),
        ),
        API: (
            lambda pk: at.post(f"/api/v1/halts/{pk}/resume/", REASON),
            lambda: at.post("/api/v1/halts/"),
        ),
        COMMAND: (lambda pk: at.command("resume", "--reason=Checked"), lambda: at.command("halt")),
    }
    for through, (resume, halt_again) in ways.items():
        with at.timed("Resume, and halt again", through):
            resume(halt.pk)
            halt_again()
        lifted, halt = halt, halts.open_halts().get()
        assert halt != lifted
    halts.resume(halt.pk, actor=at.company.operator, **REASON)
    with at.timed("Work off the backlog", WORKER):
        at.company.work()
    assert Run.objects.filter(planned=True).count() == before + count


def inbox(at):
    at.size(50, "mails")
    cards, listed = contents.waiting_cards(), list(daily.listed().order_by("pk"))
    assert min(cards.count(), len(listed)) >= 16 * at.times
    at.read(
        at.page("Inbox", "/admin/inbox/", cards.earliest("pk").get_absolute_url()),
        (
            "Inbox",
            API,
            lambda: at.listed("/api/v1/cards/?status=open"),
            lambda rows: len(rows) >= 16 * at.times,
        ),
        at.page("Daily list", "/admin/inbox/daily/", listed[0].customer_name),
        at.page("Unanswered questions", "/admin/questions/", "Do you carry"),
    )
    with at.timed("Clear the daily list", ADMIN):
        back = {"HTTP_REFERER": "/admin/inbox/daily/"}
        at.post("/admin/inbox/daily/dismiss/", {"run": [run.pk for run in listed]}, **back)
    assert not daily.listed()


def thread(at):
    count, company = at.size(5, "mails in a thread"), at.company
    (customer,) = company.customers(1)
    for _ in range(count - 1):
        company.triage(at.draw.mail(QUESTION), customer)
    with at.timed("Triage a thread's last mail", WORKER):
        run = company.triage(at.draw.mail(QUESTION), customer)
    card, last = run.card, run.ticket.text.splitlines()[2][:40]
    assert card.runs.count() == count
    url, route = card.get_absolute_url(), f"/api/v1/cards/{card.pk}/"
    at.read(at.page("Open a card", url, last), at.page("Open a card", route, f"{run.pk}]"))

    form = form_on(at.get(url)) | {"action": "redraft", "hint": "shorter"}
    with at.timed("Redraft, to the new draft", ADMIN):
        at.post(f"{url}decide/", form)
        company.work()
    draft = contents.Contents(card).draft
    assert draft.step.run.redraft_of

    upload = SimpleUploadedFile("map.png", at.draw.randbytes(1_000_000 * at.times))
    form = form_on(at.get(url)) | {"action": "send", "body": "It is attached.", "upload": upload}
    with at.timed("Press Send, with 1 / 10 MB", ADMIN):
        at.post(f"{url}decide/", form)
    assert Step.objects.get(pk=draft.step_id).status == Step.Status.APPROVED
    at.post(f"/admin/approvals/{draft.pk}/cancel/")

    run = company.triage_plan(company.move(NEEDS_A_PERSON, customer), customer=customer)
    move = Approval.objects.get(step__run=run)
    with at.timed("Approve a change", API):
        at.post(f"/api/v1/cards/{run.card_id}/decide/", {"approve": [move.pk]})
    company.work()
    assert company.portal.get(customer.deal_id)["dealstage"] == NEEDS_A_PERSON

    why = f"/admin/why/{customer.deal_id}/"
    at.read(
        at.page("Why did this deal change?", why, "Presentation"),
        at.page("Its download for finance", f"{why}download/", "Presentation"),
    )


def attachments(at):
    lines = at.size(80, "lines a file")
    by_api, by_file = (at.draw.saved_mail(each.email, lines) for each in at.company.customers(2))
    with at.timed("Triage a mail with four files", API):
        at.post("/api/v1/tickets/", by_api, content_type="message/rfc822")
        at.company.work()
    assert _files_read() == 3
    at.folder.joinpath("mail.eml").write_bytes(by_file)
    with at.processes(), at.timed("Triage a mail with four files", COMMAND):
        said = at.command("triage", at.folder / "mail.eml")
    assert (_files_read(), "Model calls: 1" in said) == (3, True)


def _files_read():
    return sum("text" in file for file in Ticket.objects.latest("pk").files)


def team_in_slack(at):
    count, company, slack = at.size(5, "members"), at.company, SlackAppSandbox().start()
    at.callback(slack.stop)
    members = [company.person(Role.APPROVER) for _ in range(count)]
    for user in members:
        slack.workspace.add_member(user.email, user.username)
    team = Team.objects.get(name="Finance")
    url = f"/admin/governance/team/{team.pk}/change/"
    form = forms.opened(at.browser, url) | REASON | {"members": [user.pk for user in members]}
    with at.timed("Save a team", ADMIN):
        at.post(url, form)
    assert len(Team.objects.get(pk=team.pk).members) == count
    at.read(at.page("List the teams", "/api/v1/teams/", str(members[-1].pk)))

    with override_settings(SLACK_APP=SlackApp(f"{slack.url}/api", BOT_TOKEN, APP_TOKEN)):
        client.identify()
        with at.timed("Route a mail and tell its team", SLACK):
            run = company.triage("Invoice 2026-0412 is wrong.", *company.customers(1))
            messages.send_due()
        assert (run.card.team, len(slack.workspace.messages)) == (team, count)
        company.browser(members[0]).post(f"{run.card.get_absolute_url()}take/")
        company.work()
        with at.timed("Tell them who took it", SLACK):
            messages.send_due()
        assert sum("Now with" in words_of(each) for each in slack.workspace.messages) == count - 1
    at.size(50, "mails")
    status = partial(commands.run, "status", actor=company.operator)
    waiting = f"Cards that wait: {contents.waiting_cards().count()},"
    at.read(("`/inkader status`", SLACK, status, lambda said: waiting in words_of(said)))


def undo(at):
    """Of two periods in the day's backlog."""
    count = at.size(30, "changes")
    writes = Step.objects.filter(status=Step.Status.DONE, started_at__gte=at.morning)
    moments = [
        each.isoformat()
        for each in writes.order_by("started_at").values_list("started_at", flat=True)
    ]
    first, second = ({"since": moments[n], "until": moments[n + count]} for n in (0, count))
    at.read(
        at.page("Preview an undo", f"/admin/undo/?{urlencode(first)}", f"did ({count})"),
        (
            "Preview an undo",
            API,
            lambda: at.post("/api/v1/undo/", first | {"preview": True}),
            lambda answer: len(answer.json()["revert"]) == count,
        ),
    )
    for through, address, period in (
        (ADMIN, "/admin/undo/start/", first),
        (API, "/api/v1/undo/", second),
    ):
        with at.timed("Undo, to its result", through):
            at.post(address, period | REASON)
            at.company.work()
            run = Run.objects.latest("pk")
            at.get(f"/admin/undo/{run.pk}/" if through == ADMIN else f"{address}{run.pk}/")
        assert run.steps.filter(status=Step.Status.DONE).count() == count
