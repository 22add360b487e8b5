"""The `calculate` action: exact arithmetic, and nothing else."""

import ast
import json
import operator
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal, DecimalException, DivisionByZero, localcontext
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from orchestration.core.actions import Action, Invocation, never
from orchestration.core.errors import Invalid
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.util.words import shorten

LONGEST, LARGEST, PLACES = 1000, Decimal("1e30"), 12
_NUMBER = re.compile(r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,3})?", re.IGNORECASE)


def _divided(divide: Callable[[Decimal, Decimal], Decimal]) -> Callable[..., Decimal]:
    def by_anything(top: Decimal, bottom: Decimal) -> Decimal:
        if not bottom:
            raise DivisionByZero  # which 0 / 0 would not
        return divide(top, bottom)

    return by_anything


_OPERATORS: dict[type, Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: _divided(operator.truediv),
    ast.Mod: _divided(operator.mod),
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS: dict[str, Callable[..., Decimal]] = {
    "abs": abs,
    "min": lambda first, *rest: min([first, *rest]),
    "max": lambda first, *rest: max([first, *rest]),
    "sqrt": lambda number: number.sqrt(),
    "round": lambda number, places=0: number.quantize(Decimal(10) ** -int(places), ROUND_HALF_UP),
}


class Calculation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    expression: Annotated[str, BeforeValidator(str)] = Field(
        min_length=1,
        max_length=LONGEST,
        description="Numbers, + - * / % ^, brackets, abs, min, max, sqrt and round(x, places).",
    )


def evaluate(expression: str) -> Decimal | None:
    """None if it divides by zero."""
    text = " ".join(expression.replace("^", "**").split())
    try:
        with localcontext(prec=50):
            value = _value(ast.parse(text, mode="eval").body, text)
            if abs(value) < LARGEST:
                return round(value, PLACES).normalize()
    except DivisionByZero:
        return None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise _refusal(expression, "is not arithmetic that I can read") from error
    except DecimalException as error:
        raise _refusal(expression, "has no value, or one that is too large") from error
    raise _refusal(expression, "comes to a number that is too large")


def _refusal(expression: str, reason: str) -> Invalid:
    return Invalid("bad_expression", f"“{shorten(expression, 80)}” {reason}.")


def _value(node: ast.expr, text: str) -> Decimal:
    match node:
        case ast.BinOp() if type(node.op) in _OPERATORS:
            return _OPERATORS[type(node.op)](_value(node.left, text), _value(node.right, text))
        case ast.UnaryOp() if type(node.op) in _OPERATORS:
            return _OPERATORS[type(node.op)](_value(node.operand, text))
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in FUNCTIONS:
            return FUNCTIONS[name](*(_value(each, text) for each in node.args))
    # From the text, because Python's own reading of 0.1 is not one tenth.
    written = ast.get_source_segment(text, node) or ""
    if isinstance(node, ast.Constant) and _NUMBER.fullmatch(written):
        return Decimal(written)
    raise _refusal(written, "is not a number")


def _as_operand(text: str) -> str:
    """Filled-in data is one number, and never part of the sum."""
    if not _NUMBER.fullmatch(text.strip()):
        return json.dumps(shorten(text, 40))
    return f"({text})" if "-" in text else text


def _as_json(value: Decimal) -> Any:
    """Text, if a float would lose digits of it."""
    if value == value.to_integral_value():
        return int(value)
    return float(value) if Decimal(str(float(value))) == value else f"{value:f}"


def _perform(call: Invocation) -> Outcome:
    expression = call.arguments.expression
    value = evaluate(expression)
    result = {"value": None if value is None else _as_json(value), "expression": expression}
    return Outcome(Verdict.OK, "It divides by zero" if value is None else "Worked out", result)


CALCULATE = Action(
    name="calculate",
    description="Works out an expression. `value` is the result, or null if it divides by zero.",
    arguments=Calculation,
    perform=_perform,
    permission="planner.ask_question",
    in_transaction=True,
    is_bounded=True,
    writes=never,
    is_pure=True,
    escapes={"expression": _as_operand},
)
