"""Finds the faults that an expression is sure to have, without running it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from workflows.language.expressions import functions, logic, nodes
from workflows.language.expressions.comparisons import comparable_kinds
from workflows.language.expressions.functions.parameters import Accepts
from workflows.language.expressions.nodes import Node
from workflows.language.expressions.values import BadValue, kind_of, name_kinds
from workflows.language.paths import Segment
from workflows.language.spelling import Speller, code, listed

_SCHEMA_KINDS = {"string": "text", "integer": "number", "array": "list"}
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


@dataclass(frozen=True)
class Shape:
    """What is known of a value: its possible kinds, and the JSON Schema of its parts."""

    kinds: frozenset[str] = frozenset()  # empty if it could be anything
    schema: Any = None
    items: "Shape | None" = None

    @classmethod
    def of(cls, *kinds: str) -> "Shape":
        return cls(frozenset(kinds))

    @classmethod
    def from_schema(cls, schema: Any) -> "Shape":
        if not isinstance(schema, Mapping):
            return cls()
        declared = schema.get("type", [])
        types = [declared] if isinstance(declared, str) else declared
        return cls(frozenset(_SCHEMA_KINDS.get(each, each) for each in types), schema)

    @property
    def fields(self) -> Mapping[str, Any]:
        return dict((self.schema or {}).get("properties", {}))

    @property
    def format(self) -> str:
        return str((self.schema or {}).get("format", ""))

    @property
    def is_closed(self) -> bool:
        return (
            self.schema.get("additionalProperties") is False
            and "patternProperties" not in self.schema
        )

    def item(self) -> "Shape":
        is_uniform = self.schema and "prefixItems" not in self.schema
        return self.items or Shape.from_schema(self.schema.get("items") if is_uniform else None)

    def part(self, key: Segment) -> "Shape":
        if isinstance(key, int) and "list" in self.kinds:
            return self.item()
        return Shape.from_schema(self.fields.get(str(key)))

    def union(self, other: "Shape") -> "Shape":
        return Shape(self.kinds | other.kinds) if self.kinds and other.kinds else Shape()

    def cannot_be(self, *kinds: str) -> bool:
        return bool(self.kinds and kinds) and self.kinds.isdisjoint(kinds)


def check(
    root: Node,
    input_schema: Mapping[str, Any] | None = None,
    speller: Speller | None = None,
    wanted: tuple[str, ...] = (),
) -> list[Fault]:
    """`wanted` holds the kinds that the whole expression may have. Only a wait wants text."""
    checker = _Checker({"input": Shape.from_schema(input_schema)}, speller or Speller())
    example = "`{{ … }}s`, with its unit, or a time from `time(…)`" if wanted == ("text",) else ""
    checker.require(root, wanted, is_error=not isinstance(root, nodes.Field), example=example)
    return list(dict.fromkeys(checker.faults))


def shape_of(root: Node) -> Shape:
    return _Checker({}, Speller()).shape(root)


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


class _Checker:
    def __init__(self, names: dict[str, Shape], speller: Speller) -> None:
        self.names, self.speller = names, speller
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
        self.faults.append(Fault("wrong-type", message, fix, is_error))

    def shape(self, node: Node) -> Shape:
        match node:
            case nodes.Constant(value=value):
                return Shape.of(kind_of(value))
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
        root, *rest = field.segments
        shape = self.names.get(str(root), Shape())
        for segment in rest:
            declared = shape.fields
            if declared and segment not in declared:
                self._undeclared(field, str(segment), shape)
            shape = shape.part(segment)
        return shape

    def _undeclared(self, field: nodes.Field, name: str, holder: Shape) -> None:
        before, minus, after = name.partition("-")
        message = f"{code(field.path)}: the `input` schema has no {code(name)}."
        if minus and holder.part(before).kinds - {"null"} == {"number"}:
            fix = f"Did you mean {code(f'{before} - {after}')}? A minus needs spaces."
            self.faults.append(Fault("bad-reference", message, fix, is_error=False))
        elif holder.is_closed and field.segments[0] != "input":  # the input has a rule of its own
            fix = self.speller.advice(name, holder.fields, f"Use {listed(holder.fields)}.")
            self.faults.append(Fault("bad-reference", message, fix))

    def _container_or_choice(self, node: Node) -> Shape:
        if isinstance(node, nodes.Conditional):
            self.require(node.test, ("boolean",))
            return self.shape(node.then).union(self.shape(node.otherwise))
        if isinstance(node, nodes.Index):
            holder = self.require(node.holder, ("list", "object", "null"))
            self.require(node.key, ("text", "number"))
            return holder.part(node.key.value) if isinstance(node.key, nodes.Constant) else Shape()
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
        if not isinstance(test, logic.Comparison) or test.sign == "contains":
            return
        left, right = (shape.kinds - {"null"} for shape in shapes)
        if left and right and not left & right & comparable_kinds(test.sign):
            message = (
                f"{code(test.source)} compares {name_kinds(left)} with {name_kinds(right)}, "
                "so it is always unknown."
            )
            as_text = test.left if "text" in left else test.right
            is_convertible = left | right == {"text", "number"}
            fix = f"Did you mean {code(f'number({as_text.source})')}?"
            fix = fix if is_convertible else "Compare values of one kind."
            self.faults.append(Fault("wrong-type", message, fix, is_error=False))

    def _comprehension(self, node: nodes.Comprehension) -> Shape:
        outer, items = self.names, self.require(node.items, ("list",))
        self.names = outer | {node.variable: items.item()}
        if node.test:
            self.require(node.test, ("boolean",))
        element = self.shape(node.element)
        self.names = outer
        return Shape(frozenset({"list"}), items=element)

    def _call(self, call: nodes.Call) -> Shape:
        if fault := _call_fault(call, self.speller):
            self.faults.append(fault)
            for argument in call.arguments:
                self.shape(argument)
            return Shape()
        function = functions.registered()[call.function]
        for position, argument in enumerate(call.arguments):
            self._argument(
                argument, function.parameter(position), call.function not in _CONVERSIONS
            )
        return Shape(frozenset(function.returns.kinds), {"format": function.returns.format})

    def _argument(self, node: Node, accepts: Accepts, is_error: bool) -> None:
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
                self.faults.append(Fault("bad-expression", message, fix, is_error))
