"""Fields for an action's arguments, made from its schema."""

from collections.abc import Iterator, Mapping
from typing import Any

from orchestration.core.actions import Action
from workflows.builder.forms import common, values
from workflows.builder.forms.parts import TEMPLATE, Field, Group, Part
from workflows.checker import Site
from workflows.language import typed_values
from workflows.language.definition import CHILD_RUN

Schema = Mapping[str, Any]
_SHOWN_AT_ONCE = 3


def arguments(part: Part, action: Action, site: Site, beside: Part) -> None:
    """`beside` is the call itself, where a file may have written an argument instead."""
    schema = action.arguments.model_json_schema()
    required, properties = schema.get("required", ()), schema.get("properties", {})
    names = {"connection": site.connections, "team": site.teams}
    names |= {"name": site.workflows} if action.name == CHILD_RUN else {}
    folded = []
    for position, name in enumerate(properties):
        is_main = (
            name in required or position < _SHOWN_AT_ONCE or name in ("query", "body", "input")
        )
        if is_main or part.get(name) is not None:
            _argument(part, name, schema, names.get(name), name in action.literal)
        else:
            folded.append(name)
    if folded:
        more = part.folded("more", "More arguments")
        for name in folded:
            is_beside = name in ("read", "soft_errors") and beside.get(name) is not None
            holder = Part(more.typing, beside.value, more.group, more.prefix) if is_beside else more
            _argument(holder, name, schema, names.get(name), name in action.literal)


def _argument(part: Part, name: str, schema: Schema, known: Any, is_literal: bool) -> None:
    own, required = schema["properties"][name], name in schema.get("required", ())
    forms = list(_alternatives(own, schema))
    types = {each.get("type") for each in forms}
    label, default = name.replace("_", " ").capitalize(), own.get("default")
    usual = "" if default in (None, "", [], {}) else values.show_text(default)
    asked = Field(
        label=label, required=required, help=own.get("description", ""), placeholder=usual
    )
    choices = [value for each in forms for value in each.get("enum", ())]
    if known is not None or (choices and all("enum" in each for each in forms)):
        blank = [] if required else [("", f"{usual} (the default)" if usual else "Not set")]
        listed = sorted(known) if known is not None else map(values.show_text, choices)
        asked.widget, asked.options = "select", [*blank, *((each, each) for each in listed)]
        asked.reshapes = name == "method"  # it decides whether the call writes
        part.bind(name, asked, read=str if types == {"string"} else typed_values.read_value)
    elif types == {"boolean"} and not default:
        part.flag(name, label, asked.help)
    elif types == {"object"} and not isinstance(part.get(name), str):
        common.pairs(part, name, Group(label=label), noun=f"a field to the {label.lower()}")
    elif types == {None}:
        common.data(part, name, label)
    elif types == {"string"}:
        asked.computes = "" if is_literal else TEMPLATE
        asked.widget = "long" if name in ("message", "text") else "text"
        part.bind(name, asked)
    else:
        asked.computes = TEMPLATE
        asked.help = asked.help or ("A list in JSON, like `[1, 2]`." if "array" in types else "")
        part.bind(name, asked, show=typed_values.show_value, read=typed_values.read_value)


def _alternatives(own: Schema, root: Schema) -> Iterator[Schema]:
    """Each form that a value may take, null aside."""
    if "$ref" in own:
        yield root["$defs"][own["$ref"].rpartition("/")[2]]
    elif "anyOf" in own:
        for each in own["anyOf"]:
            yield from _alternatives(each, root)
    elif own.get("type") != "null":
        yield own
