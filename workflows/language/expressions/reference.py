"""The manual's page of functions, made from their table."""

from datetime import UTC, datetime

from orchestration.core.util import exact_json
from workflows.language.expressions import functions, preview

_GROUPS = ("Numbers", "Money", "Text", "Lists", "Objects", "Time", "Dates", "Formats")
_NOW = datetime(2027, 3, 1, 9, tzinfo=UTC)
_INTRODUCTION = """# Functions

These are the functions of [expressions](expressions.md), as `workflow functions` prints them.
An argument with `?` may be left out. Currency codes are those of ISO 4217, in any case. A `pattern`
for text has [RE2's syntax](https://github.com/google/re2/wiki/Syntax), and a `field` may be a path
such as `address.country`."""


def as_markdown() -> str:
    groups: dict[str, list[str]] = {group: [] for group in _GROUPS}
    for function in functions.registered().values():
        (result,) = preview.try_expression(function.example, {}, _NOW).values()
        example = f"`{function.example}` is `{exact_json.dumps(result)}`"
        groups.setdefault(function.group, []).append(
            f"| `{function.signature}` | {function.description} | {example} |"
        )
    head = "| Function | Gives | Example |\n|---|---|---|"
    tables = ("\n".join([f"## {group}\n", head, *rows]) for group, rows in groups.items())
    return "\n\n".join([_INTRODUCTION, *tables])
