"""Writes CSV that a spreadsheet opens as UTF-8, and in which it finds no formula."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain

_SIGNS = ("=", "+", "-", "@", "\N{MINUS SIGN}")
# Where semicolons or tabs separate the cells, a spreadsheet also starts one after each of these.
_BREAKS = re.compile(r"(?<=[;\t\r\n])")
_CHUNK = 64 * 1024


def cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
    text = "" if value is None else str(value)
    safe = "".join("'" * _is_formula(part) + part for part in _BREAKS.split(text))
    return "'" * text.startswith(("\t", "\r", "\n")) + safe


def _is_formula(text: str) -> bool:
    """Whether its first visible character is a sign, in any width."""
    visible = (c for c in text if c != '"' and unicodedata.category(c)[0] not in "CZ")
    return unicodedata.normalize("NFKC", next(visible, "")).startswith(_SIGNS)


def stream(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    yield codecs.BOM_UTF8  # without it, Excel guesses a legacy encoding
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)
    for row in chain([header], rows):
        writer.writerow(map(cell, row))
        if buffer.tell() >= _CHUNK:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()
