"""The form for a rule."""

import lxml.html
import pytest

from governance.actors import Role
from governance.models import Rule
from governance.policy import editing
from tests.company import REASON
from tests.forms import text_of
from tests.pages import queries_for

ADD = "/admin/governance/rule/add/"
LARGE = {"name": "Large deals", "c0-value": "100000", "c0-if_empty": "yes"}


def press(page, button, **typed):
    """Send the rule's form on this page, with `typed` filled in."""
    [form] = lxml.html.fromstring(page.text).xpath("//form[.//*[@name='opened']]")
    values = {}
    for name, value in form.form_values():
        values.setdefault(name, []).append(value)
    return page.client.post(page.request["PATH_INFO"], values | {button: ""} | typed)


@pytest.fixture
def rule(company):
    when = [
        {"field": "deal.amount", "op": "in", "value": [1.125, 7], "if_empty": True},
        {"field": "deal.stage", "op": "ne", "value": "Closed won"},
        {"field": "hour", "op": "between", "value": "18-8"},
    ]
    row = Rule(name="<b>Odd</b>", when=when, then="deny", tools=["set_stage"])
    return editing.add(row, actor=company.operator, reason=REASON)


def test_only_the_rule_that_she_has_seen_tried_is_saved(company):
    previewed = press(company.browser().get(ADD), "save", **LARGE, reason=REASON)
    changed = press(previewed, "save", **{"c0-value": "5"})

    assert "Not saved yet. When the deal's amount is more than 5 " in text_of(changed)
    assert not Rule.objects.exists()
    assert press(changed, "save").status_code == 302
    assert Rule.objects.get().when[0]["value"] == "5"


def test_the_form_asks_what_it_needs_and_keeps_what_was_typed(company):
    page = press(company.browser().get(ADD), "preview", name="Large", **{"c0-value": "lots"})
    assert all(words in text_of(page) for words in ("Choose one.", "Enter a number."))

    page = press(press(page, "add", about="weekday"), "remove", remove="c0")
    page = press(press(page, "preview", **{"c1-value": ["saturday", "sunday"]}), "save")

    assert "When the day is Saturday or Sunday, a person confirms" in text_of(page)
    assert press(page, "save", reason=REASON).status_code == 302
    assert Rule.objects.get().name == "Large"


def test_a_saved_rule_opens_as_it_was_and_has_a_history(company, rule):
    browser, url = company.browser(), f"/admin/governance/rule/{rule.pk}/"
    stale = press(browser.get(f"{url}change/"), "preview")
    page = press(browser.get(f"{url}change/"), "preview", **{"c2-value": "20:00 - 06:00"})
    press(page, "save", reason=REASON)

    said = "the deal's amount is 1.125 or 7 (or is empty), the deal's stage is not Closed Won"
    assert said in text_of(stale)
    assert "changed this rule meanwhile" in text_of(press(stale, "save", reason=REASON))
    assert "between 20:00 and 06:00" in text_of(browser.get(f"{url}history/"))

    browser.post(f"{url}history/{rule.history.earliest().pk}/", {"reason": REASON})
    assert Rule.objects.get().when == rule.when
    viewer = company.browser(company.person(Role.VIEWER))
    for path in ("/admin/governance/rule/", f"{url}change/"):
        assert all(words in text_of(viewer.get(path)) for words in (said, "<b>Odd</b>"))


def test_the_list_words_more_rules_with_no_more_queries(company, rule):
    browser, url = company.browser(), "/admin/governance/rule/"
    before = queries_for(browser, url)
    when = [{"field": "deal.amount", "op": "gt", "value": 777}]
    editing.add(Rule(name="Larger", when=when, then="ask"), actor=company.operator, reason=REASON)

    assert queries_for(browser, url) == before
    assert "Larger When the deal's amount is more than 777" in text_of(browser.get(url))
