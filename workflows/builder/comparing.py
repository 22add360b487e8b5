"""What differs between two texts of a workflow: by step, and by line."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from orchestration.core.util.words import shorten
from workflows.builder import tree
from workflows.builder.sheet import Place, Sheet
from workflows.builder.text.rewriting import as_yaml
from workflows.builder.text.writing import inline
from workflows.language.spelling import keyword

_LINE_KINDS = {"+": "added", "-": "removed", "@": "skipped"}


@dataclass(frozen=True)
class Change:
    what: str  # added, removed or changed
    name: str
    node: str = ""  # empty for the workflow's own settings
    values: list[tuple[str, str, str]] = field(default_factory=list)  # key, before, after


def changes(before: Sheet, after: Sheet) -> Iterator[Change]:
    if values := _differing(_settings(before), _settings(after)):
        yield Change("changed", "Settings", values=values)
    for node, place in after.places.items():
        if node not in before.places:
            yield Change("added", place.name, node)
        elif values := _differing(_own(before, before.places[node]), _own(after, place)):
            yield Change("changed", place.name, node, values)
    for node, place in before.places.items():
        if node not in after.places:
            yield Change("removed", place.name, node)


def changed_lines(before: str, after: str) -> list[tuple[str, str]]:
    lines = difflib.unified_diff(as_yaml(before).splitlines(), as_yaml(after).splitlines(), n=2)
    return [
        (_LINE_KINDS.get(line[0], "same"), "…" if line[0] == "@" else f"{line[0]} {line[1:]}")
        for line in list(lines)[3:]
    ]


def _settings(sheet: Sheet) -> dict[str, str]:
    return _flat({key: value for key, value in sheet.value.items() if keyword(key) != "steps"})


def _own(sheet: Sheet, place: Place) -> dict[str, str]:
    """Without the steps in its bodies, which are compared in their own right."""
    step = tree.get(sheet.value, place.at)
    if not isinstance(step, dict):
        return {"": inline(step)}
    starts = {
        f"{name}.start": sheet.start_of(body).target for name, body in place.step.bodies.items()
    }
    return _flat(
        {key: step[key] for key in step if keyword(key) not in ("do", "parallel")} | starts
    )


def _flat(mapping: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in mapping.items():
        is_nested = isinstance(value, dict) and value
        flat |= _flat(value, f"{prefix}{key}.") if is_nested else {prefix + key: inline(value)}
    return flat


def _differing(before: dict[str, str], after: dict[str, str]) -> list[tuple[str, str, str]]:
    return [
        (key, shorten(before.get(key, ""), 300), shorten(after.get(key, ""), 300))
        for key in before | after
        if before.get(key) != after.get(key)
    ]
