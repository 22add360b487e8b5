"""Reads an OpenAPI schema's fields and type, and makes a small example of it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from orchestration.core.outbound.openapi.documents import Document, Node

MOST_PARTS = 50  # of one schema, through allOf, oneOf and anyOf
MOST_EXAMPLE_VALUES = 300
DEEPEST_EXAMPLE, DEEPEST_MADE = 12, 3
_SAMPLES = {"string": "text", "integer": 1, "number": 1, "boolean": True}
_FORMATS = {"date": "2027-03-01", "date-time": "2027-03-01T09:00:00Z", "email": "a@example.com"}


class Fields(NamedTuple):
    schemas: dict[str, Any]
    required: set[str]
    is_closed: bool | None  # None if the schema does not say


def parts(document: Document, schema: Node) -> Iterator[tuple[Node, bool]]:
    """The schema and those that it is made of, with whether each must hold."""
    pending = [(schema, True)]
    for part, is_sure in islice(pending, MOST_PARTS):
        yield part, is_sure
        for key in ("allOf", "oneOf", "anyOf"):
            inner = islice(document.nodes(part.get(key)), MOST_PARTS)
            pending += [(each, is_sure and key == "allOf") for each in inner]


def fields_of(document: Document, schema: Node) -> Fields:
    schemas: dict[str, Any] = {}
    required: set[str] = set()
    for part, is_sure in parts(document, schema):
        if isinstance(own := part.get("properties"), dict):
            document.spend(len(own))
            schemas |= {name: each for name, each in own.items() if name not in schemas}
        if is_sure and isinstance(names := part.get("required"), list):
            document.spend(len(names))
            required |= {name for name in names if isinstance(name, str)}
    more = schema.get("additionalProperties")
    return Fields(schemas, required, None if more is None else more is False)


def type_of(document: Document, schema: Node) -> str:
    for part, _ in parts(document, schema):
        stated = part.get("type")
        types = [
            each for each in (stated if isinstance(stated, list) else [stated]) if each != "null"
        ]
        if part.get("format") == "binary" or "contentMediaType" in part:
            return "file"
        if types and isinstance(types[0], str):
            return types[0][:20]
        if "properties" in part:
            return "object"
    return ""


class Examples:
    """Makes one example, of a bounded size."""

    def __init__(self, document: Document) -> None:
        self._document, self._room = document, MOST_EXAMPLE_VALUES

    def copy(self, value: Any, depth: int = 0) -> Any:
        self._room -= 1
        self._document.spend()
        if isinstance(value, str):
            return value[:300]
        if not isinstance(value, dict | list):
            return value
        if depth >= DEEPEST_EXAMPLE:
            return None
        if isinstance(value, list):
            return [self.copy(each, depth + 1) for each in value[:3] if self._room > 0]
        pairs = islice(value.items(), MOST_EXAMPLE_VALUES)
        return {key[:200]: self.copy(each, depth + 1) for key, each in pairs if self._room > 0}

    def made(self, written: Any, depth: int = 0) -> Any:
        """From the schema's own example, or else from those of its fields."""
        schema = self._document.node(written)
        listed = [
            each[0]
            for key in ("examples", "enum")
            if isinstance(each := schema.get(key), list) and each
        ]
        stated = [schema[key] for key in ("example", "const", "default") if key in schema]
        if stated or listed:
            return self.copy([*stated, *listed][0], depth)
        self._room -= 1
        kind = type_of(self._document, schema)
        has_room = depth < DEEPEST_MADE and self._room > 0
        if kind == "array":
            return [self.made(schema["items"], depth + 1)] if has_room and "items" in schema else []
        if kind != "object":
            return _FORMATS.get(str(schema.get("format"))[:20], _SAMPLES.get(kind))
        fields = fields_of(self._document, schema).schemas if has_room else {}
        # Each gets a value while there is room for any, and only the first ones go deeper.
        names = islice(fields, MOST_EXAMPLE_VALUES // (1 + 4 * depth))
        return {name[:200]: self.made(fields[name], depth + 1) for name in names}
