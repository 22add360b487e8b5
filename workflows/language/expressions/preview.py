"""Tries an expression on sample data, for `workflow eval` and the builder."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util.values import size_exceeds
from workflows.language import templates
from workflows.language.expressions import checking
from workflows.language.expressions.expression import Expression, parse_expression
from workflows.language.expressions.values import Unknown
from workflows.language.spelling import Speller

Answer = dict[str, Any]  # with one of `value`, `unknown` and `error`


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
    for fault in checking.call_faults(expression.root, Speller()):
        raise Invalid("bad_expression", f"{fault.message} {fault.fix}")


def _within_limit(value: Any) -> Answer:
    if size_exceeds(value, templates.MAX_TEXT_BYTES):
        return {"unknown": "its value is larger than the limit of 4 MB"}
    return {"value": value}
