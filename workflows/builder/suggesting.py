"""The paths that a form offers: what the input declares, and what steps read, set or give."""

from collections.abc import Iterator
from typing import Any

from workflows.builder import tree
from workflows.builder.forms.input_fields import leaves
from workflows.builder.sheet import Place, Sheet
from workflows.checker.references import APPROVAL_FIELDS, RESULT_FIELDS, RUN_FIELDS, failure_fields
from workflows.language.paths import path_to

MOST = 300


def paths(sheet: Sheet) -> list[str]:
    declared = leaves(dict(sheet.outline.input_schema or {}), ())
    found = [
        *(path_to("input", *leaf["names"]) for leaf in declared),
        *sorted(reference.text for reference in sheet.outline.references),
        *(path for place in sheet.places.values() for path in _given_by(sheet, place)),
        *(f"run.{name}" for name in RUN_FIELDS),
    ]
    return list(dict.fromkeys(found))[:MOST]


def _given_by(sheet: Sheet, place: Place) -> Iterator[str]:
    step = place.step
    variables = tree.under(tree.get(sheet.value, place.at), "set")
    yield from (
        path_to("vars", name) for name in (variables if isinstance(variables, dict) else ())
    )
    if step.kind == "approve":
        yield from (path_to("steps", step.id, name) for name in APPROVAL_FIELDS)
    elif step.requests and (fields := RESULT_FIELDS.get(step.requests[0].action.text)):
        yield from (path_to("steps", step.id, name) for name in fields)
    elif step.kind in ("call", "wait_for", "parallel", "for_each"):
        yield path_to("steps", step.id)
    yield from (path_to("failures", step.id, name) for name in failure_fields(step))
    if step.kind == "for_each":
        yield "item"


def paths_in_data(value: Any, path: str = "") -> Iterator[str]:
    """The paths that sample data has. A list is known by its first item."""
    if isinstance(value, list):
        parts = [(f"{path}[0]", item) for item in value[:1]]
    else:
        fields = value.items() if isinstance(value, dict) else ()
        parts = [(path_to(path, key) if path else key, item) for key, item in fields]
    yield from (inner for inner, _ in parts)
    for inner, item in parts:
        yield from paths_in_data(item, inner)
