import pytest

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


def test_values_side_by_side_are_each_masked():
    assert mask("0612345678 / 010-1234567 111222333") == "[phone] / [phone] [BSN]"
    assert mask("NL91ABNA0417164300 NL91ABNA0417164300") == "[IBAN] [IBAN]"


@pytest.mark.parametrize(
    "text",
    [
        "Due 04-01-2027 09:30, or 2027-01-04T09:30:00+01:00, or 04.01.2027 10.30",
        "€ 1.250.000,00 or EUR 111222333 or 111222333,50",
        "Order 123456789, 12 pallets of 1200 kg, container MSKU1234567",
        "Reference 4111 1111 1111 1112 at 5 @ 10",
    ],
)
def test_dates_amounts_and_ordinary_numbers_stay(text):
    assert mask(text) == text


def test_names_are_masked_as_whole_words_in_any_case():
    masked = mask("JAN de\nVries, jan's January, Zoë", ["Jan", "Jan de Vries", "zoë", ""])

    assert masked == "[name], [name]'s January, [name]"
