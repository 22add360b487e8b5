"""Reads contacts and redirect records. A bad row is listed as an error; a bad file is refused."""

import re
from collections.abc import Iterator
from itertools import islice

from orchestration.core.errors import Invalid
from orchestration.core.util.values import decode_text
from orchestration.negotiations.importing.csv_records import csv_records
from orchestration.negotiations.importing.json_records import (
    json_records,
    load_json,
    unknown_sections,
)
from orchestration.negotiations.importing.records import Record
from orchestration.negotiations.importing.rounding import refuse_rounded
from orchestration.negotiations.importing.rows import (
    Batch,
    ContactRow,
    RedirectRow,
    RowError,
    check_records,
)

__all__ = ["Batch", "ContactRow", "RedirectRow", "RowError", "read_data", "read_file"]

MOST_ROWS = 100_000
MOST_VALUES = 3_000_000

# How .xlsx and .ods files start, and how .xls files do.
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# JSON under a comment or a code fence is still JSON, and is refused as such.
_JSON_START = re.compile(r"\s*+(?:(?://|/\*|#|```).*\n\s*+)*+[\[{]")


def read_file(raw: bytes, name: str) -> Batch:
    """JSON or CSV, judged by its content. `name` is only for messages."""
    if raw.startswith(_WORKBOOK_SIGNATURES):
        raise Invalid("not_text", f"{name} is a workbook or an archive. Save it as CSV (UTF-8).")
    text = decode_text(raw, name)
    if not text.strip():
        raise Invalid("empty", f"{name} is empty.")
    is_json = _JSON_START.match(text)
    # Counted before parsing, which can take fifty times the file's size in memory.
    if sum(map(text.count, ",[{" if is_json else ",;\t|")) > MOST_VALUES:
        detail = f"{name} has more values than the limit of {MOST_VALUES:,}. Split it up."
        raise Invalid("too_large", detail)
    if is_json:
        return read_data(load_json(text, name), name)
    return check_records(refuse_rounded(_collect(csv_records(text, name), name)))


def read_data(data: object, name: str = "The data") -> Batch:
    """From JSON that is already parsed."""
    return check_records(_collect(json_records(data), name), unknown_sections(data))


def _collect(records: Iterator[Record], name: str) -> list[Record]:
    found = list(islice(records, MOST_ROWS + 1))
    if not found:
        raise Invalid("empty", f"{name} holds no contacts or redirect records.")
    if len(found) > MOST_ROWS:
        raise Invalid("too_many_rows", f"{name} has more than {MOST_ROWS:,} rows. Split it up.")
    return found
