"""Tries an expression or template on sample data, and writes the reference of functions."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util import exact_json
from orchestration.core.util.values import size_exceeds
from workflows.language import templates
from workflows.language.expressions import checks, functions
from workflows.language.expressions.expression import Expression, parse_expression
from workflows.language.expressions.values import Unknown
from workflows.language.spelling import Speller

Answer = dict[str, Any]  # with one of `value`, `unknown` and `error`
_GROUPS = ("Numbers", "Money", "Text", "Lists", "Objects", "Time", "Dates", "Formats")
_NOW = datetime(2027, 3, 1, 9, tzinfo=UTC)
_INTRODUCTION = """# Functions

These are the functions of [expressions](expressions.md), as `workflow functions` prints them.
An argument with `?` may be left out. Currency codes are those of ISO 4217, in any case. A `pattern`
for text has [RE2's syntax](https://github.com/google/re2/wiki/Syntax), and a `field` may be a path
such as `address.country`."""


def try_expression(text: str, data: Mapping[str, Any], now: datetime) -> Answer:
    """It may be written with or without {{ }} around it."""
    if text.lstrip().startswith("{{"):
        return try_template(text.strip(), data, now)
    try:
        expression = parse_expression(text)
        _require_known_functions(expression)
        return _within_limit(expression.evaluate(data, lambda: now))
    except Invalid as error:
        return {"error": error.detail}
    except Unknown as unknown:
        return {"unknown": str(unknown)}


def try_template(text: str, data: Mapping[str, Any], now: datetime) -> Answer:
    try:
        for part in templates.parts_of(text):
            if isinstance(part, templates.Malformed):
                return {"error": f"{part.problem} {part.fix}".strip()}
            if isinstance(part, Expression):
                _require_known_functions(part)
        return _within_limit(templates.render(text, data, clock=lambda: now))
    except Invalid as error:
        return {"error": error.detail}
    except Unknown as unknown:
        return {"unknown": str(unknown)}


def _require_known_functions(expression: Expression) -> None:
    for fault in checks.call_faults(expression.root, Speller()):
        raise Invalid("bad_expression", f"{fault.message} {fault.fix}")


def _within_limit(value: Any) -> Answer:
    if size_exceeds(value, templates.MAX_TEXT_BYTES):
        return {"unknown": "its value is larger than the limit of 4 MB"}
    return {"value": value}


def as_markdown() -> str:
    groups: dict[str, list[str]] = {group: [] for group in _GROUPS}
    for function in functions.registered().values():
        (result,) = try_expression(function.example, {}, _NOW).values()
        example = f"`{function.example}` is `{exact_json.dumps(result)}`"
        groups.setdefault(function.group, []).append(
            f"| `{function.signature}` | {function.description} | {example} |"
        )
    head = "| Function | Gives | Example |\n|---|---|---|"
    tables = ("\n".join([f"## {group}\n", head, *rows]) for group, rows in groups.items())
    return "\n\n".join([_INTRODUCTION, *tables])
