"""A JSON value as a person types it in one box: text needs no quotes."""

from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util import exact_json
from orchestration.core.util.values import parse_json

HELP = (
    'Numbers, `true`, `false` and JSON keep their type. For text that looks like one, type `"5"`.'
)


def show_value(value: Any) -> str:
    """Bare, unless it would be read back as something else."""
    if isinstance(value, str) and value and value == value.strip() and "\n" not in value:
        try:
            if read_value(value) == value:
                return value
        except Invalid:
            pass
    return exact_json.dumps(value)


def read_value(text: str) -> Any:
    try:
        return parse_json(text, "It")
    except Invalid as refusal:
        # What opens like JSON was meant as JSON, and must not slip through as text.
        if text.startswith(('{"', '["', "[{")) and not text.startswith("[{{"):
            raise
        if refusal.code == "too_deep":
            raise
        return text
