"""A deal that was chosen once holds for its thread, until a person picks another."""

from agents.demo.model import replies
from agents.intake import deals
from agents.models import Run
from tests.agents.intake.scoping import seen_by_model, worked

ASK = replies.step("ask_human", "Which deal?")


def pick(company, run, deal_id):
    path = f"/api/v1/runs/{run.pk}/rerun/"
    answer = company.api().post(path, {"deal_id": deal_id}, content_type="application/json")
    assert answer.status_code < 300, answer.content
    return Run.objects.get(rerun_of=run)


def test_the_subject_singles_one_out_and_the_thread_keeps_to_it(inbox, company, storage):
    company.portal.add_mail(company.anna, "Thanks", subject="RE: cold STORAGE", thread_id="t1")
    [first] = inbox.triage()
    company.portal.add_mail(company.anna, "Thanks", subject="Freight contract", thread_id="t1")

    assert [run.deal_id for run in (first, *inbox.triage())] == [storage, storage]


def test_a_pick_holds_for_that_thread_and_no_other(company, storage):
    pick(company, company.triage_plan(ASK), storage)
    company.work()

    assert company.triage("Thanks").deal_id == storage
    assert company.triage("Thanks", subject="Something else").deal_id == ""


def test_p1_a_deal_of_the_company_needs_a_pick_and_its_activity_stays_unread(company):
    company.go_live()
    anna, portal = company.anna, company.portal
    bram = portal.add_customer("bram@tulpenhof.example", company_id=anna.company_id, stage=None)
    portal.add_deal(anna, stage="closedlost")
    portal.add_note("Anna gets 12% off.", anna.deal_id)
    assert company.triage("Thanks", bram, deal_id=anna.deal_id, subject="Hi").deal_id == ""
    run = company.triage_plan(ASK, customer=bram)
    assert [each["id"] for each in run.candidates] == [anna.deal_id]
    assert deals.pickable(run) == run.candidates

    pick(company, run, anna.deal_id)
    ticket = seen_by_model(company, company.work)

    assert (ticket["deal"]["id"], ticket.get("activity")) == (anna.deal_id, None)
    company.triage_plan(company.note(), customer=bram)
    assert company.hubspot.writes[-1].links == [anna.deal_id, bram.contact_id]


def test_p1_a_picked_deal_that_has_gone_sends_no_work_to_another(company, storage):
    again = pick(company, company.triage_plan(ASK), storage)
    company.portal.archive(storage)

    again = worked(company, again)

    assert (again.stop_code, again.deal_id, again.model_calls) == ("deal_gone", "", 0)
    assert [each["id"] for each in again.candidates] == [company.anna.deal_id]
    assert company.triage().deal_id == ""  # nor does the next mail on the thread
    assert company.portal.notes_of(company.anna.deal_id) == []


def test_a_wrong_pick_is_corrected_for_the_whole_thread(company, storage):
    wrong = pick(company, company.triage_plan(ASK), storage)
    company.model.script(replies.plan(ASK))
    assert worked(company, wrong).deal_id == storage

    right = worked(company, pick(company, wrong, company.anna.deal_id))

    assert [right.deal_id, company.triage("Thanks").deal_id] == [company.anna.deal_id] * 2


def test_any_of_200_deals_can_be_picked(company):
    ids = [company.portal.add_deal(company.anna, name=f"Lane {number}") for number in range(200)]
    run = company.triage_plan(ASK)

    assert {each["id"] for each in run.candidates} == {company.anna.deal_id, *ids}
    assert worked(company, pick(company, run, ids[150])).deal_id == ids[150]
