"""Reads the rows of a CSV or TSV file, whichever separator it has."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from orchestration.core.errors import Invalid
from orchestration.core.files.text import require_text
from orchestration.core.util.values import MEGABYTE

# The comma is last, since it also turns up inside numbers and names.
SEPARATORS = "\t;|,"
_DECLARED = re.compile(r'"?sep=([,;\t|])"?[,;\t|]*\n', re.IGNORECASE)
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # how exports stop Excel from dropping leading zeros
_LINES_SAMPLED = 100


def read(text: io.TextIOWrapper, name: str, separator: str = "") -> Iterator[list[str]]:
    """One for each row that a spreadsheet would show, empty ones too."""
    lines = _lines(text, name)
    start = list(islice(lines, _LINES_SAMPLED))
    if start and (declared := _DECLARED.match(start[0])):
        start, separator = start[1:], separator or declared[1]
    separator = separator or max(SEPARATORS, key=lambda each: _fit(start, each))
    # Strict, or a quote that is never closed would silently swallow the rows below it.
    reader = csv.reader(
        chain(start, lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):  # noqa: B007 - the error names it
            yield [_unwrapped(cell) if cell[:1] == "=" else cell.strip() for cell in cells]
    except csv.Error as error:
        raise Invalid(
            "bad_csv",
            f"Row {number + 1:,} of {name} has a quote that does not close at the end of its cell, "
            'or a cell of more than 128 KB. Inside a quoted cell, write a quote twice: "".',
        ) from error


def _lines(text: io.TextIOWrapper, name: str) -> Iterator[str]:
    while line := text.readline(MEGABYTE):
        if len(line) == MEGABYTE:
            raise Invalid("too_large", f"{name} has a line longer than the limit of 1 MB.")
        # Files that were joined keep their marks, and old programs end one with Ctrl-Z.
        yield require_text(line, name).lstrip("\ufeff").rstrip("\x1a").rstrip(" \n") + "\n"


def _fit(lines: list[str], separator: str) -> tuple[int, int]:
    """How many rows it splits into the commonest number of cells, and that number."""
    widths: list[int] = []
    with suppress(csv.Error):
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            widths += [len(cells)] * any(map(str.strip, cells))
    split = Counter(width for width in widths if width > 1)
    width, rows = max(split.items(), key=lambda each: each[::-1], default=(1, 0))
    # One that is in a few cells only separates nothing, and then the comma stands.
    return (rows, separator != "," or width > 2) if 2 * split.total() >= len(widths) else (0, 0)


def _unwrapped(cell: str) -> str:
    return kept[1] if (kept := _KEPT_AS_TEXT.fullmatch(cell.strip())) else cell.strip()
