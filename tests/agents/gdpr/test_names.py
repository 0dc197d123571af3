"""Which ways to write a name are erased by code, and which are left to the officer."""

import pytest
from django.contrib.auth.models import User

from agents.gdpr import export
from agents.models import Ticket
from tests.agents.gdpr.erasing import erase, is_open, listed, prompt_of
from tests.pages import text_of


def test_p9_a_full_name_without_its_capitals_is_left_to_the_officer(company):
    company.portal.edit(company.anna.contact_id, firstname="Will", lastname="Price")
    company.triage()
    mails = ("We will price the tender.", "WILL PRICE be a problem?", "Ask Will Price about oak.")
    runs = [company.triage(*each) for each in zip(mails, company.customers(3), strict=True)]
    browser = company.browser()

    copy = str(export.export_person(actor=company.operator, email=company.anna.email))
    _result, url = erase(company)

    assert [words in copy for words in ("tender", "a problem", "about oak")] == [False, False, True]
    texts = [Ticket.objects.get(runs=run).text for run in runs]
    assert texts == [*mails[:2], "Ask [erased] about oak."]
    assert listed(browser, url) == [f"run:{run.pk}" for run in runs[:2]]
    browser.post(f"{url}redact/", {"place": f"run:{runs[0].pk}"})
    browser.post(f"{url}keep/", {"place": f"run:{runs[1].pk}"})
    assert (Ticket.objects.get(runs=runs[0]).text, is_open()) == ("We [erased] the tender.", False)


@pytest.mark.parametrize(
    ("stored", "written", "is_certain"),
    [
        ("piet de groot", "Piet de Groot", True),
        ("Els Van Den Bosch", "Els van den Bosch", True),
        ("KARIN DE BOER", "Karin de Boer", True),
        ("Maria da Silva", "Maria da Silva", True),
        ("José García", "Jose Garcia", True),
        ("José García", "Jose\u0301 Garci\u0301a", True),
        ("Rene Muller", "René Müller", True),
        ("Søren Wałęsa", "Soren Walesa", True),
        ("Пётр Ковалёв", "Петр Ковалев", True),
        ("Νίκος Παππάς", "ΝΙΚΟΣ ΠΑΠΠΑΣ", False),
        ("Γιώργος Οικονόμου", "Γιωργος Οικονομου", True),
        ("İbrahim Kaya", "İbrahim Kaya", True),
        ("Mehmet Y\u0131lmaz", "MEHMET YILMAZ", False),
        ("Wim van 't Hof", "wim van \u2019t hof", False),
        ("Li Wu", "Li wu", False),
        ("Sanne Bakker", "Sanne bakker", False),
    ],
)
def test_p9_a_full_name_is_erased_or_listed_however_it_is_typed(
    company, stored, written, is_certain
):
    first, last = stored.split(" ", 1)
    company.portal.edit(company.anna.contact_id, firstname=first, lastname=last)
    User.objects.create(username="other-sanne", first_name="Sanne", last_name="de Wit")
    company.triage()
    mail = "Ask {} or Kees <kees@else.example>."
    run = company.triage(mail.format(written), company.customers(1)[0])

    _result, url = erase(company)

    name, places = ("[erased]", []) if is_certain else (written, [f"run:{run.pk}"])
    assert Ticket.objects.get(runs=run).text == mail.format(name)
    assert listed(company.browser(), url) == places


@pytest.mark.parametrize("stored", ["José García", "Jose Garcia"])
def test_p9_a_namesake_keeps_his_words_whichever_accents_he_has(company, stored):
    company.portal.edit(company.anna.contact_id, firstname="José", lastname="García")
    company.triage()
    first, last = stored.split()
    twin = company.portal.add_customer("twin@else.example", first_name=first, last_name=last)
    quoting = (
        "See below.\n\nOn Mon, 4 Jan 2027 at 10:00, Jose Garcia <twin@else.example> wrote:\n"
        "> Our budget is secret."
    )
    runs = [
        company.triage("I want teak, says José García.", twin),
        company.triage(quoting, company.customers(1)[0]),
    ]
    before = list(map(prompt_of, runs))

    copy = str(export.export_person(actor=company.operator, email=company.anna.email))
    erase(company)

    assert ("teak" in copy, "secret" in copy) == (False, False)
    assert list(map(prompt_of, runs)) == before
    assert Ticket.objects.get(runs=runs[1]).text == quoting


@pytest.mark.parametrize(
    "header",
    [
        "On Mon, 4 Jan 2027 at 10:00, Anna Jansen <\naj@else.example> wrote:\n>",
        "> Fine.\n>\n> On 4 Jan 2027 at 10:00, Anna\n> Jansen <\n> aj@else.example> wrote:\n>>",
        "On Mon, 4 Jan 2027 at 10:00, Anna Jansen (aj@else.example) wrote:\n>",
        (
            "From: Anna Jansen | Oak BV [mailto:aj@else.example]\nSent: 4 January 2027 10:00\n"
            "To: Kees <kees@else.example>\nSubject: Oak\n\n"
        ),
    ],
)
def test_p9_words_under_her_name_and_another_address_are_left_to_the_officer(company, header):
    company.triage()
    mail = f"Ask {company.anna.email} too.\n\n{header} I, Anna Jansen, have a secret budget."
    run = company.triage(mail, company.customers(1)[0])
    browser, who = company.browser(), {"actor": company.operator, "email": company.anna.email}

    assert "secret" not in str(export.export_person(**who))
    assert "secret" in str(export.export_person(include=[f"run:{run.pk}"], **who))
    _result, url = erase(company)

    ticket = Ticket.objects.get(runs=run)
    assert ticket.text.startswith("Ask [erased] too.")
    assert "I, Anna Jansen, have a secret" in ticket.text + ticket.quoted
    assert all(words in text_of(browser.get(url)) for words in ("aj@else.example", "secret"))
    browser.post(f"{url}redact/", {"place": f"run:{run.pk}"})
    ticket.refresh_from_db()
    assert ("secret" in ticket.text + ticket.quoted, is_open()) == (False, False)


def test_p9_a_name_in_lower_case_after_a_title_is_left_to_the_officer(company):
    company.portal.edit(company.anna.contact_id, firstname="Will", lastname="de Price-Oz")
    company.triage()
    kees = company.portal.add_customer("kees@tulpenhof.example", company_id=company.anna.company_id)
    ordinary = "Our 5 MW will open in 20 ms. The price is high."
    colleagues = company.triage(f"Ask {company.anna.email}. {ordinary}", kees)
    mails = ("mrs price sent me.", "De heer w. de price belde.", "Mr Oak asks your price.")
    runs = [company.triage(*each) for each in zip(mails, company.customers(3), strict=True)]
    browser = company.browser()

    _result, url = erase(company)

    assert Ticket.objects.get(runs=colleagues).text == f"Ask [erased]. {ordinary}"
    assert listed(browser, url) == [f"run:{run.pk}" for run in (colleagues, *runs[:2])]
    assert "sent me.”'" not in text_of(browser.get(url))
    browser.post(f"{url}redact/", {"place": f"run:{runs[1].pk}", "also": "belde"})
    assert Ticket.objects.get(runs=runs[1]).text == "De heer w. de [erased] [erased]."
    assert browser.get(f"{url}erase/").url == url
