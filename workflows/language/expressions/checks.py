"""Finds the faults of an expression without running it, such as a comparison that misleads."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce

from workflows.language.expressions import functions, logic, nodes
from workflows.language.expressions.comparisons import comparable_kinds
from workflows.language.expressions.functions.registry import ANYTHING, TRUTH, Accepts
from workflows.language.expressions.logic import Comparison
from workflows.language.expressions.nodes import Constant, ListOf, Node
from workflows.language.expressions.shapes import Shape
from workflows.language.expressions.values import BadValue, kind_of, name_kinds
from workflows.language.paths import Location, Segment, path_to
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
# A workflow could already hold these before they were checked, so their faults only warn.
_CONVERSIONS = ("number", "text")
_SAMPLES = {"date": "2027-03-01", "date-time": "2027-03-01T09:00:00Z"}
_OTHER_NAMES = {
    **{"len": "length", "count": "length", "size": "length", "strip": "trim", "sorted": "sort"},
    **{"str": "text", "string": "text", "int": "number", "float": "number", "today": "date"},
}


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


def check(
    root: Node,
    names: Mapping[str, Shape] | None = None,
    speller: Speller | None = None,
    wanted: Accepts = ANYTHING,
    defaulted: Collection[Location] = (),
) -> list[Fault]:
    """`names` holds what is known of each root, and `defaulted` the paths that have a default."""
    checker = _Checker(names or {}, speller or Speller(), defaulted, wanted is TRUTH)
    checker.admit(root, wanted, is_error=not isinstance(root, nodes.Field))
    return list(dict.fromkeys(checker.faults))


def shape_of(root: Node, names: Mapping[str, Shape] | None = None) -> Shape:
    return _Checker(names or {}, Speller(budget=0)).shape(root)


def call_faults(root: Node, speller: Speller) -> Iterator[Fault]:
    """Unknown functions and wrong numbers of arguments, which no data could put right."""
    for call in (node for node in root.walk() if isinstance(node, nodes.Call)):
        if fault := _call_fault(call, speller):
            yield fault


def _call_fault(call: nodes.Call, speller: Speller) -> Fault | None:
    known = functions.registered()
    if (function := known.get(call.function)) is None:
        meant = _OTHER_NAMES.get(call.function) or speller.nearest(call.function, known)
        fix = f"Did you mean {code(meant)}?" if meant else "Use one that the manual lists."
        return Fault("bad-expression", f"There is no function called {code(call.function)}.", fix)
    if miscount := function.miscount(len(call.arguments)):
        fix = f"Did you mean {code(function.signature)}, as in {code(function.example)}?"
        return Fault("bad-expression", f"The function {miscount}.", fix)
    return None


def _conversion(node: Node, shape: Shape, kinds: tuple[str, ...]) -> str:
    if "text" in shape.kinds and "number" in kinds:
        return f"Did you mean {code(f'number({node.source})')}? To put texts together, use `join`."
    if "number" in shape.kinds and "text" in kinds:
        return f"Did you mean {code(f'text({node.source})')}?"
    return f"Use {name_kinds(kinds)} here."


def _nested(name: str, holder: Shape) -> str | None:
    """The way to a field of that very name, one level further in."""
    groups = (group for group, shape in holder.fields.items() if name in shape.fields)
    return next((path_to(group, name) for group in groups), None)


class _Checker:
    def __init__(
        self,
        names: Mapping[str, Shape],
        speller: Speller,
        defaulted: Collection[Location] = (),
        is_condition: bool = False,
    ) -> None:
        self.names, self.speller = names, speller
        self.defaulted, self.is_condition = defaulted, is_condition
        self.bound: frozenset[str] = frozenset()  # the variables of the comprehensions under way
        self.faults: list[Fault] = []

    def require(
        self, node: Node, kinds: tuple[str, ...], *, is_error: bool = True, example: str = ""
    ) -> Shape:
        """`example` shows what is wanted, where just any text would not do."""
        shape = self.shape(node)
        if shape.cannot_be(*kinds):
            fix = f"Give one like {example}." if example else _conversion(node, shape, kinds)
            self._mistyped(code(node.source), shape, kinds, fix, is_error)
        return shape

    def _mistyped(
        self, name: str, shape: Shape, kinds: tuple[str, ...], fix: str, is_error: bool
    ) -> None:
        message = f"{name} is {name_kinds(shape.kinds)}, but {name_kinds(kinds)} is needed."
        self.faults.append(Fault("wrong-type", message, fix, is_error and shape.is_sure))

    def shape(self, node: Node) -> Shape:
        match node:
            case nodes.Constant(value=value):
                return Shape(frozenset({kind_of(value)}), examples=(value,))
            case nodes.Field():
                return self._field(node)
            case nodes.Arithmetic() | nodes.Signed():
                for operand in node.children():
                    self.require(operand, ("number",))
                return Shape.of("number")
            case nodes.Call():
                return self._call(node)
            case nodes.Comprehension():
                return self._comprehension(node)
            case logic.Test():
                self._test(node)
                return Shape.of("boolean")
        return self._container_or_choice(node)

    def _field(self, field: nodes.Field) -> Shape:
        shape = self.names.get(str(field.segments[0]), Shape())
        for length in range(1, len(field.segments)):
            shape = self._part(field, shape, field.segments[length], field.segments[: length + 1])
        return shape

    def _part(self, node: Node, holder: Shape, key: Segment, path: Location = ()) -> Shape:
        """`path` leads to the part from a root, if the node is a plain path."""
        is_item = isinstance(key, int) and "list" in holder.kinds
        if not is_item and str(key) not in holder.fields:
            if holder.fields:
                self._undeclared(node, str(key), holder, path)
            elif path and holder.cannot_be("object"):
                message = (
                    f"{code(node.source)} is always missing: {code(path_to(*path[:-1]))} is "
                    f"{name_kinds(holder.kinds)}, so it has no {code(key)}."
                )
                fix = "Name one of its items, as in `[0]`." if "list" in holder.kinds else ""
                self._warn("bad-reference", message, fix or "Shorten the path.")
        return holder.part(key)

    def _undeclared(self, node: Node, name: str, holder: Shape, path: Location) -> None:
        before, minus, after = name.partition("-")
        is_variable = holder is self.names.get("vars")
        lacks = "no step sets" if is_variable else "the `input` schema has no"
        message = f"{code(node.source)}: {lacks} {code(name)}."
        if minus and holder.part(before).kinds - {"null"} == {"number"}:
            fix = f"Did you mean {code(f'{before} - {after}')}? A minus needs spaces."
            self._warn("bad-reference", message, fix)
        elif holder.others == "refused":
            fix = self.speller.advice(name, holder.fields, f"Use {listed(holder.fields)}.")
            is_error = bool(path) and path[0] in self.bound and holder.is_sure
            self.faults.append(Fault("bad-reference", message, fix, is_error))
        elif meant := _nested(name, holder) or self.speller.nearest(name, holder.fields):
            otherwise = "" if is_variable else " If not, declare it under `input`."
            self._warn("bad-reference", message, f"Did you mean {code(meant)}?{otherwise}")
        elif self.is_condition and holder.lists_its_fields and not self._has_default(path):
            # Elsewhere, missing data stops the run and says so. Here it only picks a way on.
            fix = f"Use {listed(holder.fields)}, or declare it under `input`."
            self._warn("bad-reference", message, fix)

    def _has_default(self, path: Location) -> bool:
        return bool(path) and any(each[: len(path)] == path for each in self.defaulted)

    def _warn(self, finding: str, message: str, fix: str) -> None:
        self.faults.append(Fault(finding, message, fix, is_error=False))

    def _container_or_choice(self, node: Node) -> Shape:
        if isinstance(node, nodes.Conditional):
            self.require(node.test, ("boolean",))
            return self.shape(node.then).union(self.shape(node.otherwise))
        if isinstance(node, nodes.Index):
            holder = self.require(node.holder, ("list", "object", "null"))
            self.require(node.key, ("text", "number"))
            if isinstance(node.key, nodes.Constant):
                return self._part(node, holder, node.key.value)
            return holder.item()
        shapes = [self.shape(child) for child in node.children()]
        merged = reduce(Shape.union, shapes) if shapes else Shape()
        if isinstance(node, nodes.ListOf):
            return Shape(frozenset({"list"}), items=merged)
        return Shape.of("object") if isinstance(node, nodes.ObjectOf) else merged

    def _test(self, test: logic.Test) -> None:
        if isinstance(test, logic.Junction | logic.Not):
            for operand in test.children():
                self.require(operand, ("boolean",), is_error=not isinstance(operand, nodes.Field))
            return
        shapes = [self.shape(child) for child in test.children()]
        if isinstance(test, logic.Comparison):
            self.faults += comparison_faults(test, shapes[0], shapes[1], self.speller)

    def _comprehension(self, node: nodes.Comprehension) -> Shape:
        outer, items = (self.names, self.bound), self.require(node.items, ("list",))
        self.names = {**self.names, node.variable: items.item()}
        self.bound |= {node.variable}
        if node.test:
            self.require(node.test, ("boolean",))
        element = self.shape(node.element)
        self.names, self.bound = outer
        return Shape(frozenset({"list"}), items=element)

    def _call(self, call: nodes.Call) -> Shape:
        if fault := _call_fault(call, self.speller):
            self.faults.append(fault)
            for argument in call.arguments:
                self.shape(argument)
            return Shape()
        function = functions.registered()[call.function]
        for position, argument in enumerate(call.arguments):
            is_error = call.function not in _CONVERSIONS
            self.admit(argument, function.parameter(position), is_error=is_error)
        return Shape(frozenset(function.returns.kinds), function.returns.format)

    def admit(self, node: Node, accepts: Accepts, *, is_error: bool) -> None:
        shape = self.require(node, accepts.kinds, is_error=is_error, example=accepts.example)
        if shape.cannot_be(*accepts.kinds):
            return
        if accepts.items and shape.item().cannot_be(*accepts.items.kinds):
            element = node.element if isinstance(node, nodes.Comprehension) else Node(source="…")
            name = f"Each item of {code(node.source)}"
            fix = _conversion(element, shape.item(), accepts.items.kinds)
            self._mistyped(name, shape.item(), accepts.items.kinds, fix, is_error)
        # Any date, or any time, is refused or taken as every other is.
        sample = _SAMPLES.get(shape.format) if accepts.format else None
        if isinstance(node, nodes.Constant) or sample:
            try:
                accepts.admit(node.value if isinstance(node, nodes.Constant) else sample)
            except BadValue as bad:
                mend = bad.mend.replace("{}", node.source) or "correct it"
                fix = mend[0].upper() + mend[1:] + ("" if mend.endswith("?") else ".")
                message = f"{code(node.source)} {bad.fault}."
                self.faults.append(
                    Fault("bad-expression", message, fix, is_error and shape.is_sure)
                )
