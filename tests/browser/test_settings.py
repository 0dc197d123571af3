"""What only a real browser shows about the settings pages."""

from decimal import Decimal
from urllib.parse import urljoin

from governance.policy import snapshots


def test_on_a_phone_she_types_a_dutch_cap_and_holds_a_tool_back(company, browser_page, sign_in):
    page = browser_page
    page.set_viewport_size({"width": 390, "height": 844})
    sign_in(page, company.operator.user)

    page.goto("/admin/tools/")
    with page.expect_navigation():
        page.locator("#append_note").get_by_role("button", name="Off").click()
    assert snapshots.current().tools["append_note"].mode == "off"

    dutch = {"name": "django_language", "value": "nl", "url": urljoin(page.url, "/")}
    page.context.add_cookies([dutch])
    page.goto("/admin/governance/policy/1/change/")
    page.fill("[name=usd_per_day]", "")
    page.locator("[name=usd_per_day]").press_sequentially("7,50")
    page.fill("[name=reason]", "Zuiniger")
    with page.expect_navigation():
        page.press("[name=reason]", "Enter")
    assert snapshots.current().usd_per_day == Decimal("7.5")


def test_choosing_a_file_types_its_name_into_no_other_field(company, browser_page, sign_in):
    page, file = browser_page, {"name": "rates.txt", "mimeType": "text/plain", "buffer": b"Rates."}
    company.go_live()
    card = company.triage_plan(company.draft()).card
    sign_in(page, company.operator.user)

    for url, field in (("/admin/facts/import/", "title"), (card.get_absolute_url(), "subject")):
        page.goto(url)
        before = page.input_value(f"[name={field}]")
        page.set_input_files("input[type=file]", file)
        assert page.input_value(f"[name={field}]") == before
