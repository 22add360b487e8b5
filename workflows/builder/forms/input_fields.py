"""An `input` or `form` schema as rows of fields. Keywords that the rows do not show are kept."""

from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from orchestration.core.errors import Invalid
from workflows.builder.renames import Moves, Path, moved_input
from workflows.language import typed_values
from workflows.language.form_fields import TEMPLATE, Field, Group, Part
from workflows.language.inputs import is_file_field
from workflows.language.paths import path_to, split
from workflows.language.tree import same

Schema = dict[str, Any]
_FILE = "file"
_BOUNDS = {"default": "Starts as", "minimum": "At least", "maximum": "At most"}
_TYPES = [
    ("string", "Text"),
    ("number", "Number"),
    ("integer", "Whole number"),
    ("boolean", "Yes or no"),
    ("array", "List"),
    ("object", "Group of fields"),
    (_FILE, "File"),
    ("", "Anything"),
]


def input_fields(part: Part) -> Moves:
    """Returns the paths of the fields that were renamed."""
    written = part.get("input") if isinstance(part.get("input"), dict) else {}
    old = list(leaves(written, ()))
    help = "Each becomes a field of the start form, and is checked at every start."
    rows = part.rows(
        "input", Group(label="Input fields", style="boxes", help=help), old, noun="an input field"
    )
    taken: list[tuple[str, ...]] = []
    paths: dict[Path, Path] = {}
    for row in rows:
        before = row.value.get("names")
        _field(row, taken)
        if before:
            paths["input", *before] = ("input", *row.value["names"])
    moves = _moves(paths)
    if not same(new := [row.value for row in rows], old):
        part.put(
            "input",
            _rebuilt(_renamed(written, ("input",), moves), new)
            if new or set(written) - {"type", "properties", "required"}
            else None,
        )

    return moves


def answer_fields(part: Part) -> None:
    """The `form` of a step that asks a person."""
    written = part.get("form") if isinstance(part.get("form"), dict) else {}
    old, taken = list(leaves(written, ())), list[tuple[str, ...]]()
    help = "Later steps read the answers as `steps.STEP.values.FIELD`."
    group = Group(label="Form to fill in", style="boxes", help=help)
    rows = part.rows("form", group, old, noun="a form field")
    for row in rows:
        _field(row, taken, example="amount")
        if isinstance(row.value["schema"], dict):
            bounds = row.within(Group(), value=row.value["schema"])
            for key, label in _BOUNDS.items():
                asked = Field(label=label, computes=TEMPLATE)
                bounds.bind(key, asked, show=typed_values.show_value, read=typed_values.read_value)
    if not same(new := [row.value for row in rows], old):
        part.put("form", _rebuilt(written, new) if new else None)


def _moves(paths: dict[Path, Path]) -> Moves:
    """A group has no row. It is renamed when its fields, and no others, go to one group."""
    homes: dict[Path, set[Path]] = {}
    for old, new in paths.items():
        for depth in range(1, len(old) - 1):
            homes.setdefault(old[:-depth], set()).add(new[:-depth])
    arrivals = Counter(new for each in homes.values() for new in each)
    groups = {
        old: new
        for old, (new, *others) in homes.items()
        if not others and len(new) > 1 and arrivals[new] == 1
    }
    return Moves({old: new for old, new in (groups | paths).items() if old != new})


def _renamed(schema: Any, at: Path, moves: Moves) -> Any:
    """Gives the fields that stay in their group their new names, in every keyword that has them."""
    if not isinstance(schema, dict) or not moves.lie_inside(at):
        return schema

    def name(old: Any) -> Any:
        new = moves.moved((*at, old)) if isinstance(old, str) else ()
        return new[-1] if new[:-1] == moves.moved(at) else old

    def keyword(key: str, value: Any) -> Any:
        match key, value:
            case "required", list():
                return list(map(name, value))
            case "properties", dict():
                return {name(k): _renamed(each, (*at, k), moves) for k, each in value.items()}
            case "dependentRequired", dict():
                return {name(k): keyword("required", each) for k, each in value.items()}
            case "dependentSchemas", dict():
                return {name(k): _renamed(each, at, moves) for k, each in value.items()}
            case "allOf" | "anyOf" | "oneOf", list():
                return [_renamed(each, at, moves) for each in value]
            case "if" | "then" | "else" | "not", _:
                return _renamed(value, at, moves)
            case "examples", list() if at == ("input",):
                return [moved_input(each, moves) for each in value]
        return value

    return {key: keyword(key, value) for key, value in schema.items()}


def leaves(schema: Schema, names: tuple[str, ...]) -> Iterator[Schema]:
    properties, required = schema.get("properties"), schema.get("required")
    for name, inner in properties.items() if isinstance(properties, dict) else ():
        if isinstance(inner, dict) and inner.get("properties"):
            yield from leaves(inner, (*names, name))
        else:
            is_required = isinstance(required, list) and name in required
            yield {"names": [*names, name], "required": is_required, "schema": inner}


def _field(row: Part, taken: list[tuple[str, ...]], example: str = "ticket.priority") -> None:
    line, leaf = row.within(Group(style="row")), row.value
    asked = Field(label="Field name", required=True, placeholder=example)
    shown = path_to("input", *leaf["names"]).removeprefix("input").lstrip(".") if leaf else ""
    typed = line.ask("name", asked, shown).removeprefix("input.")
    schema = leaf.setdefault("schema", {"type": "string"})
    with row.blaming(asked):
        names = tuple(map(str, split(f"input{'.' if typed[:1] != '[' else ''}{typed}")[1:]))
        if any(names[: len(each)] == each[: len(names)] for each in taken):
            raise Invalid("bad_field", "Another field has this name, or lies inside or around it.")
        leaf["names"] = list(names)
        taken.append(names)
    if isinstance(schema, dict):
        _type(line, schema)
        allowed = Field(label="Allowed values", placeholder="Any. Or: low, normal, high")
        row.within(Group(), value=schema).bind(
            "enum", allowed, show=_show_list, read=lambda text: _read_list(text, schema)
        )
    required = Field(label="Required", widget="check")
    leaf["required"] = bool(
        row.ask("required", required, "yes" if leaf.get("required", False) else "")
    )


def _type(line: Part, schema: Schema) -> None:
    """A file is a `format`, and not a `type`."""
    was_file = is_file_field(schema)
    line.value = {"type": _FILE} if was_file else schema
    asked = Field(label="Type", widget="select", options=_TYPES)
    chosen = line.bind("type", asked, read=typed_values.read_value)
    if (chosen == _FILE) != was_file:
        schema.pop("type", None)
        schema.pop("format", None)
        schema |= {"format": _FILE} if chosen == _FILE else line.value


def _show_list(items: Any) -> str:
    is_plain = isinstance(items, list) and not any(
        "," in typed_values.show_value(each) for each in items
    )
    return (
        ", ".join(map(typed_values.show_value, items))
        if is_plain
        else typed_values.show_text(items)
    )


def _read_list(text: str, schema: Schema) -> Any:
    if text.startswith("["):
        return typed_values.read_value(text)
    items = filter(None, map(str.strip, text.split(",")))
    is_text = schema.get("type") == "string"
    return [each.strip('"') if is_text else typed_values.read_value(each) for each in items]


def _rebuilt(old: Schema, fields: list[Schema]) -> Schema:
    schema, was = deepcopy(old) or {"type": "object"}, old.get("properties")
    was = was if isinstance(was, dict) else {}
    groups: dict[str, list[Schema]] = {}
    for leaf in fields:
        if leaf.get("names"):
            groups.setdefault(leaf["names"][0], []).append({**leaf, "names": leaf["names"][1:]})
    listed = old["required"] if isinstance(old.get("required"), list) else []
    required = [name for name in listed if name not in was]
    schema["properties"] = {}
    for name, inner in groups.items():
        holder = (
            was[name] if isinstance(was.get(name), dict) and was[name].get("properties") else {}
        )
        is_group = bool(inner[0]["names"])
        schema["properties"][name] = _rebuilt(holder, inner) if is_group else inner[0]["schema"]
        # A group has no box of its own, so it follows its fields when their boxes change.
        needed = [each["names"] for each in inner if each["required"]]
        before = [each["names"] for each in leaves(holder, ()) if each["required"]]
        stays = is_group and name in listed and bool(needed or not before)
        if stays or any(each not in before for each in needed):
            required.append(name)
    schema["required"] = sorted(required, key=lambda name: [*listed, name].index(name))
    return {
        key: value
        for key, value in schema.items()
        if value or key not in ("properties", "required")
    }
