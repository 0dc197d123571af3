"""PDF, Word and Excel files, made for a test."""

import io


def pdf(*pages):
    """A PDF with one page for each text."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for n, text in enumerate(pages):
        lines = " ".join(f"<{line.encode('cp1252').hex()}> '" for line in text.splitlines())
        stream = f"BT /F 10 Tf 14 TL 40 800 Td {lines} ET"
        page = "/Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>"
        objects += [
            f"<<{page}/Contents {5 + 2 * n} 0 R>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    body, index = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF"
    return f"{body}xref\n0 {size}\n{index}{end}".encode()


def word(*parts):
    """Each part is a paragraph, a heading that starts with "# ", or a table's rows."""
    import docx

    document = docx.Document()
    for part in parts:
        if isinstance(part, list):
            table = document.add_table(0, len(part[0]))
            for row in part:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = text
        elif part.startswith("# "):
            document.add_heading(part[2:])
        else:
            document.add_paragraph(part)
    return _saved(document)


def excel(hidden=(), hidden_columns=(), **sheets):
    """Each sheet is a list of rows. A cell may be a pair of its value and its number format."""
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for first, last in hidden_columns:
            sheet.column_dimensions.group(first, last, hidden=True)
        for down, row in enumerate(rows, 1):
            for across, cell in enumerate(row, 1):
                value, style = cell if isinstance(cell, tuple) else (cell, None)
                made = sheet.cell(down, across, value)
                made.number_format = style or made.number_format
    return _saved(book)


def _saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()
