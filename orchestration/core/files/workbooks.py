"""Reads and writes XLSX workbooks with openpyxl, within limits on what one unpacks to."""

import re
import zipfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import date, datetime, time, timedelta
from itertools import islice, repeat
from typing import IO, Any

from django.utils.duration import duration_iso_string

from orchestration.core.errors import Invalid, require_extra
from orchestration.core.files.access import OpenFile
from orchestration.core.util.exact_json import ExactNumber, as_decimal
from orchestration.core.util.values import MEGABYTE
from orchestration.core.util.words import as_text, name_some

SIGNATURE = b"PK\x03\x04"
OLD_SIGNATURE = b"\xd0\xcf\x11\xe0"  # of .xls, and of any workbook that has a password
LARGEST_UNPACKED = 100 * MEGABYTE
# openpyxl holds a whole row, or a whole part that has no rows, at many times its size.
LARGEST_HELD = 8 * MEGABYTE
MOST_PACKED = 200  # real sheets shrink to about a tenth
LAST_ROW, LONGEST_CELL, DIGITS_KEPT = 1_048_576, 32_767, 15
_ITEM_END = re.compile(rb"</(?:\w+:)?(?:row|si)>")
_NO_VALUE = re.compile(rb"</(?:\w+:)?f>(?:<(?:\w+:)?v ?/>|<v></v>)?</")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read(file: OpenFile, sheet: str | int | None, notes: list[str]) -> Generator[list[Any]]:
    """One list for each row, empty ones too. A formula gives the value that was saved with it."""
    require_extra("openpyxl", "xlsx", "An XLSX file")
    import openpyxl

    try:
        may_lack_values = _screen(file)
        with ExitStack() as opened:
            books = [
                opened.enter_context(
                    closing(openpyxl.load_workbook(file.content, True, data_only=values))
                )
                for values in (True, False)[: 1 + may_lack_values]
            ]
            title = _choose(books[0], sheet, file.name, notes)
            values, *written = (_rows(book[title]) for book in books)
            formulas = written[0] if written else repeat(())
            for number, (cells, as_written) in enumerate(zip(values, formulas, strict=False), 1):
                if number > LAST_ROW:
                    raise Invalid("too_large", f"{file.name} has rows past row {LAST_ROW:,}.")
                _require_values(cells, as_written, file.name)
                yield [_value(cell) for cell in cells]
    except Invalid:
        raise
    except Exception as error:  # openpyxl lets those of its parsers through
        raise Invalid(
            "bad_workbook", f"{file.name} is damaged, or is not an XLSX workbook. Save it as one."
        ) from error


def _screen(file: OpenFile) -> bool:
    """Refuses one that would fill memory. True if a formula may have been saved with no value."""
    refusal = Invalid("too_large", f"{file.name} unpacks to more than a workbook may. Use CSV.")
    may_lack_values = False
    with zipfile.ZipFile(file.content) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        if unpacked > min(LARGEST_UNPACKED, max(MOST_PACKED * file.size, MEGABYTE)):
            raise refusal
        for part in archive.infolist():
            held, overlap = 0, b""
            with archive.open(part) as content:
                while "/media/" not in part.filename and (chunk := content.read(MEGABYTE)):
                    held = 0 if _ITEM_END.search(chunk) else held + len(chunk)
                    if held > LARGEST_HELD:
                        raise refusal
                    may_lack_values |= bool(_NO_VALUE.search(overlap + chunk))
                    overlap = chunk[-40:]
    return may_lack_values


def _choose(book: Any, wanted: str | int | None, name: str, notes: list[str]) -> str:
    titles: list[str] = [each.title for each in book.worksheets]
    if wanted is None:
        shown = [each for each in book.worksheets if each.sheet_state == "visible"]
        widths = {each.title: _width(each) for each in shown}
        filled = [title for title, width in widths.items() if width] or titles
        # A cover sheet has a few lines in one column.
        chosen = next((title for title, width in widths.items() if width > 1), filled[0])
        if len(filled) > 1:
            notes.append(f"The sheet “{chosen}” was read, of {name_some(filled, 5)}.")
        return str(chosen)
    for title in titles:
        if title.strip().casefold() == str(wanted).strip().casefold():
            return title
    if isinstance(wanted, int) and 0 < wanted <= len(titles):
        return titles[wanted - 1]
    raise Invalid("unknown_sheet", f"{name} has no sheet “{wanted}”: {name_some(titles, 10)}.")


def _rows(sheet: Any) -> Iterator[Sequence[Any]]:
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut rows off
    return iter(sheet.iter_rows())


def _width(sheet: Any) -> int:
    """The most cells that one of its first rows has filled, and 2 for a long list."""
    counts = [sum(cell.value is not None for cell in row) for row in islice(_rows(sheet), 200)]
    return max([0, *counts, 2 * (sum(counts) > 5)])


def _require_values(cells: Sequence[Any], as_written: Sequence[Any], name: str) -> None:
    for cell, written in zip(cells, as_written, strict=False):
        if written.data_type == "f" and cell.value is None and cell.data_type == "n":
            raise Invalid(
                "not_calculated",
                f"The formula in {written.coordinate} of {name} was saved with no value. "
                "Open the file in a spreadsheet, and save it again.",
            )


def _value(cell: Any) -> Any:
    value = cell.value
    if value is None or isinstance(value, str):
        return (value or "").replace("_x000D_", "").strip()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return duration_iso_string(value)
    if isinstance(value, float):  # as it is shown, and not 0.30000000000000004
        exact = ExactNumber(f"{value:.{DIGITS_KEPT}g}")
        value = int(exact.decimal) if exact.is_integer() else exact
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # a code, such as a postcode
    return value


def write(target: IO[bytes], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    require_extra("openpyxl", "xlsx", "An XLSX file")
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    table = [[_cell(value) for value in row] for row in (columns, *rows)]
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    for row in table:
        cells = [WriteOnlyCell(sheet, value) for value in row]
        for cell in cells:
            if isinstance(cell.value, str):
                cell.data_type = "s"  # or text that starts with = would be a formula
        sheet.append(cells)
    book.save(target)


def _cell(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float) and len(as_decimal(value).as_tuple().digits) <= DIGITS_KEPT:
        return as_decimal(value)
    text = _NOT_IN_XML.sub("\ufffd", as_text(value))
    if len(text) > LONGEST_CELL:
        raise Invalid("too_large", f"A cell holds at most {LONGEST_CELL:,} characters. Use CSV.")
    return text
