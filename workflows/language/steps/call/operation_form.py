"""The builder's fields for an `api` call: a search of the operations, and the chosen one's form."""

from collections.abc import Mapping

from orchestration.core.outbound.openapi.operations import Operation, Parameter
from orchestration.core.util.words import counted
from workflows.language import form_fields, typed_values
from workflows.language.form_fields import TEMPLATE, Field, Group, KnownNames, Part
from workflows.language.spelling import Speller, code

_SHOWN_AT_ONCE = 6
MOST_FIELDS = 200  # a form may post only so many


def operation_fields(part: Part, site: KnownNames) -> None:
    connection, before = part.get("connection"), part.get("operation")
    known = site.apis(str(connection)) or {}
    asked = Field(label="Operation", required=True, reshapes=True, placeholder="Type to search")
    asked.suggestions = [(each.id, _about(each)) for each in known.values()]
    operation = known.get(typed_values.show_text(part.bind("operation", asked)))
    if operation is None:
        asked.help = (
            _search_help(known, asked.value) if connection else "Choose a connection first."
        )
        return
    asked.help = _about(operation)
    for argument, label in (("params", "Parameters"), ("body", "Body")):
        fields, written = operation.named(argument), part.get(argument)
        is_new = before != operation.id
        if argument == "body" and not operation.media_type and (is_new or written is None):
            part.put(argument, None)
        elif not isinstance(written, dict | None) or (argument == "body" and not fields):
            form_fields.data(part, argument, label)
        elif fields or written:
            with part.section(argument, Group(label=label, style="boxed")) as section:
                _named_fields(section, fields, drops_others=is_new)


def _about(operation: Operation) -> str:
    return f"{operation.method} {operation.path}: {operation.summary}".removesuffix(": ")


def _search_help(known: Mapping[str, Operation], typed: str) -> str:
    if not known:
        return "This connection has no operations. Import its OpenAPI file under Connections."
    words = typed.lower().split()
    found = [
        name
        for name, each in known.items()
        if all(word in f"{name} {_about(each)}".lower() for word in words)
    ]
    if not words:
        return f"Search {counted(len(known), 'operation')} by id, path or summary."
    if likely := found[:8] or list(filter(None, [Speller().nearest(typed, known)])):
        return f"No operation has this id. Did you mean {', '.join(map(code, likely))}?"
    return "No operation matches this."


def _named_fields(part: Part, fields: Mapping[str, Parameter], *, drops_others: bool) -> None:
    """Required ones and those with a value come first."""
    for name in [name for name in part.value if name not in fields and drops_others]:
        del part.value[name]
    others = {
        name: Parameter(name=name, place="body", description="The file does not list it.")
        for name in part.value
    }
    listed = {**fields, **{name: each for name, each in others.items() if name not in fields}}
    first = [name for name, each in listed.items() if each.required or name in part.value]
    rest = [name for name in listed if name not in first][:MOST_FIELDS]
    if len(first) + len(rest) <= _SHOWN_AT_ONCE:
        first, rest = first + rest, []
    for name in first:
        _field(part, listed[name])
    more = part.folded("optional", counted(len(rest), "optional field")) if rest else part
    for name in rest:
        _field(more, listed[name])


def _field(part: Part, parameter: Parameter) -> None:
    """Not `bind`, which would take two names that differ only in case for one."""
    name, is_text = parameter.name, parameter.type in ("string", "file")
    hints = {"file": "A file.", "array": "A list in JSON.", "object": "An object in JSON."}
    asked = Field(label=name, required=parameter.required, computes=TEMPLATE)
    asked.help = f"{parameter.description} {hints.get(parameter.type, '')}".strip()
    choices = parameter.choices or (("true", "false") if parameter.type == "boolean" else ())
    asked.suggestions = [(each, "") for each in choices]
    show = typed_values.show_text if is_text else typed_values.show_value
    shown = show(part.value[name]) if name in part.value else ""
    typed = part.ask(f"of.{name}", asked, shown)
    if typed != shown and not asked.error:
        with part.blaming(asked):
            if typed:
                part.value[name] = typed if is_text else typed_values.read_value(typed)
            else:
                part.value.pop(name, None)
