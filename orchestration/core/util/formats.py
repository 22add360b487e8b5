"""Writes CSV that is safe to open in a spreadsheet, and reads XML as JSON data."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any
from xml.parsers.expat import ExpatError

import xmltodict

from orchestration.core.errors import Invalid
from orchestration.core.util.values import require_storable

_SIGNS = ("=", "+", "-", "@", "\N{MINUS SIGN}")
# Where semicolons or tabs separate the cells, a spreadsheet also starts one after each of these.
_BREAKS = re.compile(r"(?<=[;\t\r\n])")
_CHUNK = 64 * 1024


def cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
    text = "" if value is None else str(value)
    safe = "".join(("'" if _is_formula(part) else "") + part for part in _BREAKS.split(text))
    return ("'" if text.startswith(("\t", "\r", "\n")) else "") + safe


def _is_formula(text: str) -> bool:
    """Whether its first visible character is a sign, in any width."""
    visible = (c for c in text if c != '"' and unicodedata.category(c)[0] not in "CZ")
    return unicodedata.normalize("NFKC", next(visible, "")).startswith(_SIGNS)


def stream(
    header: Sequence[str], rows: Iterable[Iterable[object]], spell: Callable[[object], str] = cell
) -> Iterator[bytes]:
    yield codecs.BOM_UTF8  # without it, Excel guesses a legacy encoding
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)
    for row in chain([header], rows):
        writer.writerow(map(spell, row))
        if buffer.tell() >= _CHUNK:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def parse(source: str | bytes, name: str) -> dict[str, Any]:
    """Entity declarations are refused, so a document can neither fetch anything nor swell."""
    try:
        value = xmltodict.parse(source.lstrip())
    except (ExpatError, ValueError, LookupError) as error:
        raise Invalid("bad_xml", f"{name} is not XML that can be read: {error}.") from error
    require_storable(value, name)
    return value
