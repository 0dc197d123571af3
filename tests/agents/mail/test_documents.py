import io
import zipfile
from datetime import date

import pytest

from agents.mail.documents import Limits, Unreadable, read
from tests import files

RATES = [["Lane", "Price"], ["Venlo - Köln", "€ 1,50"], ["Tiel - Gent", "€ 2,75"]]


def problem(name, data, **limits):
    with pytest.raises(Unreadable) as refusal:
        read(name, data, Limits(**limits))
    return refusal.value.code


def test_a_pdf_is_read_up_to_the_limit_on_pages():
    data = files.pdf("Venlo - Köln\n€ 410 a load", "Tolls are extra")
    whole, start = read("Rates.PDF", data, Limits(pages=2)), read("r.pdf", data, Limits(pages=1))
    assert (whole.text, whole.is_cut) == ("Venlo - Köln\n€ 410 a load\nTolls are extra", False)
    assert (start.text, start.is_cut) == ("Venlo - Köln\n€ 410 a load", True)


def test_a_word_file_keeps_its_order_headings_and_tables():
    document = read("terms.docx", files.word("# Rates", "From May.", RATES, "No tolls."), Limits())
    assert document.text.splitlines() == [
        "Rates",
        "From May.",
        *(" | ".join(row) for row in RATES),
        "No tolls.",
    ]


def test_cells_read_as_excel_shows_them_and_hidden_sheets_stay_hidden():
    row = [(0.125, "0.0%"), (95, "[$€-413] #,##0.00"), 14, date(2027, 3, 1)]
    data = files.excel(Rates=[[], row], Margins=[["secret"]], hidden=["Margins"])
    assert read("rates.xlsx", data, Limits()).text == "Rates\n12.5% | € 95.00 | 14 | 2027-03-01"


def test_hidden_columns_stay_hidden():
    rows = [["Lane", "Cost", "Margin", "Price", "Note"], ["Venlo", 80, 15, 95, "Never lower"]]
    data = files.excel(Rates=rows, hidden_columns=["BC", "EE"])
    assert read("rates.xlsx", data, Limits()).text == "Rates\nLane | Price\nVenlo | 95"


@pytest.mark.parametrize(
    ("start", "delimiter", "end", "encoding"),
    [
        ("", ",", "\n", "utf-8"),
        ("sep=;\r\n", ";", "\r\n\r\n", "utf-8-sig"),
        ("", ";", "\r", "cp1252"),
        ("", "\t", "\r\n", "utf-16"),
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(start, delimiter, end, encoding):
    rows = (delimiter.join(f'"{c}"' if delimiter in c else c for c in row) for row in RATES)
    data = (start + end.join(rows)).encode(encoding)
    assert read("rates.csv", data, Limits()).blocks[0].rows == RATES


def test_a_long_text_is_cut_and_says_so():
    document = read("notes.txt", b"word " * 100, Limits(characters=9))
    assert (document.text, document.is_cut) == ("word word", True)


def test_what_cannot_be_read_is_refused_with_its_cause():
    assert problem("old.doc", b"x") == "kind"
    assert problem("big.txt", b"x" * (1024**2 + 1), megabytes=1) == "size"
    assert problem("broken.pdf", b"%PDF-1.4 and no more") == "damaged"
    assert problem("picture.txt", b"\x89PNG\0\0") == "damaged"
    assert problem("scan.pdf", files.pdf("")) == "empty"
    assert problem("slow.pdf", files.pdf("text"), seconds=0) == "time"


@pytest.mark.slow
def test_a_small_file_that_unpacks_to_a_huge_one_is_refused():
    plain, packed = zipfile.ZipFile(io.BytesIO(files.word("Hello"))), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in plain.namelist():
            with archive.open(name, "w") as part:
                part.write(plain.read(name))
                for _ in range(200 if name == "word/document.xml" else 0):
                    part.write(b" " * 1024**2)
    assert problem("huge.docx", packed.getvalue(), memory_mb=150) == "memory"
