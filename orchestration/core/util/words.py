"""Puts values, counts and long texts into words for people to read."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from orchestration.core.util import exact_json


def shorten(text: str, length: int = 200) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def describe(value: Any) -> str:
    """A value in a few words, for someone who does not read JSON."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f"“{shorten(value, 120)}”" if value.strip() else "blank text"
    if isinstance(value, list):
        return f"a list of {len(value)}" if value else "an empty list"
    if isinstance(value, dict):
        return shorten(f"an object with {', '.join(value)}", 120) if value else "an empty object"
    return shorten(str(value), 120)


def summary_of(value: Any) -> str:
    """An object's first few plain values, by which a person can tell it from others."""
    return shorten(", ".join(islice(_plain_values(value), 4)))


def _plain_values(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _plain_values(item, key)
    elif isinstance(value, str | int | float) and str(value).strip():
        yield f"{name} {shorten(str(value), 60)}"


def name_some(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else exact_json.dumps(value, default=str)


def format_size(size: int) -> str:
    for unit, name in ((2**20, "MB"), (2**10, "KB")):
        if size >= unit:
            return f"{size / unit:,.1f}".removesuffix(".0") + f" {name}"
    return counted(size, "byte")
