"""Adding and narrowing tools in the admin, and the properties that the agent may read."""

import json

from agents.gdpr import erasure, export
from agents.models import Step
from agents.operations.field_tools import STARTERS
from agents.runs.cases import stored_case
from governance.actors import Role
from governance.models import AuditEntry, Property, ToolContract
from tests.company import REASON
from tests.forms import save
from tests.pages import text_of


def last_ticket(company):
    return json.loads(company.model.requests[-1]["messages"][0]["content"])


def test_each_starter_takes_one_press_and_the_stand_in_uses_it(company):
    browser = company.browser()
    for name in STARTERS:
        page = browser.post("/admin/tools/add/starter/", {"name": name}, follow=True)
        assert "Added in dry-run" in text_of(page)
    assert "with one press" not in text_of(browser.get("/admin/tools/add/"))

    run = company.triage("We are not interested: a rival is cheaper.")

    step = run.steps.get(tool="set_lost_reason")
    assert (step.status, "cheaper" in step.change["after"]["closed_lost_reason"]) == (
        "simulated",
        True,
    )
    assert "Closed Lost Reason" in text_of(browser.get("/admin/grading/log/?tool=set_lost_reason"))


def test_the_list_offers_only_what_may_be_a_tool(tools, company):
    tools.add()
    page = company.browser().get("/admin/tools/add/").text
    offered = [key in page for key in ("deal.dealtype", "deal.amount", "deal.hs_priority")]
    assert offered == [True, False, False]
    company.hubspot.fail("GET", "/properties/", status=500)
    assert "HubSpot had an error" in text_of(company.browser().get("/admin/tools/add/"))


def test_a_range_is_read_as_typed_and_can_be_changed_later(company):
    browser, url = company.browser(), "/admin/tools/add/?property=company.numberofemployees"
    typed = {"description": "When they say how many they are.", "minimum": "10"}
    assert "below the lowest" in text_of(save(browser, url, maximum="5", **typed))
    save(browser, url, maximum="1.000", **typed)
    tool = ToolContract.objects.get(name="set_numberofemployees")
    assert "from 10 to 1000" in text_of(browser.get("/admin/tools/"))

    save(browser, f"/admin/governance/toolcontract/{tool.pk}/change/", maximum="2 000")

    tool.refresh_from_db()
    assert tool.input_schema["properties"]["value"] == {
        "type": "number",
        "minimum": 10,
        "maximum": 2000,
    }


def test_values_are_narrowed_on_the_tools_page(tools, company):
    tools.add(values=["high"])
    tools.add("set_why", "deal.closed_lost_reason")
    for name, typed in (("set_priority", ["low", "high"]), ("set_why", "Price\r\n\r\n Timing ")):
        url = f"/admin/governance/toolcontract/{ToolContract.objects.get(name=name).pk}/"
        assert save(company.browser(), f"{url}change/", values=typed).status_code == 302
        for page in ("change/", "history/"):
            assert company.browser(company.person(Role.VIEWER)).get(url + page).status_code == 200
    narrowed = ToolContract.objects.exclude(sets=None).values_list("values", flat=True)
    assert list(narrowed) == [["low", "high"], ["Price", "Timing"]]


def test_going_live_asks_about_workflows(tools, company):
    def promote(**form):
        company.browser().post("/admin/going-live/tools/set_priority/", {"mode": "live"} | form)
        return ToolContract.objects.get(name="set_priority").mode

    tools.add()
    assert (promote(reason="Looks right"), promote(no_workflow="on")) == ("dry_run", "dry_run")
    assert promote(reason="Looks right", no_workflow="on") == "live"
    assert "It starts no workflow" in AuditEntry.objects.first().data["reason"]


def test_a_try_out_can_use_a_field_tool(tools, company):
    tools.add()
    stage = company.browser().get("/admin/tools/").context["form"].fields["stage"].queryset[0]
    form = {"text": "This is urgent.", "stage": stage.pk, "deal_name": "D", "contact_name": "S"}
    company.browser().post("/admin/tools/", form)
    company.work()
    assert Step.objects.get(tool="set_priority").status == "simulated"


def test_p9_a_readable_property_reaches_the_ticket_the_export_and_the_erasure(tools, company):
    browser, portal, anna = company.browser(), company.portal, company.anna
    portal.add_property("contacts", "hobby", "Hobby")
    portal.edit(anna.contact_id, hobby="Fierljeppen")
    company.triage()
    calls = len(company.hubspot.requests)
    company.triage("And another thing.")
    assert "properties" not in last_ticket(company)

    browser.post("/admin/tools/readable/", {"property": "contact.hobby", "reason": REASON})
    assert (
        tools.post("properties/", object="deal", name="hs_priority", reason=REASON).status_code
        == 201
    )
    del company.hubspot.requests[:]
    run = company.triage()

    assert last_ticket(company)["properties"] == [
        {"of": "contact", "label": "Hobby", "value": "Fierljeppen"},
        {"of": "deal", "label": "Priority", "value": ""},
    ]
    assert len(company.hubspot.requests) <= calls
    assert "Also reads Hobby · Priority" in text_of(browser.get("/admin/going-live/"))
    assert "Fierljeppen" in str(export.export_person(email=anna.email, actor=company.operator))

    browser.post("/admin/tools/readable/", {"property": "contact.hobby", "stop": ""})
    assert "contact.hobby" not in stored_case(company.triage()).properties
    erasure.erase_person(email=anna.email, actor=company.operator, reason=REASON)
    assert stored_case(run) is None


def test_a_sensitive_property_cannot_be_made_readable(tools, company):
    company.portal.add_property("contacts", "passport", "Passport", dataSensitivity="sensitive")
    assert (
        tools.post("properties/", object="contact", name="passport", reason=REASON).status_code
        == 400
    )
    assert not Property.objects.exists()


def test_an_undos_preview_names_the_company_whose_field_it_takes_back(tools, company):
    tools.live("set_city", "company.city")
    step = tools.use("Delft", "set_city")
    page = company.browser().get(f"/admin/undo/?step={step.pk}")
    assert "Tulpenhof · Set City" in text_of(page)
