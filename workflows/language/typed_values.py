"""Converts between a workflow's values and the text that a person types in a form's field."""

import re
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util import exact_json
from orchestration.core.util.durations import parse_duration
from orchestration.core.util.values import is_id, parse_json
from orchestration.core.util.words import as_text
from workflows.language.expressions.expression import parse_expression
from workflows.language.paths import PATH, ROOTS
from workflows.language.spelling import keyword
from workflows.language.templates import sole_expression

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


def show_text(value: Any) -> str:
    return as_text(value)


def show_flag(value: Any) -> str:
    return "yes" if keyword(str(value)) in ("true", "yes", "on") else ""


def read_duration(text: str) -> str:
    parse_duration(text)
    return text


def read_path(text: str) -> str:
    """One that names no root is the input's."""
    found = re.fullmatch(rf"(?:\{{\{{\s*)?({PATH})(?:\s*\}}\}})?", text)
    if not found:
        raise Invalid("bad_path", "Name a field, like `input.ticket.priority`.")
    has_root = re.split(r"[.\[]", found[1])[0] in (*ROOTS, "item", "result")
    return found[1] if has_root else f"input.{found[1]}"


def read_expression(text: str) -> str:
    """With or without {{ }} around it. A plain path that names no root is the input's."""
    expression = sole_expression(text) or parse_expression(text)
    return read_path(expression.text) if expression.is_path else expression.text


def read_length(text: str) -> str:
    """Of a wait, which may be computed."""
    return text if "{{" in text else read_duration(text)


def read_count(text: str) -> int:
    if not is_id(text) or not int(text):
        raise Invalid("bad_count", "Use a whole number, 1 or more.")
    return int(text)
