"""Fields that several forms have."""

from collections.abc import Iterable
from typing import Any

from workflows.builder.forms import values
from workflows.builder.forms.parts import TEMPLATE, Field, Group, Options, Part
from workflows.builder.text.writer import same
from workflows.language import typed_values
from workflows.language.spelling import code

PATHS = "ops-paths"  # the page's list of suggestions


def options_of(names: Iterable[str], blank: str | None = None) -> Options:
    return [*([("", blank)] if blank else []), *((name, name) for name in sorted(names))]


def duration(part: Part, key: str, label: str, *, default: str = "", **more: Any) -> None:
    asked = Field(
        label=label, placeholder=default or "30s, 5m, 2h, 14d", required=not default, **more
    )
    part.bind(key, asked, read=values.read_duration)


def count(part: Part, key: str, label: str, *, default: str = "") -> None:
    asked = Field(label=label, placeholder=default, required=not default)
    part.bind(key, asked, read=values.read_count)


def pairs(
    part: Part, key: str, group: Group, *, noun: str, least: int = 0, of_paths: bool = False
) -> dict[str, str]:
    """A mapping as rows of a name, or a path, and a value. Returns the new names, by the old."""
    written = part.get(key) if isinstance(part.get(key), dict) else {}
    old = [{"name": name, "value": value} for name, value in written.items()]
    new: dict[str, Any] = {}
    renamed = {}
    rows = part.rows(key, group, old, noun=noun, least=least)
    for row in rows:
        named = Field(label="Name", required=True, suggests=PATHS * of_paths)
        name = row.ask("name", named, row.value.get("name", ""))
        if of_paths and name != row.value.get("name"):
            with row.blaming(named):
                name = values.read_path(name)
        if row.value and name != row.value["name"]:
            renamed[row.value["name"]] = name
        shown = typed_values.show_value(row.value["value"]) if row.value else ""
        given = Field(label="Value", required=True, computes=TEMPLATE)
        typed = row.ask("value", given, shown)
        with row.blaming(given):
            value = row.value.get("value") if typed == shown else typed_values.read_value(typed)
            if name in new and part.typing.is_saving:
                named.error = f"{code(name)} is here twice."
            new[name] = value
    group.help = typed_values.HELP if rows else ""
    if not same(new, written):
        part.put(key, new or None)
    return renamed


def data(part: Part, key: str, label: str) -> None:
    """Named fields, or else one value, such as a list or a whole `{{ path }}`."""
    written = part.get(key)
    is_whole = written is not None and not isinstance(written, dict)
    shapes = [("fields", "Named fields"), ("whole", "One value")]
    asked = Field(label=label, widget="select", options=shapes, reshapes=True)
    if (part.ask(f"{key}-shape", asked, shapes[is_whole][0]) == "whole") != is_whole:
        is_whole = not is_whole
        part.put(key, None)
    if is_whole:
        whole = Field(label=f"{label}: value", computes=TEMPLATE, help=typed_values.HELP)
        part.bind(key, whole, show=typed_values.show_value, read=typed_values.read_value)
    else:
        pairs(part, key, Group(), noun=f"a field to the {label.lower()}")
