import pytest

from agents.evaluation import examples
from governance.privacy.masking import mask


@pytest.mark.parametrize(
    ("value", "label"),
    [
        ("Anna.O'Neil+x@klant.example", "[address]"),
        ("06-12345678", "[phone]"),
        ("06 12 34 56 78", "[phone]"),
        ("(010) 123 45 67", "[phone]"),
        ("+31 (0)6 1234 5678", "[phone]"),
        ("0031612345678", "[phone]"),
        ("+44 20 7946 0958", "[phone]"),
        ("+1 (202) 555-0142", "[phone]"),
        ("(415) 555-0132", "[phone]"),
        ("1-415-555-0132", "[phone]"),
        ("415.555.0132", "[phone]"),
        ("07911 123456", "[phone]"),
        ("020 7946 0958", "[phone]"),
        ("0171 1234567", "[phone]"),
        ("0151/23456789", "[phone]"),
        ("030 123456", "[phone]"),
        ("02 123 45 67", "[phone]"),
        ("612 34 56 78", "[phone]"),
        ("NL91ABNA0417164300", "[IBAN]"),
        ("nl91 abna 0417 1643 00", "[IBAN]"),
        ("BE68 5390 0754 7034", "[IBAN]"),
        ("111222333", "[BSN]"),
        ("1112.22.333", "[BSN]"),
        ("4111 1111 1111 1111", "[card]"),
        ("378282246310005", "[card]"),
    ],
)
@pytest.mark.parametrize("sentence", ["Use {} from now on.", "({})", "2027-01-04 {} 09:30"])
def test_personal_values_are_masked(value, label, sentence):
    assert mask(sentence.format(value)) == sentence.format(label)


def test_a_number_of_any_shape_is_masked_when_it_is_called_a_phone_number():
    assert (
        mask("Tlf. 20 12 34 56, or call me on 4155550132") == "Tlf. [phone], or call me on [phone]"
    )


def test_values_side_by_side_are_each_masked():
    assert mask("0612345678 / 010-1234567 111222333") == "[phone] / [phone] [BSN]"
    assert mask("NL91ABNA0417164300 NL91ABNA0417164300") == "[IBAN] [IBAN]"


@pytest.mark.parametrize(
    "text",
    [
        "Due 04-01-2027 09:30, or 2027-01-04T09:30:00+01:00, or 04.01.2027 10.30",
        "€ 1.250.000,00 or EUR 111222333 or 111222333,50",
        "Order 123456789, 12 pallets of 1200 kg, container MSKU1234567",
        "Deal 4155550132 is worth 1 050 000 000, so call 1200000 enough",
        "Reference 4111 1111 1111 1112 at 5 @ 10",
    ],
)
def test_dates_amounts_and_ordinary_numbers_stay(text):
    assert mask(text) == text


def test_names_are_masked_as_whole_words_in_any_case():
    masked = mask("JAN de\nVries, jan's January, Zoë", ["Jan", "Jan de Vries", "zoë", ""])

    assert masked == "[name], [name]'s January, [name]"


@pytest.mark.parametrize(("written", "name"), [("Ilker", "İlker"), ("İLKER", "Ilker")])
def test_a_name_is_masked_whichever_side_has_the_turkish_i(written, name):
    assert mask(f"Ask {written}", [name]) == "Ask [name]"


def test_an_example_keeps_the_ordinary_words_in_a_customers_name_on_every_save(company):
    will = company.portal.add_customer("will.price@transport.example", last_name="Price")
    company.portal.edit(will.contact_id, company="Transport Solutions")
    run = company.triage("Will Price here, of Transport Solutions.\n\nthanks, will", will)
    lesson = "Never quote a transport price; say that we will call. Price is for the rep to say."
    by = {"actor": company.operator}

    first = examples.add(
        mail=run.ticket.text, lesson=f"{lesson} Ask Mr Price.", run_id=run.pk, **by
    )
    again = examples.edit(first.pk, mail=first.mail, lesson=first.lesson, **by)

    assert again.lesson == f"{lesson} Ask Mr [name]."
    assert again.mail == "[name] here, of [name].\n\nthanks, [name]"
