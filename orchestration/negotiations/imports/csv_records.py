"""Finds the records in CSV, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress

from orchestration.core.errors import Invalid
from orchestration.negotiations.imports.records import Record, field_named, find_fields

# The comma is last so that, in a file of one column, "7,65612E+16" stays one cell.
_DELIMITERS = ";\t|,"
_DECLARED_DELIMITER = re.compile(r'"?sep=([,;\t|])"?[,;\t|]*\n', re.I)
_HEADER_WITHIN_CHARACTERS = 20_000


def csv_records(text: str, name: str) -> Iterator[Record]:
    if declared := _DECLARED_DELIMITER.match(text):
        # A spreadsheet hides this line, so row numbers start after it.
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _best_header(text, each))

    headings: list[str] = []
    fields: dict[str, int] = {}
    for number, cells in _rows(text, delimiter, name):
        if _is_header(cells, fields):
            try:
                headings, fields = cells, find_fields(cells)
            except Invalid as error:
                raise Invalid(error.code, f"In the header of {name}, {error.detail}") from error
        elif fields:
            yield _record(f"row {number}", cells, headings, fields)
    if not fields:
        raise Invalid(
            "no_header",
            f"{name} has no header with a steam_id column. Start it with a row such as: "
            "steam_id,account,source,name,language",
        )


def _best_header(text: str, delimiter: str) -> tuple[int, int]:
    """How many known fields and cells the likeliest header has, when split this way."""
    best = (0, 0)
    start = io.StringIO(text[:_HEADER_WITHIN_CHARACTERS])
    with suppress(csv.Error):
        for cells in csv.reader(start, delimiter=delimiter, skipinitialspace=True):
            named = _fields_named(cells)
            if "steam_id" in named:
                best = max(best, (len(named), len(cells)))
    return best


def _rows(text: str, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, numbered as a spreadsheet shows it."""
    # Strict, or a quote that is never closed would silently swallow the rows below it.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if any(cell.strip() for cell in cells):
                yield number, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise Invalid(
            "bad_csv",
            f"Row {number + 1} of {name} has a quote that does not close at the end of its cell, "
            'or a cell that is far too long. Inside a quoted cell, write a quote twice: "".',
        ) from error


def _fields_named(cells: list[str]) -> set[str]:
    return {name for cell in cells if (name := field_named(cell))}


def _is_header(cells: list[str], fields: dict[str, int]) -> bool:
    """Files that were pasted together repeat their header, not always in the same order."""
    in_id_column = _cell(cells, fields["steam_id"]) if fields else ""
    if re.search("[0-9]{3}", in_id_column):
        return False
    named = _fields_named(cells)
    if "steam_id" not in named:
        return False
    # One telling word in another column may just be somebody's name.
    return not fields or len(named) > 1 or field_named(in_id_column) == "steam_id"


def _record(where: str, cells: list[str], headings: list[str], fields: dict[str, int]) -> Record:
    if any(cells[len(headings) :]):
        problem = "It has more cells than the header. Put quotes around a cell with a separator."
        return Record(where, problem=problem)
    ignored = [
        heading or f"column {at + 1} (no heading)"
        for at, (heading, cell) in enumerate(zip(headings, cells, strict=False))
        if at not in fields.values() and (heading or cell)
    ]
    return Record(where, {name: _cell(cells, at) for name, at in fields.items()}, ignored)


def _cell(cells: list[str], position: int) -> str:
    return cells[position] if position < len(cells) else ""
