"""A forgiving reader for HTML and XML.

It expands no declared entities, and unlike `html.parser` it stays linear on unclosed tags.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_MOST_ELEMENTS = 5000
_DEEPEST = 40
_LONGEST_TEXT = 2000

_TOKEN = re.compile(
    r"<!--.*?(?:-->|\Z)"
    r"|<!\[CDATA\[(?P<literal>.*?)(?:\]\]>|\Z)"
    r"|<(?P<code>script|style)\b.*?(?:</(?P=code)\s*+>|\Z)"
    r"|<[!?][^<>]*+>"
    r"|<(?P<closing>/)?(?P<tag>[a-z_][\w:.-]*+)(?P<attributes>[^<>]*+)>"
    r"|(?P<text>[^<]++)",
    re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""(?<![\w:-])([\w:-]++)=(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_NEVER_CLOSED = frozenset({"br", "hr", "img", "input"})


@dataclass
class Element:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    content: list["Element | str"] = field(default_factory=list)

    @property
    def children(self) -> list["Element"]:
        return [part for part in self.content if isinstance(part, Element)]

    @property
    def text(self) -> str:
        parts = (part if isinstance(part, str) else part.text for part in self.content)
        return " ".join(part for part in parts if part)

    def find(self, *tags: str) -> Iterator["Element"]:
        for child in self.children:
            if child.tag in tags:
                yield child
            yield from child.find(*tags)

    def as_data(self) -> Any:
        """The element as JSON would have put it."""
        if not self.attributes and not self.children:
            return self.text
        grouped: dict[str, list[Any]] = {name: [value] for name, value in self.attributes.items()}
        for part in self.content:
            name, value = ("text", part) if isinstance(part, str) else (part.tag, part.as_data())
            grouped.setdefault(name, []).append(value)
        return {name: values[0] if len(values) == 1 else values for name, values in grouped.items()}


def parse(source: str) -> Element:
    """The start of the document, under a nameless root. Names lose their case and prefix."""
    open_elements, count = [Element("")], 0
    for token in _TOKEN.finditer(source):
        if text := (token["text"] or token["literal"] or "").strip():
            open_elements[-1].content.append(html.unescape(text[:_LONGEST_TEXT]))
        if not token["tag"]:
            continue
        if (count := count + 1) > _MOST_ELEMENTS:
            break
        tag = _local(token["tag"])
        if token["closing"]:
            depths = [depth for depth, element in enumerate(open_elements) if element.tag == tag]
            if depths and depths[-1]:
                del open_elements[depths[-1] :]
            continue
        element = Element(tag, _attributes(token["attributes"]))
        open_elements[-1].content.append(element)
        is_empty = token["attributes"].endswith("/") or tag in _NEVER_CLOSED
        if not is_empty and len(open_elements) < _DEEPEST:
            open_elements.append(element)
    return open_elements[0]


def _attributes(source: str) -> dict[str, str]:
    return {
        _local(name): html.unescape(double or single or bare)
        for name, double, single, bare in _ATTRIBUTE.findall(source[:_LONGEST_TEXT])
        if not name.startswith(("xmlns", "xsi:", "xml:"))
    }


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()
