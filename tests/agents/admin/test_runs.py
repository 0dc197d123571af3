import lxml.html
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.demo.model import replies
from agents.gdpr import erasure
from agents.history import undo
from agents.intake import synthetic, tickets
from agents.mail import parsing
from agents.models import Approval
from governance.actors import Role, name_of
from governance.models import Intent, Team, VaultItem
from governance.policy import editing, snapshots
from governance.terms import Origin
from tests.company import INTERESTED, REASON, trail
from tests.pages import queries_for, text_of


def page_of(company, run):
    return company.browser().get(f"/admin/runs/{run.pk}/")


def differences_on(page):
    rows = lxml.html.fromstring(page.text).xpath("//details//tbody/tr")
    return [[cell.text_content() for cell in row] for row in rows]


def test_the_list_filters_and_searches(company):
    run = company.triage()
    company.triage(sender="stranger@elsewhere.example", subject="Cheap pallets")
    client = company.browser()

    def found(**filters):
        page = text_of(client.get("/admin/runs/", filters))
        return ["Tulpenhof" in page, "stranger@" in page]

    assert found() == found(day=snapshots.current().day_of(run.created_at)) == [True, True]
    assert found(outcome="set_aside") == found(q=" PALLETS cheap") == [False, True]
    assert found(q=company.anna.email.upper()) == found(q=run.deal_id) == [True, False]
    assert found(rep=run.rep_id) == found(q="jansen") == [True, False]
    for nonsense in ({"q": "\0"}, {"q": "9" * 40}, {"day": "9999-12-31"}, {"outcome": "x"}):
        assert found(**nonsense) == [False, False]


def test_the_timeline_points_at_the_first_refusal(company):
    clean = company.triage_plan(company.note())
    assert b'id="trouble"' not in page_of(company, clean).content
    run = company.triage_plan(company.move("nowhere"))
    trouble = lxml.html.fromstring(page_of(company, run).content).get_element_by_id("trouble")
    assert "Refused: Move the deal" in trouble.text_content()
    assert "Refused steps: 30" in text_of(page_of(company, run))


def test_the_page_says_how_the_policy_differs_today(company):
    run = company.triage()
    assert "The same as today's" in text_of(page_of(company, run))
    assert "Done in dry-run" in text_of(page_of(company, run))
    assert "would have waited for a person" in text_of(page_of(company, run))
    company.go_live()
    cells = differences_on(page_of(company, run))
    assert ["Dry-run", "Yes", "No"] in cells
    assert ["Move the deal: mode", "Dry-run", "Live"] in cells
    assert any(row[0].startswith("Qualified To Buy") for row in cells)


def test_a_new_row_of_the_policy_is_one_difference_and_ids_are_shown_as_names(company):
    run, change = company.triage(), {"actor": company.operator, "reason": REASON}
    desk = editing.add(Team(name="Desk"), **change)
    company.set_limits("invoice_query", team=desk)
    editing.remove(Intent.objects.get(name="service_issue"), **change)
    member = company.person(Role.APPROVER)
    company.edit(Team.objects.get(name="Finance"), members=[member.pk])
    assert sorted(differences_on(page_of(company, run))) == [
        ["Finance: members", "–", name_of(member)],
        ["Intent: service issue", "–", "Removed"],
        ["Invoice query: goes to the team", "Finance", "Desk"],
        ["Team: Desk", "–", "Added"],
    ]


def test_what_was_written_stands_beside_what_hubspot_has_now(company):
    company.go_live()
    run, client = company.triage_plan(company.note(), company.move()), company.browser()
    url = f"/admin/runs/{run.pk}/now/"
    assert "Changed" not in text_of(client.get(url))
    company.portal.edit(company.anna.deal_id, dealstage="contractsent")
    assert "Contract Sent Changed" in text_of(client.get(url))
    company.hubspot.fail("*", "", status=500, times=None)
    assert "cannot be shown" in text_of(client.get(url))
    html = page_of(company, run).content.decode()
    assert f"/admin/undo/?run={run.pk}" in html
    assert f"/admin/undo/?step={run.steps.first().pk}" in html


def test_only_those_allowed_open_the_vault_and_it_is_recorded(company):
    raw = f"From: {company.anna.email}\n\n{INTERESTED}\n\nOn Monday, Sanne wrote:\n> Old <b>text"
    ticket = tickets.submit_raw(raw.encode(), channel="api", actor=company.operator).ticket
    company.work()
    run, approver = tickets.latest_run(ticket), company.browser(company.person("approver"))
    assert b"/admin/vault/" not in approver.get(run.get_absolute_url()).content
    for kind, expected in (("mail", "Old <b>text"), ("prompt", "submit_plan")):
        url = f"/admin/vault/{VaultItem.objects.get(kind=kind).pk}/"
        assert url.encode() in page_of(company, run).content
        assert approver.get(url).status_code == 403
        assert expected in text_of(company.browser().get(url))
    assert [entry.code for entry in trail(run, event="vault_opened")] == ["mail", "prompt"]


def test_a_page_refreshes_itself_until_its_run_has_finished(company):
    run = company.receive()
    assert b"data-refresh" in page_of(company, run).content
    company.work()
    assert b"data-refresh" not in page_of(company, run).content


def test_what_a_model_wrote_stays_text(company):
    markup = "<img src=x onerror=alert(1)>"
    run = company.triage_plan(
        company.note(markup), replies.step("ask_human", markup), summary=markup
    )
    for url in ("/admin/", run.get_absolute_url(), run.handoff.get_absolute_url()):
        assert markup in text_of(company.browser().get(url))


def test_an_undo_and_a_try_out_have_pages(company):
    company.go_live()
    run = company.triage_plan(company.note(), company.move())
    undoing = undo.start(undo.Selection(run=run.pk), actor=company.operator, reason=REASON)
    deal = {"pipeline_id": "default", "stage_id": "qualifiedtobuy", "deal_name": "Made up"}
    case = synthetic.typed_case(snapshots.current(), contact_name="Jo", amount="5", **deal)
    typed = parsing.compose(sender="jo@example.com", subject="", body=INTERESTED)
    trial = synthetic.queue(case, typed, actor=company.operator, origin=Origin.SYNTHETIC)
    assert "What is taken back" in text_of(page_of(company, undoing))
    company.work()
    assert "back from 'Qualified To Buy'" in text_of(page_of(company, undoing))
    assert "Gone" in text_of(company.browser().get(f"/admin/runs/{undoing.pk}/now/"))
    assert "Undone" in text_of(page_of(company, run))
    assert "a try-out or rehearsal" in text_of(page_of(company, trial))


def test_p9_the_pages_of_an_erased_person_still_open(company):
    company.go_live()
    ask = replies.step("ask_human", "Phone Anna")
    run = company.triage_plan(company.note(), company.move(), company.draft(), ask)
    erasure.erase_person(email=company.anna.email, actor=company.operator, reason=REASON)
    approval = Approval.objects.get().get_absolute_url()
    lists = ["", "runs/", "inbox/?show=all", "inbox/?show=settled", "inbox/daily/?show=all"]
    pages = [run.get_absolute_url(), f"{run.get_absolute_url()}now/", approval]
    for url in [*pages, run.handoff.get_absolute_url(), *(f"/admin/{each}" for each in lists)]:
        assert "anna" not in text_of(company.browser().get(url)).lower()
    assert "was erased on" in text_of(page_of(company, run))


def test_the_pages_take_a_fixed_number_of_queries(company):
    client = company.browser()
    short = company.triage_plan(company.note())
    before = queries_for(client, "/admin/runs/"), queries_for(client, short.get_absolute_url())
    long = company.triage_plan(company.note(), company.move(), company.task(), company.draft())
    after = queries_for(client, "/admin/runs/"), queries_for(client, long.get_absolute_url())
    assert after == before


def test_a_page_asks_once_which_policy_is_current(company):
    client, page = company.browser(), company.triage_plan(company.note()).get_absolute_url()
    client.get(page)
    with CaptureQueriesContext(connection) as queries:
        client.get(page)
    assert sum("governance_policyversion" in query["sql"] for query in queries) == 1


def test_whoever_changes_a_held_policy_sees_the_change(company):
    with snapshots.held():
        company.go_live()
        assert not snapshots.current().dry_run
