"""Finds the records in a CSV or JSON file of contacts, under any of their usual headings.

So does one real id in a hundred, and a wrong id is a stranger's. Such an id is therefore trusted
only where the rest of its column shows that all 17 digits were kept.
"""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util.values import parse_json
from orchestration.core.util.words import describe
from orchestration.negotiations.steam.ids import AVOID_ROUNDING, bare_digits, is_rounded

# Where two headings could be one field, the earlier wins: beside "Steam ID", "Contact" is a name.
_HEADINGS = {
    "steam_id": (
        "steamid64", "steam64id", "steam64", "steamid", "contactsteamid", "friendsteamid",
        "steamprofile", "profileurl", "profilelink", "contactid", "friendid", "contact", "friend",
    ),
    "account": ("account", "ouraccount"),
    "source": ("source",),
    "name": ("name", "displayname", "personaname", "nickname", "contactname"),
    "language": ("language", "languagecode", "lang", "locale"),
    "referrer": ("referrer", "referer", "referredby", "referrersteamid", "referrerid"),
}  # fmt: skip
_MEANINGS = {
    heading: (name, rank)
    for name, headings in _HEADINGS.items()
    for rank, heading in enumerate(headings)
}
REDIRECT_FIELDS = frozenset({"steam_id", "referrer"})
# The comma is last so that, in a file of one column, "7,65612E+16" stays one cell.
_DELIMITERS = ";\t|,"
_DECLARED_DELIMITER = re.compile(r'"?sep=([,;\t|])"?[,;\t|]*\n', re.I)
_HEADER_WITHIN_CHARACTERS = 20_000
_FORMS = (
    "Give a list of contacts, a map from contact to referrer, "
    'or an object with "contacts" and "redirects".'
)


@dataclass(frozen=True)
class Record:
    """One row or object, not yet checked."""

    where: str
    values: dict[str, object] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    problem: str = ""


def plain(text: str) -> str:
    """Without case, spaces or decoration, so that "Steam ID:" matches "steam_id"."""
    return re.sub(r"[\s_\-.:*#()\u200b\ufeff]", "", text).casefold()


def field_named(heading: str) -> str | None:
    meaning = _MEANINGS.get(plain(heading))
    return meaning[0] if meaning else None


def find_fields(headings: Sequence[str]) -> dict[str, int]:
    """The position of each known field."""
    positions: dict[tuple[str, int], int] = {}
    for position, heading in enumerate(headings):
        if meaning := _MEANINGS.get(plain(heading)):
            if meaning in positions:
                raise Invalid("repeated_field", f"{meaning[0]} is given twice. Keep only one.")
            positions[meaning] = position
    return {name: at for (name, _), at in sorted(positions.items(), reverse=True)}


def refuse_rounded(records: list[Record]) -> list[Record]:
    for column in ("steam_id", "referrer"):
        cells = [str(record.values.get(column, "")) for record in records]
        doubtful = _doubtful_ids(cells)
        records = [
            _refuse(record, digits) if (digits := bare_digits(cell) or "") in doubtful else record
            for record, cell in zip(records, cells, strict=True)
        ]
    return records


def _doubtful_ids(cells: list[str]) -> set[str]:
    # Links and cells marked as text were never numbers, so they prove nothing about the others.
    ids = {digits for cell in cells if (digits := bare_digits(cell))}
    round_ids = {digits for digits in ids if digits.endswith("00")}
    if round_ids == ids or any(map(is_rounded, cells)):
        return round_ids
    # Far more than chance gives (four standard deviations) means that part of it was rounded.
    expected = len(ids) / 100
    return round_ids if len(round_ids) > 1 + expected + 4 * math.sqrt(expected) else set()


def _refuse(record: Record, digits: str) -> Record:
    problem = (
        f"{digits} ends in 00, like an id that a spreadsheet rounded, and its column does not show "
        f"that all 17 digits were kept. {AVOID_ROUNDING} If it is right, write it as a link "
        f"(steamcommunity.com/profiles/{digits}) or import it as JSON."
    )
    return replace(record, problem=record.problem or problem)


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
            yield _csv_record(f"row {number}", cells, headings, fields)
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


def _csv_record(
    where: str, cells: list[str], headings: list[str], fields: dict[str, int]
) -> Record:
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


class _Object(dict[str, Any]):
    """Keeps the keys that are repeated, of which a dict would silently hold the last."""

    __slots__ = ("pairs",)

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def load_json(text: str, name: str) -> object:
    try:
        return json.loads(text, object_pairs_hook=_Object)
    except (ValueError, RecursionError):
        # It fails too, and words the cause.
        parse_json(text, name)
        raise Invalid("too_deep", f"{name} is nested too deeply.") from None


def json_records(data: object) -> Iterator[Record]:
    if isinstance(data, list):
        yield from _listed(data, "item")
    elif not isinstance(data, dict):
        raise Invalid("bad_shape", f"The data is neither a list nor an object. {_FORMS}")
    elif any(plain(key) in ("contacts", "redirects") for key in data):
        yield from _sections(data)
    elif any(field_named(key) == "steam_id" for key in data):
        yield from _listed([data], "item")
    elif not data or any(each.isdigit() for key in data for each in key):
        yield from _mapped(data, "item")
    else:
        raise Invalid("bad_shape", f"The object holds no contacts or redirects. {_FORMS}")


def _sections(data: dict[str, Any]) -> Iterator[Record]:
    for key, section in _pairs(data):
        title = plain(key)
        if title not in ("contacts", "redirects") or section is None:
            continue
        if title == "contacts" and isinstance(section, list):
            yield from _listed(section, "item")
        elif title == "contacts":
            raise Invalid("bad_shape", '"contacts" must be a list of objects.')
        elif isinstance(section, list):
            yield from map(_as_redirect, _listed(section, "redirects item"))
        elif isinstance(section, dict):
            yield from _mapped(section, "redirects item")
        else:
            raise Invalid("bad_shape", '"redirects" must be a list, or map contact to referrer.')


def unknown_sections(data: object) -> list[str]:
    """The keys beside "contacts" and "redirects", where a misspelt section would hide."""
    keys = list(data) if isinstance(data, dict) else []
    unknown = [key for key in keys if plain(key) not in ("contacts", "redirects")]
    return unknown if len(unknown) < len(keys) else []


def _listed(items: list[Any], label: str) -> Iterator[Record]:
    for number, item in enumerate(items, 1):
        yield _record(f"{label} {number}", item)


def _record(where: str, item: object) -> Record:
    if not isinstance(item, dict):
        return Record(where, problem=f"It must be an object with a steam_id, not {describe(item)}.")
    pairs = _pairs(item)
    try:
        fields = find_fields([key for key, _ in pairs])
    except Invalid as error:
        return Record(where, problem=error.detail)
    ignored = [key for at, (key, _) in enumerate(pairs) if at not in fields.values()]
    values = {"steam_id": None} | {name: pairs[at][1] for name, at in fields.items()}
    return Record(where, dict(values), ignored)


def _as_redirect(record: Record) -> Record:
    values = {name: record.values.get(name) for name in REDIRECT_FIELDS}
    unused = [name for name in record.values if name not in REDIRECT_FIELDS]
    return Record(record.where, values, [*record.ignored, *unused], record.problem)


def _mapped(referrers: dict[str, Any], label: str) -> Iterator[Record]:
    for number, (contact, referrer) in enumerate(_pairs(referrers), 1):
        yield Record(f"{label} {number}", {"steam_id": contact, "referrer": referrer})


def _pairs(data: dict[str, Any]) -> list[tuple[str, Any]]:
    return data.pairs if isinstance(data, _Object) else list(data.items())
