from agents.models import Run
from governance.models import Stage
from tests.company import INTERESTED, statuses
from tests.forms import text_of


def try_out(company, **typed):
    stage = Stage.objects.get(stage_id="appointmentscheduled")
    form = {"text": INTERESTED, "stage": stage.pk, "deal_name": "Pallets", "contact_name": "Sam E"}
    return company.browser().post("/admin/tools/", form | typed)


def test_the_page_shows_the_mode_in_effect(company):
    page = text_of(company.browser().get("/admin/tools/"))
    assert "Add a note Can be undone Only says what it would do After dry-run: live" in page
    assert "Read the deal Only reads Does it by itself" in page

    company.go_live()
    company.set_tool("schedule_follow_up", why_needed="")

    page = text_of(company.browser().get("/admin/tools/"))
    assert "Add a note Can be undone Does it by itself" in page
    assert "Draft a mail Cannot be undone A person confirms" in page
    assert "Cannot In staging: try-outs only Why is this tool needed?" in page


def test_p2_a_try_out_runs_a_staged_tool_and_stays_dry_when_live(company, settings):
    company.go_live()
    company.set_tool("append_note", why_needed="")
    settings.HUBSPOT_ACCESS_TOKEN = ""  # any call to HubSpot would fail

    response = try_out(company, amount="1200.50")
    company.work()

    run = Run.objects.get()
    assert response.url == run.get_absolute_url()
    assert (run.origin, run.deal_name, run.deal_amount) == ("synthetic", "Pallets", "1200.50")
    assert run.steps.filter(tool="append_note").exists()
    assert set(statuses(run)) == {"simulated"}


def test_a_try_out_with_a_mistake_keeps_what_was_typed(company):
    assert INTERESTED in text_of(try_out(company, stage=""))
    assert not Run.objects.exists()
