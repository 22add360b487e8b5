"""What a page adds to a diagram: marks on its boxes, and links."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from workflows.graph.diagram import Edge
from workflows.graph.text import escape


@dataclass(frozen=True)
class Mark:
    text: str
    tone: str  # red, amber, blue, green or accent
    detail: str = ""
    href: str = ""  # only on a box that is no link itself


@dataclass(frozen=True, kw_only=True)
class Overlay:
    marks: Mapping[str, Sequence[Mark]] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)
    edge_link: Callable[[Edge], str] = lambda edge: ""
    selected: str | None = None

    @property
    def has_links(self) -> bool:
        return bool(self.links) or any(mark.href for each in self.marks.values() for mark in each)


def linked(markup: str, href: str, label: str, *, tabbable: bool = True) -> str:
    if not href:
        return markup
    skipped = "" if tabbable else ' tabindex="-1"'
    return f'<a href="{escape(href)}" aria-label="{escape(label)}"{skipped}>{markup}</a>'
