"""Parses the text of an expression into nodes, or says where and why it cannot."""

import re
from dataclasses import replace
from functools import cache
from typing import Any

from lark import Lark, Token, Tree
from lark.exceptions import UnexpectedInput, UnexpectedToken

from orchestration.core.errors import Invalid
from orchestration.core.util.values import MAX_NESTING
from orchestration.core.util.words import shorten
from workflows.language.expressions import logic, nodes
from workflows.language.expressions.nodes import Node
from workflows.language.expressions.numbers import UNSIGNED, to_number
from workflows.language.paths import NAME_CHARACTER, PATH, QUOTED, split, unquote

MAX_LENGTH = 4000

_WORD_END = rf"(?!{NAME_CHARACTER}|\.)"
_KEYWORD = rf"(?i:or|and|not|in|is|if|else|for|contains|true|false|null){_WORD_END}"
_GRAMMAR = rf"""
?start: expression
?expression: either
           | either _IF either _ELSE expression -> conditional
?either: both (_OR both)*
?both: test (_AND test)*
?test: _NOT test -> negation
     | value SIGN value -> comparison
     | value _STARTS_WITH value -> starts_with
     | value _ENDS_WITH value -> ends_with
     | value _CONTAINS value -> contains
     | value _IN value -> is_in
     | value _NOT _IN value -> not_in
     | value IS _EMPTY -> is_empty
     | value IS _MISSING -> is_missing
     | value
?value: sum ("??" sum)*
?sum: product (PLUS_OR_MINUS product)*
?product: factor (TIMES factor)*
?factor: PLUS_OR_MINUS factor -> signed
       | term
?term: term FIELD -> field
     | term "[" expression "]" -> index
     | PATH -> path
     | TEXT -> text
     | NUMBER -> number
     | CONSTANT -> constant
     | PATH "(" _items? ")" -> call
     | "(" expression ")" -> brackets
     | "[" _items? "]" -> list_of
     | "[" expression _FOR PATH _IN either (_IF either)? "]" -> comprehension
     | "{{" (_pair ("," _pair)* ","?)? "}}" -> object_of
_items: expression ("," expression)* ","?
_pair: (KEY | TEXT) ":" expression

_OR: /or{_WORD_END}/i
_AND: /and{_WORD_END}/i
_NOT: /not{_WORD_END}/i
_IN: /in{_WORD_END}/i
_IF: /if{_WORD_END}/i
_ELSE: /else{_WORD_END}/i
_FOR: /for{_WORD_END}/i
IS: /is(\s+not)?{_WORD_END}/i
_EMPTY: /empty{_WORD_END}/i
_MISSING: /missing{_WORD_END}/i
_CONTAINS: /contains{_WORD_END}/i
_STARTS_WITH: /starts[\s_]*with{_WORD_END}/i
_ENDS_WITH: /ends[\s_]*with{_WORD_END}/i
SIGN: /[=!<>]=|[=<>]/
PLUS_OR_MINUS: /[-+]/
TIMES: /[*\/%]/
CONSTANT: /(true|false|null){_WORD_END}/i
NUMBER: /{UNSIGNED}{_WORD_END}/
TEXT: /{QUOTED}/
PATH: /(?!{_KEYWORD}){PATH}/
FIELD: /\.{NAME_CHARACTER}+/
KEY: /{NAME_CHARACTER}+/
%ignore /\s+/
"""
_PLAIN_PATH = re.compile(rf"(?!(?i:true|false|null)$){PATH}")
_NESTING_RULES = {
    *("negation", "brackets", "list_of", "object_of", "comprehension"),
    *("call", "conditional", "signed"),
}
_ESCAPE = re.compile(r"""\\(["'\\nrt])""")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_MAX_DEPTH = 200  # of the tree, which is evaluated by recursion
_CONSTANTS = {"true": True, "false": False, "null": None}
PLACEHOLDER_HINT = "Write the path alone, with no {{ }} or quotes around it."
# What to say, by the text at which reading stopped.
_HINTS = {
    r"\{": PLACEHOLDER_HINT,
    "&": "Write `and`.",
    r"\|\|": "Write `or`, or ?? for a default.",
    r"\|": "Write `or`. There are no filters: call a function, as in upper(input.name).",
    "!": "Write `not`, or != for “differs from”.",
    r"\?": "Write `x if condition else y`, or `x ?? default`.",
    "[“”\u2018\u2019]": "Put text in straight quotes, like 'high'.",
    r"""["'][^"']*$""": "Close the quote.",
    "(?i:null|none)": "Write `is empty` or `is missing`.",
    r"\d{4}-\d\d-\d\d": "Put a date in quotes, like '2027-03-01'.",
    r"[\d.]+-": "Put spaces around a minus.",
    r"\d+ ?[a-z]": "Put a duration in quotes, like '2d'.",
}
GENERAL_HINTS = {
    "condition": "Write tests like input.total > 100, input.tier = 'gold' or "
    "input.email is not empty, joined by `and` or `or`.",
    "expression": "Write it like input.price * input.quantity, input.note ?? 'none' or "
    "sum([line.total for line in input.lines]).",
}


def parse(text: str, noun: str) -> Node:
    """`noun` is what a refusal calls the text: a condition or an expression."""
    if not text:
        raise refusal(noun, f"The {noun} is blank.", GENERAL_HINTS[noun])
    if len(text) > MAX_LENGTH:
        problem = f"The {noun} is longer than the limit of {MAX_LENGTH:,} characters."
        raise refusal(noun, problem, "Split it over several steps.")
    if _PLAIN_PATH.fullmatch(text):  # the commonest by far, and it needs no parser
        return nodes.Field(text, split(text), source=text)
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        raise _syntax_error(text, noun, error) from error
    _require_shallow(tree, noun)
    return _Builder(text, noun).build(tree)


def refusal(noun: str, problem: str, fix: str) -> Invalid:
    return Invalid(f"bad_{noun}", f"{problem} {fix}", problem=problem, fix=fix)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", propagate_positions=True)


def _syntax_error(text: str, noun: str, error: UnexpectedInput) -> Invalid:
    subject, hint = f"The {noun} {shorten(text, 80)!r}", GENERAL_HINTS[noun]
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        if sum(map(text.count, "([{")) > sum(map(text.count, ")]}")):
            hint = "Close the bracket."
        elif "_ELSE" in error.expected and re.search(r"\sif\s", text):
            hint = "Write `x if condition else y`."
        return refusal(noun, f"{subject} ends too early.", hint)
    position = error.pos_in_stream or 0
    rest = text[position:]
    if re.search(r"\w-\s+$", text[:position]):
        hint = "Put spaces around a minus."
    hint = next((hint for start, hint in _HINTS.items() if re.match(start, rest)), hint)
    return refusal(noun, f"{subject} cannot be read from {shorten(rest, 30)!r} on.", hint)


def _require_shallow(tree: Tree[Token], noun: str) -> None:
    pending = [(tree, 0, 0)]
    while pending:
        node, nesting, depth = pending.pop()
        nesting += node.data in _NESTING_RULES
        if nesting > MAX_NESTING or depth > _MAX_DEPTH:
            problem = f"The {noun} is nested deeper than the limit of {MAX_NESTING} levels."
            raise refusal(noun, problem, "Split it over several steps.")
        pending += [(each, nesting, depth + 1) for each in node.children if isinstance(each, Tree)]


class _Builder:
    """Turns each rule of the grammar into its node, by the method of the same name."""

    def __init__(self, written: str, noun: str) -> None:
        self.written, self.noun = written, noun

    def build(self, tree: Tree[Token]) -> Node:
        parts = [self.build(each) if isinstance(each, Tree) else each for each in tree.children]
        node: Node = getattr(self, tree.data)(*parts)
        if node.source:  # it was in brackets
            return node
        start, end = tree.meta.start_pos, tree.meta.end_pos
        return replace(node, source=self.written[start:end], start=start)

    def conditional(self, then: Node, test: Node, otherwise: Node) -> Node:
        return nodes.Conditional(then, test, otherwise)

    def either(self, *tests: Node) -> Node:
        return logic.Junction(True, tests)

    def both(self, *tests: Node) -> Node:
        return logic.Junction(False, tests)

    def negation(self, test: Node) -> Node:
        return logic.Not(test)

    def comparison(self, left: Node, sign: str, right: Node) -> Node:
        return _comparison(left, "=" if sign == "==" else str(sign), right)

    def starts_with(self, left: Node, right: Node) -> Node:
        return _comparison(left, "starts with", right)

    def ends_with(self, left: Node, right: Node) -> Node:
        return _comparison(left, "ends with", right)

    def contains(self, left: Node, right: Node) -> Node:
        return _comparison(left, "contains", right)

    def is_in(self, left: Node, right: Node) -> Node:
        return _comparison(right, "contains", left)

    def not_in(self, left: Node, right: Node) -> Node:
        return logic.Not(_comparison(right, "contains", left))

    def is_empty(self, operand: Node, verb: str) -> Node:
        return _affirmed(logic.IsEmpty(operand), verb)

    def is_missing(self, operand: Node, verb: str) -> Node:
        if not isinstance(operand, nodes.MaybeMissing):
            fix = "Write it like input.email is missing."
            raise refusal(self.noun, "Only a path can be missing.", fix)
        return _affirmed(logic.IsMissing(operand), verb)

    def value(self, *options: Node) -> Node:
        return nodes.Coalesce(options)

    def sum(self, first: Node, *rest: Any) -> Node:
        return nodes.Arithmetic(first, tuple(zip(map(str, rest[::2]), rest[1::2], strict=True)))

    product = sum

    def signed(self, sign: str, operand: Node) -> Node:
        if isinstance(operand, nodes.Constant) and re.fullmatch(UNSIGNED, operand.source):
            return nodes.Constant(to_number(sign + operand.source))
        return nodes.Signed(str(sign), operand)

    def field(self, holder: Node, token: Token) -> Node:
        _, key = split(f"x{token}")
        return nodes.Index(holder, nodes.Constant(key))

    def index(self, holder: Node, key: Node) -> Node:
        return nodes.Index(holder, key)

    def path(self, token: Token) -> Node:
        return nodes.Field(token.value, split(token.value))

    def text(self, token: Token) -> Node:
        if re.search(r"\{\{\s*(input|vars|steps|run|result)\b", token):
            problem = f"{shorten(token, 60)} is not filled in here."
            raise refusal(self.noun, problem, PLACEHOLDER_HINT)
        return nodes.Constant(
            _ESCAPE.sub(lambda found: _CONTROLS.get(found[1], found[1]), token[1:-1])
        )

    def number(self, token: Token) -> Node:
        number = to_number(token.value)
        if number is None:
            problem = f"The number {shorten(token, 30)} is too large, or has too many places."
            raise refusal(self.noun, problem, "Use a shorter one.")
        return nodes.Constant(number)

    def constant(self, token: Token) -> Node:
        return nodes.Constant(_CONSTANTS[token.casefold()])

    def call(self, name: Token, *arguments: Node) -> Node:
        if len(split(name.value)) > 1:
            problem = f"{shorten(name, 60)} cannot be called: values have no methods."
            raise refusal(self.noun, problem, "Call a function, as in upper(input.name).")
        return nodes.Call(name.casefold(), arguments)

    def brackets(self, inner: Node) -> Node:
        return inner

    def list_of(self, *items: Node) -> Node:
        return nodes.ListOf(items)

    def comprehension(
        self, element: Node, variable: Token, items: Node, test: Node | None = None
    ) -> Node:
        if len(split(variable.value)) > 1:
            problem = f"{shorten(variable, 60)} cannot name the items of a list."
            raise refusal(self.noun, problem, "Use one word, as in `for line in input.lines`.")
        return nodes.Comprehension(element, variable.value, items, test)

    def object_of(self, *pairs: Any) -> Node:
        keys = [unquote(key) if key.type == "TEXT" else str(key) for key in pairs[::2]]
        if twice := next((key for key in keys if keys.count(key) > 1), None):
            problem = f"The key {shorten(twice, 60)!r} is written twice."
            raise refusal(self.noun, problem, "Remove one of them.")
        return nodes.ObjectOf(tuple(keys), pairs[1::2])


def _affirmed(test: Node, verb: str) -> Node:
    """The test for `is`, its opposite for `is not`."""
    return test if len(verb.split()) == 1 else logic.Not(test)


def _comparison(left: Node, sign: str, right: Node) -> Node:
    return logic.Comparison(_as_compared(left), sign, _as_compared(right))


def _as_compared(node: Node) -> Node:
    """Published conditions compare with texts such as 'C:\\new', whose backslash is itself."""
    match node:
        case nodes.Constant(value=str()):
            return replace(node, value=unquote(node.source))
        case nodes.ListOf(items=items):
            return replace(node, items=tuple(map(_as_compared, items)))
        case nodes.Call(function="text", arguments=arguments):
            return replace(node, arguments=tuple(map(_as_compared, arguments)))
    return node
