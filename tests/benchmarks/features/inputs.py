"""Seeded mail and files. Their made-up words are as unevenly common as a language's."""

import itertools
import random
from email.message import EmailMessage

from tests import files

SYLLABLES = "ba ko ri ven tul ma dor li nes pra gu zet ho wil fa mun".split()  # noqa: SIM905
# What the model's stand-in plans for each: three changes, a draft, or nothing.
GO_AHEAD, QUESTION, THANKS = KINDS = ("go ahead", "question", "thanks")


class Inputs(random.Random):
    def __init__(self):
        super().__init__(2207)
        self.vocabulary = ["".join(each) for each in itertools.product(SYLLABLES, repeat=3)]
        self.shuffle(self.vocabulary)
        self.weights = list(itertools.accumulate(1 / n for n in range(1, 1 + 16**3)))

    def words(self, count):
        return " ".join(self.choices(self.vocabulary, cum_weights=self.weights, k=count))

    def sentences(self, count):
        return " ".join(f"{self.words(self.randint(6, 18)).capitalize()}." for _ in range(count))

    def mail(self, kind):
        if kind == THANKS:
            return "Thank you!"
        asked = f"Do you carry {self.words(self.randint(3, 7))}?"
        wanted = asked if kind == QUESTION else "The budget is approved and we want to go ahead."
        return f"Hello,\n\n{self.sentences(self.randint(2, 8))}\n\n{wanted}\n\nKind regards"

    def rates(self, count):
        rows = (
            [f"L{n}", self.words(1), self.words(2), str(self.randint(50, 2000)), self.words(4)]
            for n in range(count)
        )
        return [["Lane", "From", "To", "Price", "Terms"], *rows]

    def document(self, suffix, lines):
        """A file with this many rows or paragraphs."""
        if suffix == "csv":
            return "\r\n".join(map(";".join, self.rates(lines))).encode()
        if suffix == "xlsx":
            return files.excel(Rates=self.rates(lines))
        texts = [self.sentences(1) for _ in range(lines)]
        if suffix == "docx":
            return files.word(*texts)
        return files.pdf(*("\n".join(texts[n : n + 40]) for n in range(0, lines, 40)))

    def saved_mail(self, sender, lines):
        """With a PDF, a Word file and a workbook, and a picture of 2 kB a line."""
        mail = EmailMessage()
        mail["From"], mail["Subject"] = sender, self.words(3)
        mail["Message-ID"] = f"<{self.getrandbits(64)}@mail.example>"
        mail.set_content(self.mail(QUESTION))
        attached = {each: self.document(each, lines) for each in ("pdf", "docx", "xlsx")}
        for suffix, data in (attached | {"png": self.randbytes(2000 * lines)}).items():
            mail.add_attachment(data, "application", "octet-stream", filename=f"order.{suffix}")
        return bytes(mail)
