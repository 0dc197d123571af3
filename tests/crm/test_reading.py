from datetime import UTC, datetime, timedelta

import pytest

from crm import account, inbound, pacing
from crm.errors import CrmError
from crm.reader import Reader
from crm.records import Contact
from crm.tools.append_note import AppendNote
from crm.tools.base import Change
from crm.writer import DEALS_SCOPE, Writer

MONDAY = datetime(2026, 11, 2, 9, tzinfo=UTC)
reader = Reader()


def test_one_call_finds_a_contact_by_any_address_before_search_does(hubspot, portal):
    odd = "o'neil+a/b?c#%41@old.example"
    known = portal.add_customer("pat@new.example", other_emails=[odd], opted_out=True)
    portal.hide_from_search(known.contact_id)

    contact = reader.contact(f" {odd.upper()} ")

    assert (contact.emails, contact.opted_out) == (("pat@new.example", odd), True)
    assert (contact.customer, contact.deal_ids) == (known.customer, (known.deal_id,))
    assert len(hubspot.requests) == 1
    assert Contact.model_validate_json(contact.model_dump_json()) == contact
    assert reader.find_customers("pat") == []
    assert reader.find_customers("new.example") == [(known.customer, "New")]


def test_the_primary_company_is_the_customer(portal):
    older = portal.add("companies", name="Former employer")
    known = portal.add_customer("pat@new.example")
    portal.link(known.contact_id, older)

    assert reader.contact_by_id(known.contact_id).company_id == known.company_id


@pytest.mark.parametrize("key", ["", "..", "1/associations", "1?archived=true", "1\n", "١٢"])
def test_p1_what_is_no_id_never_reaches_a_path(hubspot, portal, key):
    assert [reader.deal(key), reader.contact_by_id(key), reader.contact(key)] == [None] * 3
    assert reader.deals([key]) == reader.history(key, ["amount"]) == hubspot.requests == []


def test_a_merged_deal_reads_as_its_survivor_and_an_archived_one_as_gone(hubspot, portal, anna):
    twin, gone = portal.add_deal(anna), portal.add_deal(anna)
    note = portal.add_note("Kept", twin)
    survivor = portal.merge(anna.deal_id, twin)
    portal.archive(gone)

    deal = reader.deal(anna.deal_id)

    assert (deal.id, deal.merged_ids, deal.note_ids) == (survivor, (anna.deal_id, twin), (note,))
    assert reader.deal(gone) is None
    assert reader.contact(anna.email).deal_ids == (survivor,)
    assert [each.id for each in reader.deals([anna.deal_id, twin, gone])] == [survivor]
    assert hubspot.requests[-1].status == 207


def test_a_busy_deal_has_all_its_links_and_capped_activity(hubspot, portal, anna):
    notes = [portal.add_note(f"Note {n}", anna.deal_id) for n in range(620)]
    waiting = portal.add_task("Call", anna.deal_id, due=MONDAY - timedelta(days=400))
    for _ in range(20):
        portal.add_task("Done", anna.deal_id, due=MONDAY, done=True)

    deal = reader.deal(anna.deal_id)
    hubspot.requests.clear()
    recent = reader.activity(deal)

    assert deal.note_ids == tuple(notes)
    assert (len(recent), len(hubspot.requests)) == (21, 2)
    assert (recent[0].text, recent[-1].id, recent[-1].is_open) == ("Note 619", waiting, True)
    assert len(reader.activities("note", notes)) == 620


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<style>p{}</style><p>Één <b>a</b> &lt;b&gt;</p>two<br>three", "Één a <b>\ntwo\nthree"),
        ("a\0b\ud800", "ab?"),
        ("<!-- nothing -->", ""),
        ("", ""),
    ],
)
def test_activity_is_plain_storable_text(portal, anna, body, text):
    portal.add_note(body, anna.deal_id)
    portal.add_mail(anna, html=body)

    assert [each.text for each in reader.activity(reader.deal(anna.deal_id))] == [text, text]


def test_a_sequences_mail_is_no_reps_answer(portal, anna):
    own, automatic = (portal.add_mail(anna, "Any news?", outgoing=True) for _ in range(2))
    portal.edit(automatic, hs_sequence_id="7")

    found = reader.activity(reader.deal(anna.deal_id))

    assert {each.id: each.is_reps_answer for each in found} == {own: True, automatic: False}


def test_an_added_record_is_compared_with_what_hubspot_has_now(portal, anna):
    kept, edited, gone = (portal.add_note("a", anna.deal_id) for _ in range(3))
    portal.edit(edited, hs_note_body="b")
    portal.archive(gone)

    def compared(record_id, *, undone=False):
        change = Change(record_id=record_id if undone else "")
        return AppendNote().compare_after(reader, change, record_id)[1:]

    assert compared(kept) == ("Added", "Still there", True)
    assert compared(edited) == ("Added", "Edited since", False)
    assert compared(gone) == ("Added", "Gone", False)
    assert compared(gone, undone=True) == ("Removed", "Gone", True)
    assert compared(kept, undone=True) == ("Removed", "Back again", False)


def test_a_persons_changes_can_be_told_from_ours(portal, anna):
    Writer(DEALS_SCOPE, 8).update("deal", anna.deal_id, {"dealstage": "closedwon"})
    portal.edit(anna.deal_id, dealstage="contractsent")
    kept, changed = portal.add_note("a", anna.deal_id), portal.add_note("b", anna.deal_id)
    portal.edit(changed, hs_note_body="c")

    history = reader.history(anna.deal_id, ["dealstage", "closedate"])

    assert [(r.field, r.source_type) for r in history[:3]] == [
        ("dealstage", "CRM_UI"),
        ("dealstage", "INTEGRATION"),
        ("closedate", "INTEGRATION"),
    ]
    edited = {note.id: note.edited for note in reader.activities("note", [kept, changed])}
    assert edited == {kept: False, changed: True}


def test_polling_passes_the_search_limit_even_within_one_millisecond(monkeypatch, portal, anna):
    monkeypatch.setattr(pacing, "SEARCHES_PER_WINDOW", 1000)
    portal.configure(search_depth=200, searches_per_second=1000)
    portal.add_mail(anna, "Too early", created_at=MONDAY - timedelta(milliseconds=1))
    offsets = [*range(250), *[250] * 450, *range(251, 300)]
    ids = [portal.add_mail(anna, created_at=MONDAY + timedelta(milliseconds=n)) for n in offsets]

    assert [mail.id for mail in inbound.mails_since(MONDAY)] == ids


def test_logged_mail_has_its_direction_thread_and_deals(portal, anna):
    ours = portal.add_mail(anna, "Rates", outgoing=True, thread_id="t", created_at=MONDAY)
    loose = portal.add_mail("Pat@Unknown.example", "Hello", sent_at=MONDAY)

    first, second = inbound.mails_since(MONDAY)

    assert (first.outgoing, first.to, first.thread_id) == (True, (anna.email,), "t")
    assert (second.outgoing, second.sender) == (False, "pat@unknown.example")
    assert (second.sent_at, second.text, second.redacted) == (MONDAY, "Hello", False)
    assert inbound.deal_ids_of([ours, loose]) == {ours: [anna.deal_id], loose: []}
    portal.revoke_scope("sales-email-read")
    assert [mail.redacted for mail in inbound.mails_since(MONDAY)] == [True, True]


def test_the_account_is_read_with_closed_taken_from_metadata(hubspot, portal):
    hubspot.seed_company()
    for number in range(120):
        portal.add_owner(f"Rep{number} Extra")

    stock, tenders = account.pipelines()

    assert stock.stages[0].id == "appointmentscheduled"
    assert [stage.label for stage in tenders.stages if stage.closed] == ["Gegund", "Niet gegund"]
    assert len({owner.id for owner in account.owners()}) == 126


@pytest.mark.parametrize("token_info", [True, False])
def test_missing_scopes_are_found(settings, portal, anna, token_info):
    portal.configure(token_info=token_info)
    portal.add_mail(anna, "Hello")
    assert account.missing_scopes() == []

    portal.revoke_scope("crm.objects.owners.read")
    portal.revoke_scope("sales-email-read")
    assert account.missing_scopes() == ["crm.objects.owners.read", "sales-email-read"]

    settings.HUBSPOT_ACCESS_TOKEN = "expired"
    with pytest.raises(CrmError, match="unauthorized"):
        account.missing_scopes()
