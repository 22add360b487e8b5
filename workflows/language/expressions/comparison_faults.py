"""Warns of comparisons that cannot say what their author meant, going by their two sides."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from workflows.language.expressions.comparisons import comparable_kinds
from workflows.language.expressions.logic import Comparison
from workflows.language.expressions.nodes import Constant, ListOf, Node
from workflows.language.expressions.shapes import Shape
from workflows.language.expressions.values import name_kinds
from workflows.language.spelling import Speller, code, listed

# As people write amounts: 1000, 1,000.50, 1.000,50, 1 000, $5, 10% or 20 EUR.
_AMOUNT = re.compile(
    r"[-+]?[$€£¥₹]? ?(?:\d+|\d{1,3}(?:[,.' _\u00a0\u202f]\d{2,3})*[,.' _\u00a0\u202f]\d{3})"
    r"(?:[.,]\d+)? ?(?:[$€£¥₹%kKM]|[A-Z]{3})?"
)
# Those that can be read in only one way.
_PLAIN_AMOUNT = re.compile(r"[$€£¥₹]?(-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d{1,2})?)")
_LONGEST_AMOUNT = 40
_ANY_NUMBER = "NUMBER"  # in advice, where the author must spell it


@dataclass(frozen=True)
class Fault:
    code: str
    message: str
    fix: str
    is_error: bool = True


def comparison_faults(
    test: Comparison, left: Shape, right: Shape, speller: Speller
) -> Iterator[Fault]:
    """All are warnings, since a run survives them: it takes `unknown`, or the wrong way."""
    options = test.left.items if test.sign == "contains" and isinstance(test.left, ListOf) else ()
    if any(_is_null(each) for each in (test.left, test.right, *options)):
        message = f"{code(test.source)} compares with null, which is unknown, never true or false."
        yield Fault("always-unknown", message, "Test it with `is empty` or `is not empty`.", False)
    elif fault := (_of_contains if test.sign == "contains" else _of_kinds)(test, left, right):
        yield fault
    elif test.sign == "contains":
        for option in options:
            yield from _never_equal(test.right, right, option, speller)
        yield from _never_equal(test.left, left.item(), test.right, speller)
    elif test.sign in ("=", "!="):
        yield from _never_equal(test.left, left, test.right, speller)
        yield from _never_equal(test.right, right, test.left, speller)
    elif "number" in comparable_kinds(test.sign) and (_is_amount(left) or _is_amount(right)):
        yield from _ordered_as_text(test, left, right)


def _is_null(node: Node) -> bool:
    return isinstance(node, Constant) and node.value is None


def _of_kinds(test: Comparison, *shapes: Shape) -> Fault | None:
    left, right = (shape.kinds - {"null"} for shape in shapes)
    if not (left and right) or left & right & comparable_kinds(test.sign):
        return None
    fix = "Compare values of one kind."
    if left | right == {"text", "number"} and "number" in comparable_kinds(test.sign):
        meant = _as_number(test.left if "text" in left else test.right)
        fix = fix if meant == _ANY_NUMBER else f"Did you mean {code(meant)}?"
    return _mismatch(test, left, right, "so it is always unknown", fix)


def _of_contains(test: Comparison, whole: Shape, part: Shape) -> Fault | None:
    wanted, holders = part.kinds - {"null"}, whole.kinds - {"null"}
    if holders == {"list"}:
        items = whole.item().kinds - {"null"}
        # One item of another kind is enough, since a search that fails looks at them all.
        strange = items - wanted if isinstance(test.left, ListOf) or not items & wanted else set()
        if wanted and strange:
            fix = "Give the list's items and the value one kind."
            return _mismatch(test, wanted, frozenset(strange), "which is unknown", fix)
    elif holders and "list" not in holders:
        if not holders & {"text", "object"}:
            message = (
                f"{code(test.source)} looks inside {name_kinds(holders)}, so it is always unknown."
            )
            return Fault("wrong-type", message, "Look in a list, a text or an object.", False)
        if part.cannot_be("text"):
            fix = f"Did you mean {code(f'text({test.right.source})')}?"
            return _mismatch(test, part.kinds, frozenset({"text"}), "so it is always unknown", fix)
    return None


def _mismatch(
    test: Comparison, one: frozenset[str], other: frozenset[str], result: str, fix: str
) -> Fault:
    message = f"{code(test.source)} compares {name_kinds(one)} with {name_kinds(other)}, {result}."
    return Fault("wrong-type", message, fix, False)


def _never_equal(field: Node, shape: Shape, other: Node, speller: Speller) -> Iterator[Fault]:
    texts = [each for each in shape.choices if isinstance(each, str)]
    value = other.value if isinstance(other, Constant) else None
    if texts and isinstance(value, str) and value not in texts and shape.format != "date-time":
        message = f"The `input` schema does not allow {code(other.source)} in {code(field.source)}."
        fix = speller.advice(value, texts, f"Use {listed(texts)}.")
        yield Fault("never-equal", message, fix, False)


def _is_amount(shape: Shape) -> bool:
    """Whether it is a text that spells a number, as far as its examples show."""
    return bool(shape.examples) and all(
        isinstance(each, str) and len(each) <= _LONGEST_AMOUNT and _AMOUNT.fullmatch(each.strip())
        for each in shape.examples
    )


def _ordered_as_text(test: Comparison, left: Shape, right: Shape) -> Iterator[Fault]:
    if {left.format, right.format} & {"date", "date-time", "time"}:
        return
    sides = [
        _as_number(node) if shape.kinds - {"null"} == {"text"} else node.source
        for node, shape in ((test.left, left), (test.right, right))
    ]
    message = f"{code(test.source)} compares text letter by letter, so that '9' is more than '10'."
    yield Fault("wrong-type", message, f"Did you mean {code(f' {test.sign} '.join(sides))}?", False)


def _as_number(node: Node) -> str:
    if not isinstance(node, Constant):
        return f"number({node.source})"
    plain = _PLAIN_AMOUNT.fullmatch(node.value.strip())
    return plain[1].replace(",", "") if plain else _ANY_NUMBER
