"""The possible types of an expression's value before a run, as the checker infers them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from workflows.language.expressions.values import kind_of
from workflows.language.paths import Segment

_SCHEMA_KINDS = {"string": "text", "integer": "number", "array": "list"}
_DEEPEST = 40  # of parts and references; what lies deeper could be anything

Others = Literal["allowed", "unstated", "refused"]


@dataclass(frozen=True, eq=False)
class Shape:
    kinds: frozenset[str] = frozenset()  # empty if it could be anything
    format: str = ""  # of a text, as JSON Schema names it
    choices: tuple[Any, ...] = ()  # every value that the schema allows, if it lists them
    examples: tuple[Any, ...] = ()
    fields: Mapping[str, "Shape"] = field(default_factory=dict)
    others: Others = "allowed"  # what the schema says of fields that it does not declare
    items: "Shape | None" = None
    is_sure: bool = True  # not so for data that a person may replace, unchecked, during a run

    @classmethod
    def of(cls, *kinds: str) -> "Shape":
        return cls(frozenset(kinds))

    @classmethod
    def from_schema(cls, schema: Mapping[str, Any] | None) -> "Shape":
        return _SchemaReader(schema).read(schema, 0) if schema else cls()

    @property
    def lists_its_fields(self) -> bool:
        """A schema that only requires some fields, or that invites others, does not."""
        is_described = any(each.kinds or each.fields for each in self.fields.values())
        return is_described and self.others != "allowed"

    def unsure(self) -> "Shape":
        return replace(self, is_sure=False)

    def item(self) -> "Shape":
        return self._inner(self.items)

    def part(self, key: Segment) -> "Shape":
        if isinstance(key, int) and "list" in self.kinds:
            return self.item()
        return self._inner(self.fields.get(str(key)))

    def _inner(self, shape: "Shape | None") -> "Shape":
        return Shape() if shape is None else shape if self.is_sure else shape.unsure()

    def union(self, other: "Shape") -> "Shape":
        if self is other:
            return self
        if not (self.kinds and other.kinds):
            return Shape()
        return Shape(
            self.kinds | other.kinds,
            self.format if self.format == other.format else "",
            examples=(*self.examples[:1], *other.examples[:1]),
            is_sure=self.is_sure and other.is_sure,
        )

    def cannot_be(self, *kinds: str) -> bool:
        return bool(self.kinds and kinds) and self.kinds.isdisjoint(kinds)


class _SchemaReader:
    """Reads each part of a valid schema once, however many references lead to it."""

    def __init__(self, root: Mapping[str, Any]) -> None:
        self._resolver = Registry().resolver_with_root(DRAFT202012.create_resource(root))
        self._shapes: dict[int, Shape] = {}
        parts: list[Any] = [root]
        for part in parts:
            parts += DRAFT202012.subresources_of(part)
        self._subschemas = set(map(id, parts))

    def read(self, schema: Any, depth: int) -> Shape:
        if not isinstance(schema, Mapping) or depth > _DEEPEST:
            return Shape()
        if id(schema) not in self._shapes:
            self._shapes[id(schema)] = Shape()  # what it is taken for inside itself
            self._shapes[id(schema)] = self._combined(schema, depth + 1)
        return self._shapes[id(schema)]

    def _combined(self, schema: Mapping[str, Any], depth: int) -> Shape:
        def read_each(parts: Sequence[Any]) -> list[Shape]:
            return [self.read(part, depth) for part in parts]

        shapes = [self._own(schema, depth), *read_each(schema.get("allOf", []))]
        if "$ref" in schema:
            shapes.append(self.read(self._target(schema["$ref"]), depth))
        shapes += [_any_of(read_each(schema[key])) for key in ("anyOf", "oneOf") if key in schema]
        conditional = [schema[key] for key in ("then", "else") if key in schema]
        conditional += schema.get("dependentSchemas", {}).values()
        if conditional:
            shapes.append(_any_of([Shape(others="unstated"), *read_each(conditional)]))
        return _all_of(shapes)

    def _target(self, reference: str) -> Any:
        try:
            target = self._resolver.lookup(reference).contents
        except (Unresolvable, ValueError, TypeError):
            return None
        # A reference can also lead into an example, which was never checked as a schema.
        return target if id(target) in self._subschemas else None

    def _own(self, schema: Mapping[str, Any], depth: int) -> Shape:
        declared, others = schema.get("type", []), schema.get("additionalProperties")
        types = [declared] if isinstance(declared, str) else declared
        choices = (schema["const"],) if "const" in schema else tuple(schema.get("enum", ()))
        kinds = [_SCHEMA_KINDS.get(each, each) for each in types] or map(kind_of, choices)
        fields = dict.fromkeys(schema.get("required", ()), Shape())
        fields |= {
            key: self.read(each, depth) for key, each in schema.get("properties", {}).items()
        }
        is_open = others not in (None, False) or "patternProperties" in schema
        is_uniform = "items" in schema and "prefixItems" not in schema
        return Shape(
            kinds=frozenset(kinds),
            format=schema.get("format", ""),
            choices=choices,
            examples=(*schema.get("examples", ()), *choices),
            fields=fields,
            others="allowed" if is_open else "refused" if others is False else "unstated",
            items=self.read(schema["items"], depth) if is_uniform else None,
        )


def _all_of(shapes: Sequence[Shape]) -> Shape:
    """Each of them holds, so any one that says something is believed."""
    if len(shapes) == 1:
        return shapes[0]
    fields: dict[str, Shape] = {}
    for shape in shapes:
        for name, part in shape.fields.items():
            known = fields.setdefault(name, part)
            if known is not part:
                fields[name] = _overlaid(known, part)
    return Shape(
        kinds=next((each.kinds for each in shapes if each.kinds), frozenset()),
        format=next((each.format for each in shapes if each.format), ""),
        choices=next((each.choices for each in shapes if each.choices), ()),
        examples=next((each.examples for each in shapes if each.examples), ()),
        fields=fields,
        others=_others(shapes),
        items=next((each.items for each in shapes if each.items), None),
    )


def _overlaid(one: Shape, other: Shape) -> Shape:
    """A field that is declared twice. Its own fields are not joined, which could take for ever."""
    if one.fields and other.fields:
        return Shape(one.kinds or other.kinds)
    return max(one, other, key=lambda shape: (bool(shape.fields), bool(shape.kinds)))


def _any_of(shapes: Sequence[Shape]) -> Shape:
    """Only one of them need hold, so of their fields only the names are known."""
    solid = [each for each in shapes if each.kinds != {"null"}]
    is_typed = all(each.kinds for each in shapes)
    kinds = frozenset(kind for each in shapes for kind in each.kinds if is_typed)
    if len(solid) == 1:
        return replace(solid[0], kinds=kinds)
    fields = {name: Shape() for each in solid for name in each.fields}
    return Shape(kinds, fields=fields, others=_others(solid))


def _others(shapes: Sequence[Shape]) -> Others:
    return "allowed" if any(each.others == "allowed" for each in shapes) else "unstated"
