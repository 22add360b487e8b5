"""Conditions such as `input.total > 100 and input.email is not empty`: true, false or unknown."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from lark import Lark, Token, Tree
from lark.exceptions import UnexpectedInput, UnexpectedToken, VisitError
from lark.visitors import Transformer_NonRecursive, v_args

from orchestration.core.errors import Invalid
from orchestration.core.values import MAX_NESTING
from orchestration.core.words import shorten
from workflows.language import logic
from workflows.language.paths import NAME_CHARACTER, PATH, QUOTED, lookup, split, unquote

MAX_CONDITION_LENGTH = 4000

_WORD_END = rf"(?!{NAME_CHARACTER}|\.)"
_GRAMMAR = rf"""
?start: either
?either: both (_OR both)*
?both: test (_AND test)*
?test: _NOT test -> negation
     | "(" either ")" -> brackets
     | operand SIGN operand -> comparison
     | operand _STARTS_WITH operand -> starts_with
     | operand _CONTAINS operand -> contains
     | operand _IN operand -> is_in
     | operand _NOT _IN operand -> not_in
     | operand IS _EMPTY -> is_empty
     | operand IS _MISSING -> is_missing
     | operand -> is_true
?operand: PATH -> path
        | TEXT -> text
        | NUMBER -> number
        | CONSTANT -> constant
        | CONVERSION "(" operand ")" -> conversion
        | "[" (operand ("," operand)*)? "]" -> list_of

_OR.2: /or{_WORD_END}/i
_AND.2: /and{_WORD_END}/i
_NOT.2: /not{_WORD_END}/i
_IN.2: /in{_WORD_END}/i
IS.2: /is(\s+not)?{_WORD_END}/i
_EMPTY.2: /empty{_WORD_END}/i
_MISSING.2: /missing{_WORD_END}/i
_CONTAINS.2: /contains{_WORD_END}/i
_STARTS_WITH.2: /starts[\s_]*with{_WORD_END}/i
SIGN: /[=!<>]=|[=<>]/
CONSTANT.2: /(true|false|null){_WORD_END}/i
CONVERSION.2: /(number|text)(?=\s*\()/i
NUMBER: /{logic.NUMBER}{_WORD_END}/
TEXT: /{QUOTED}/
PATH: /{PATH}/
%ignore /\s+/
"""
_NESTING_RULES = {"negation", "brackets", "conversion", "list_of"}
_CONSTANTS = {"true": True, "false": False, "null": None}
_PLACEHOLDER_HINT = "Write the path alone, with no {{ }} or quotes around it."
# What to say, by the text at which reading stopped.
_HINTS = {
    r"\{\{": _PLACEHOLDER_HINT,
    "&": "Write `and`.",
    r"\|": "Write `or`.",
    "!": "Write `not`, or != for “differs from”.",
    "[“”\u2018\u2019]": "Put text in straight quotes, like 'high'.",
    r"""["'][^"']*$""": "Close the quote.",
    "(?i:null|none)": "Write `is empty` or `is missing`.",
}
_GENERAL_HINT = (
    "Write tests like input.total > 100, input.tier = 'gold' or input.email is not empty, "
    "joined by `and` or `or`."
)


@dataclass(frozen=True)
class Evaluation:
    value: bool | None  # None is unknown
    seen: dict[str, Any]  # each path in the condition, with its value or MISSING
    reason: str = ""  # why it is unknown


@dataclass(frozen=True)
class Condition:
    text: str
    paths: tuple[str, ...]
    test: logic.Test = field(repr=False, compare=False)
    compares_with_null: bool = False  # such a comparison is never true or false

    def evaluate(self, data: Mapping[str, Any]) -> Evaluation:
        seen = {path: lookup(data, path) for path in self.paths}
        truth = self.test.truth(seen)
        if isinstance(truth, logic.Unknown):
            return Evaluation(None, seen, truth.reason)
        return Evaluation(truth, seen)


def parse_condition(text: str) -> Condition:
    text = text.strip()
    if not text:
        raise _refusal("The condition is blank.", _GENERAL_HINT)
    if len(text) > MAX_CONDITION_LENGTH:
        raise _refusal(
            f"The condition is longer than the limit of {MAX_CONDITION_LENGTH:,} characters.",
            "Split it over several steps.",
        )
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        raise _syntax_error(text, error) from error
    _require_shallow(tree)
    builder = _Builder()
    try:
        test = builder.transform(tree)
    except VisitError as error:
        raise error.orig_exc from None
    return Condition(text, tuple(builder.paths), test, builder.compares_with_null)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def _refusal(problem: str, fix: str) -> Invalid:
    return Invalid("bad_condition", f"{problem} {fix}", problem=problem, fix=fix)


def _syntax_error(text: str, error: UnexpectedInput) -> Invalid:
    quoted = repr(shorten(text, 80))
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        unclosed = text.count("(") + text.count("[") > text.count(")") + text.count("]")
        hint = "Close the bracket." if unclosed else _GENERAL_HINT
        return _refusal(f"The condition {quoted} ends too early.", hint)
    rest = text[error.pos_in_stream or 0 :]
    hint = next((hint for start, hint in _HINTS.items() if re.match(start, rest)), _GENERAL_HINT)
    return _refusal(f"The condition {quoted} cannot be read from {shorten(rest, 30)!r} on.", hint)


def _require_shallow(tree: Tree[Token]) -> None:
    pending = [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        depth += node.data in _NESTING_RULES
        if depth > MAX_NESTING:
            raise _refusal(
                f"The condition is nested deeper than the limit of {MAX_NESTING} levels.",
                "Split it over several steps.",
            )
        pending += [(child, depth) for child in node.children if isinstance(child, Tree)]


@v_args(inline=True)
class _Builder(Transformer_NonRecursive[Token, logic.Test]):
    """Turns each rule of the grammar into its node."""

    def __init__(self) -> None:
        super().__init__(visit_tokens=False)
        self.paths: dict[str, None] = {}
        self.compares_with_null = False

    def either(self, *tests: logic.Test) -> logic.Test:
        return logic.Junction(True, tests)

    def both(self, *tests: logic.Test) -> logic.Test:
        return logic.Junction(False, tests)

    def negation(self, test: logic.Test) -> logic.Test:
        return logic.Not(test)

    def brackets(self, test: logic.Test) -> logic.Test:
        return test

    def comparison(self, left: logic.Operand, operator: str, right: logic.Operand) -> logic.Test:
        self.compares_with_null |= logic.Constant(None) in (left, right)
        return logic.Comparison(left, str(operator), right)

    def starts_with(self, left: logic.Operand, right: logic.Operand) -> logic.Test:
        return self.comparison(left, "starts with", right)

    def contains(self, left: logic.Operand, right: logic.Operand) -> logic.Test:
        return self.comparison(left, "contains", right)

    def is_in(self, left: logic.Operand, right: logic.Operand) -> logic.Test:
        return self.contains(right, left)

    def not_in(self, left: logic.Operand, right: logic.Operand) -> logic.Test:
        return logic.Not(self.is_in(left, right))

    def is_empty(self, operand: logic.Operand, verb: str) -> logic.Test:
        return _affirmed(logic.IsEmpty(operand), verb)

    def is_missing(self, operand: logic.Operand, verb: str) -> logic.Test:
        if not isinstance(operand, logic.Field):
            raise _refusal("Only a path can be missing.", "Write it like input.email is missing.")
        return _affirmed(logic.IsMissing(operand.path), verb)

    def is_true(self, operand: logic.Operand) -> logic.Test:
        if not isinstance(operand, logic.Field) and not _is_boolean(operand):
            raise _refusal(
                "The condition has a value that is compared with nothing.", _GENERAL_HINT
            )
        return logic.IsTrue(operand)

    def path(self, token: Token) -> logic.Operand:
        split(token.value)  # refuses one with too many parts now, so that evaluating cannot fail
        self.paths[token.value] = None
        return logic.Field(token.value)

    def text(self, token: Token) -> logic.Operand:
        if re.search(r"\{\{\s*(input|vars|steps|run|result)\b", token):
            raise _refusal(f"{shorten(token, 60)} is not filled in here.", _PLACEHOLDER_HINT)
        return logic.Constant(unquote(token))

    def number(self, token: Token) -> logic.Operand:
        number = logic.to_number(token.value)
        if number is None:
            raise _refusal(f"The number {shorten(token, 30)} is too large.", "Use a smaller one.")
        return logic.Constant(number)

    def constant(self, token: Token) -> logic.Operand:
        return logic.Constant(_CONSTANTS[token.casefold()])

    def conversion(self, name: Token, operand: logic.Operand) -> logic.Operand:
        return logic.Conversion(name.casefold(), operand)

    def list_of(self, *items: logic.Operand) -> logic.Operand:
        return logic.ListOf(items)


def _affirmed(test: logic.Test, verb: str) -> logic.Test:
    """The test for `is`, its opposite for `is not`."""
    return test if len(verb.split()) == 1 else logic.Not(test)


def _is_boolean(operand: logic.Operand) -> bool:
    return isinstance(operand, logic.Constant) and isinstance(operand.data, bool)
