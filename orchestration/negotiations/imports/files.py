"""Reads a file of contacts. A bad row is listed as an error, and a bad file is refused."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import TypeVar

from orchestration.core.errors import Invalid
from orchestration.core.util.values import decode_text, make_storable, require_storable
from orchestration.core.util.words import describe, shorten
from orchestration.negotiations.imports.records import (
    REDIRECT_FIELDS,
    Record,
    csv_records,
    json_records,
    load_json,
    plain,
    refuse_rounded,
    unknown_sections,
)
from orchestration.negotiations.rules import Source
from orchestration.negotiations.speech.languages import language_code
from orchestration.negotiations.steam.ids import is_rounded, steam_id

LONGEST_NAME = 100

_SOURCES = {plain(source): source for source in Source}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# It needs a letter and no long run of digits, or a mistyped id would pass for a name.
_ACCOUNT_NAME = re.compile(r"(?=.*[A-Za-z])(?!.*[0-9]{8})[A-Za-z0-9_-]+")
__all__ = ["Batch", "ContactRow", "RedirectRow", "RowError", "read_data", "read_file"]
MOST_ROWS = 100_000
MOST_VALUES = 3_000_000
# How .xlsx and .ods files start, and how .xls files do.
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# JSON under a comment or a code fence is still JSON, and is refused as such.
_JSON_START = re.compile(r"\s*+(?:(?://|/\*|#|```).*\n\s*+)*+[\[{]")


@dataclass(frozen=True)
class ContactRow:
    where: str  # "row 7", as a spreadsheet numbers it, or "item 3"
    steam_id: str
    account: str  # "" if absent, as are the name and the language
    source: Source | None
    name: str
    language: str


@dataclass(frozen=True)
class RedirectRow:
    where: str
    contact: str
    referrer: str  # a Steam ID, or the name of one of our accounts


@dataclass(frozen=True)
class RowError:
    where: str
    detail: str


@dataclass(frozen=True)
class Batch:
    contacts: list[ContactRow] = field(default_factory=list)
    redirects: list[RedirectRow] = field(default_factory=list)
    errors: list[RowError] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)


Row = TypeVar("Row", ContactRow, RedirectRow)


def check_records(records: Iterable[Record], also_ignored: Iterable[str] = ()) -> Batch:
    """A record with an error gives neither a contact nor a redirect record."""
    contacts: dict[str, ContactRow] = {}
    redirects: dict[str, RedirectRow] = {}
    errors, ignored = [], dict.fromkeys(also_ignored)
    for record in records:
        ignored.update(dict.fromkeys(record.ignored))
        try:
            contact, redirect = _read(record)
            if contact:
                _require_agreement(contact, contacts.get(contact.steam_id))
            if redirect:
                _require_agreement(redirect, redirects.get(redirect.contact))
        except Invalid as error:
            errors.append(RowError(record.where, make_storable(error.detail)[0]))
            continue
        if contact:
            contacts.setdefault(contact.steam_id, contact)
        if redirect:
            redirects.setdefault(redirect.contact, redirect)
    columns = [make_storable(shorten(column, LONGEST_NAME))[0] for column in ignored]
    return Batch(list(contacts.values()), list(redirects.values()), errors, columns)


def _read(record: Record) -> tuple[ContactRow | None, RedirectRow | None]:
    if record.problem:
        raise Invalid("bad_row", record.problem)
    values = record.values
    contact_id = steam_id(values["steam_id"])
    referrer = _referrer(values.get("referrer"))
    if referrer == contact_id:
        raise Invalid("bad_row", "A contact cannot be their own referrer.")
    redirect = RedirectRow(record.where, contact_id, referrer) if referrer else None
    if values.keys() == REDIRECT_FIELDS:
        if redirect is None:
            raise Invalid("bad_row", "The referrer is missing.")
        return None, redirect
    contact = ContactRow(
        where=record.where,
        steam_id=contact_id,
        account=_text(values.get("account"), "The account"),
        source=_source(values.get("source")),
        name=_text(values.get("name"), "The name"),
        language=_language(values.get("language")),
    )
    return contact, redirect


def _require_agreement(row: Row, first: Row | None) -> None:
    if first is None:
        return
    before = asdict(first)
    differing = [
        key for key, value in asdict(row).items() if key != "where" and value != before[key]
    ]
    if differing:
        fields = " and ".join(differing)
        raise Invalid("bad_row", f"This contact is also in {first.where}, with another {fields}.")


def _text(value: object, label: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise Invalid("bad_row", f"{label} must be text, not {describe(value)}.")
    text = "" if value is None else str(value).strip()
    require_storable(text, label)
    if len(text) > LONGEST_NAME:
        raise Invalid("bad_row", f"{label} is longer than {LONGEST_NAME} characters.")
    if "\n" in text:
        raise Invalid("bad_row", f"{label} runs over several lines. Look for a stray quote.")
    text = " ".join(text.split())
    if _CONTROL_CHARACTER.search(text):
        raise Invalid("bad_row", f"{label} holds a control character. Type it again.")
    return text


def _source(value: object) -> Source | None:
    text = _text(value, "The source")
    if text and plain(text) not in _SOURCES:
        raise Invalid("bad_row", f"The source must be {' or '.join(Source)}, not {describe(text)}.")
    return _SOURCES.get(plain(text))


def _language(value: object) -> str:
    text = _text(value, "The language")
    code = language_code(text)
    if text and code is None:
        raise Invalid("bad_row", f"{describe(text)} is not a known language. Use a code, like en.")
    return code or ""


def _referrer(value: object) -> str:
    if value is None or isinstance(value, str):
        value = (value or "").strip()
        could_be_name = len(value) <= LONGEST_NAME and _ACCOUNT_NAME.fullmatch(value)
        if not value or (could_be_name and not is_rounded(value)):
            return value
    try:
        return steam_id(value)
    except Invalid as error:
        detail = f"The referrer is neither an account's name nor a usable Steam ID: {error.detail}"
        raise Invalid("bad_row", detail) from error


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
