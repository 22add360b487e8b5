"""Parses an OpenAPI file within limits, and follows its `$ref`s, which may go in circles."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import yaml

from orchestration.core.errors import Invalid
from orchestration.core.util import exact_json
from orchestration.core.util.values import MEGABYTE, decode_text
from orchestration.core.util.words import as_text

LARGEST = 32 * MEGABYTE
MOST_VALUES = 2_000_000
DEEPEST = 200
# Aliases and references can make a small file stand for an endless one.
MOST_LOOKS = 3_000_000
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]{1,30})?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
Node = Mapping[str, Any]


def parse(raw: bytes, name: str) -> dict[str, Any]:
    if len(raw) > LARGEST:
        raise Invalid("too_large", f"{name} is larger than the limit of {LARGEST // MEGABYTE} MB.")
    text = decode_text(raw, name).lstrip("\n")
    try:
        root = _json(text, name) if text.lstrip().startswith("{") else _yaml(text, name)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        said = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        said = said.replace('in "<unicode string>",', "at")
        detail = f"{name} is neither JSON nor YAML that can be read: {' '.join(said.split())[:200]}"
        raise Invalid("bad_openapi", detail) from error
    version = str(root.get("openapi", root.get("swagger"))) if isinstance(root, dict) else ""
    if not re.match(r"3(\.|$)|2(\.0)?$", version):
        detail = f"{name} is not an OpenAPI 3 or Swagger 2 file: it has no such `openapi` version."
        raise Invalid("bad_openapi", detail)
    return dict(root)


def _too_many(name: str) -> Invalid:
    return Invalid("too_large", f"{name} has more values than the limit of {MOST_VALUES:,}.")


def _json(text: str, name: str) -> Any:
    # Counted first, since parsing can take fifty times the file's size in memory.
    if sum(map(text.count, ",[{")) > MOST_VALUES:
        raise _too_many(name)
    return json.JSONDecoder(parse_float=exact_json.ExactNumber, strict=False).decode(text)


def _yaml(text: str, name: str) -> Any:
    """From the parser's events. PyYAML's loader would take `NO` for false and `200` for no key,
    and needs ten times the memory."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    anchors: dict[str, Any] = {}
    open_ones: list[tuple[Any, list[Any]]] = [(None, [])]
    for count, event in enumerate(yaml.parse(text, loader)):
        if count > 2 * MOST_VALUES:
            raise _too_many(name)
        if isinstance(event, yaml.CollectionStartEvent):
            if len(open_ones) > DEEPEST:
                raise RecursionError
            open_ones.append((event, []))
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            event, items = open_ones.pop()
            value: Any = _mapping(items) if isinstance(event, yaml.MappingStartEvent) else items
        elif isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else _plain(event.value)
        elif isinstance(event, yaml.AliasEvent):
            value = anchors.get(event.anchor or "")
        else:
            continue
        if event.anchor:
            anchors[event.anchor] = value
        open_ones[-1][1].append(value)
    return next(filter(None, open_ones[0][1]), None)


def _plain(text: str) -> Any:
    if number := _NUMBER.fullmatch(text):
        return exact_json.ExactNumber(text) if number[1] else int(text)
    return _WORDS.get(text.lower(), text) if len(text) < 6 else text


def _mapping(items: list[Any]) -> dict[str, Any]:
    pairs = zip(items[::2], items[1::2], strict=True)
    own = {as_text(key): value for key, value in pairs if not isinstance(key, dict | list)}
    merged = own.pop("<<", [])
    for other in merged[:10] if isinstance(merged, list) else [merged]:
        own = other | own if isinstance(other, dict) and len(other) < 200 else own
    return own


class Document:
    """Real files are often not valid, so whatever has the wrong type reads as empty."""

    def __init__(self, root: dict[str, Any], name: str) -> None:
        self.root, self.name = root, name
        self.unfollowed: dict[str, None] = {}  # references that lead outside it, or nowhere
        self._looks = 0

    def spend(self, looks: int = 1) -> None:
        self._looks += looks
        if self._looks > MOST_LOOKS:
            raise Invalid("too_large", f"{self.name} unfolds to more than can be read.")

    def node(self, value: Any) -> Node:
        """With its references followed. Keys beside a `$ref` come first."""
        seen: set[str] = set()
        while isinstance(value, dict) and isinstance(target := value.get("$ref"), str):
            found = None if target in seen else self._look_up(target)
            self.spend(len(value) + (len(found) if isinstance(found, dict) else 0))
            if found is None:
                self.unfollowed[target] = None
            seen.add(target)
            beside = {key: each for key, each in value.items() if key != "$ref"}
            value = found | beside if isinstance(found, dict) else beside
        self.spend()
        return value if isinstance(value, dict) else {}

    def nodes(self, value: Any) -> Iterator[Node]:
        return (self.node(each) for each in (value if isinstance(value, list) else ()))

    def named_nodes(self, value: Any) -> Iterator[tuple[str, Node]]:
        named = value.items() if isinstance(value, dict) else ()
        return ((name, self.node(each)) for name, each in named)

    def _look_up(self, target: str) -> Any:
        if not target.startswith("#/"):
            return None
        found: Any = self.root
        with suppress(LookupError, TypeError, ValueError):
            for part in target.split("/")[1:]:
                key = unquote(part).replace("~1", "/").replace("~0", "~")
                found = found[int(key)] if isinstance(found, list) else found[key]
            return found
        return None
