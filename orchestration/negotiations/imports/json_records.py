"""Finds the records in each of the JSON forms."""

import json
from collections.abc import Iterator
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util.values import parse_json
from orchestration.core.util.words import describe
from orchestration.negotiations.imports.records import (
    REDIRECT_FIELDS,
    Record,
    field_named,
    find_fields,
    plain,
)

_FORMS = (
    "Give a list of contacts, a map from contact to referrer, "
    'or an object with "contacts" and "redirects".'
)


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
