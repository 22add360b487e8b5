"""Flattens nested values into the fields of a query or a form, in brackets as Stripe reads them."""

from collections.abc import Iterator, Mapping
from typing import Any

import httpx2

from orchestration.core.errors import Invalid
from orchestration.core.files.references import is_file
from orchestration.core.util.words import as_text, shorten


def fields(values: Mapping[str, Any], *, repeats: bool) -> Iterator[tuple[str, Any]]:
    """Each is text or a file. With `repeats`, a list of plain values repeats its name."""
    for name, value in values.items():
        yield from _flattened(name, value, repeats)


def _flattened(name: str, value: Any, repeats: bool) -> Iterator[tuple[str, Any]]:
    if is_file(value):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            if "[" in key or "]" in key:  # it would set some other field
                detail = f"The key “{shorten(key, 60)}” under {name} holds a square bracket."
                raise Invalid("bad_field", detail)
            yield from _flattened(f"{name}[{key}]", item, repeats)
    elif isinstance(value, list):
        items = [item for item in value if item is not None]
        is_plain = not any(isinstance(item, dict | list) for item in items)
        is_repeated = (is_plain and (repeats or name.endswith("[]"))) or all(map(is_file, items))
        for index, item in enumerate(items):
            yield from _flattened(name if is_repeated else f"{name}[{index}]", item, repeats)
    elif value is not None:
        yield name, as_text(value)


def encoded(values: Mapping[str, Any], *, repeats: bool) -> httpx2.QueryParams:
    pairs = list(fields(values, repeats=repeats))
    if name := next((name for name, value in pairs if is_file(value)), None):
        raise Invalid(
            "bad_field", f"{name} is a file. Send it under `multipart`, or as the `body`."
        )
    return httpx2.QueryParams(tuple(pairs))
