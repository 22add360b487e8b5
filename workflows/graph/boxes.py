"""Draws one box of a diagram as SVG, with its marks, and measures the room that it needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

from orchestration.core.util.words import counted
from workflows.graph.diagram import GAP, Mark, Node, linked
from workflows.graph.layout import Rect, Size
from workflows.graph.text import escape, width_of, wrap

ROW_HEIGHT = 21
_HEIGHT, _GAP, _MARK_PADDING, _FONT_SIZE = 18, 4, 6, 10
_BOLD = 1.06
_WIDTH = 156
_PADDING = 9
_RADIUS = 8
_TAG_HEIGHT = 22
_CAPTION = 18
_BOLD_WIDENING = 1.08


def arranged(marks: Sequence[Mark], width: int) -> Iterator[tuple[Mark, str, Rect]]:
    left = top = 0
    for mark in marks:
        size = _FONT_SIZE * _BOLD
        text = "".join(wrap(mark.text, size=size, width=width - 2 * _MARK_PADDING, most_lines=1))
        needed = ceil(width_of(text, size)) + 2 * _MARK_PADDING
        if left and left + needed > width:
            left, top = 0, top + ROW_HEIGHT
        yield mark, text, Rect(left, top, needed, _HEIGHT)
        left += needed + _GAP


def pill(mark: Mark, text: str, rect: Rect) -> str:
    markup = (
        f'<g class="mark mark-{escape(mark.tone)}">'
        f"<title>{escape(mark.detail or mark.text)}</title>"
        f'<rect x="{rect.x}" y="{rect.y}" width="{rect.width}" height="{rect.height}" rx="9"/>'
        f'<text x="{rect.x + rect.width / 2}" y="{rect.y + 12.5}" font-size="{_FONT_SIZE}">'
        f"{escape(text)}</text></g>"
    )
    return linked(markup, mark.href, mark.detail or mark.text)


class _Style(NamedTuple):
    name: str
    size: float
    line_height: int
    most_lines: int
    widening: float = 1


_KIND = _Style("kind", 9, 10, 1)
_TITLE = _Style("name", 12, 16, 2, _BOLD_WIDENING)
_SUMMARY = _Style("summary", 10.5, 14, 2)
_NOTE = _Style("note", 10.5, 15, 1)


class Panel(NamedTuple):
    """A body, already drawn."""

    title: str
    size: Size
    markup: str


@dataclass(frozen=True)
class Box:
    node: Node
    is_start: bool
    visits: int
    stop_status: str | None  # the run's status, if this is where it is
    was_left: bool  # true even with no visit, when a limit turned the run away
    panels: Sequence[Panel] = ()
    tag: str = ""
    marks: Sequence[Mark] = ()
    href: str = ""
    is_selected: bool = False

    @cached_property
    def size(self) -> Size:
        tallest = max((panel.size.height + _CAPTION + _PADDING for panel in self.panels), default=0)
        return Size(self._width, self._top + tallest + (_TAG_HEIGHT if self.stop_status else 0))

    @cached_property
    def _width(self) -> int:
        return max(_WIDTH, _PADDING + sum(panel.size.width + _PADDING for panel in self.panels))

    @property
    def _top(self) -> int:
        """The height of its own text and marks."""
        rows = len({rect.y for _, _, rect in self._pills})
        return sum(style.line_height for style, _ in self._lines) + 2 * _PADDING + rows * ROW_HEIGHT

    @cached_property
    def _pills(self) -> list[tuple[Mark, str, Rect]]:
        return list(arranged(self.marks, self._width - 2 * _PADDING))

    def svg(self, rect: Rect) -> str:
        parts = [
            f'<g class="{escape(self._classes())}" data-step="{escape(self.node.id)}" '
            f'transform="translate({rect.x} {rect.y})">',
            f"<title>{escape(self._in_full())}</title>",
            f'<rect class="frame" width="{rect.width}" height="{rect.height}" rx="{_RADIUS}"/>',
        ]
        baseline = _PADDING - 2
        for style, line in self._lines:
            baseline += style.line_height
            parts.append(
                f'<text class="{style.name}" x="{_PADDING}" y="{baseline}" '
                f'font-size="{style.size}">{escape(line)}</text>'
            )
        if self._pills:
            pills = "".join(pill(*each) for each in self._pills)
            parts.append(f'<g transform="translate({_PADDING} {baseline + 7})">{pills}</g>')
        if self.visits > 1:
            parts.append(_count(self.visits, rect.width))
        if self.stop_status:
            words = self.tag or f"{self.stop_status.capitalize()} here"
            parts.append(_tag(words, rect.height - _TAG_HEIGHT, rect.width))
        # Beside the box's group and not in it, so that its state does not colour the inner boxes.
        spoken = ", ".join([self.node.title, *(mark.text for mark in self.marks)])
        return "".join([linked("".join([*parts, "</g>"]), self.href, spoken), *self._panels(rect)])

    def _panels(self, rect: Rect) -> Iterator[str]:
        left, top = rect.x + _PADDING, rect.y + self._top
        height = max((panel.size.height for panel in self.panels), default=0) + _CAPTION
        for panel in self.panels:
            width = panel.size.width
            caption = "".join(wrap(panel.title, size=11, width=width - 16, most_lines=1))
            yield (
                f'<g class="body" transform="translate({left} {top})">'
                f'<rect class="panel" width="{width}" height="{height}" rx="6"/>'
                f'<text class="caption" x="8" y="15" font-size="10.5">{escape(caption)}</text>'
                f'<g transform="translate(0 {_CAPTION})">{panel.markup}</g></g>'
            )
            left += width + _PADDING

    @cached_property
    def _lines(self) -> list[tuple[_Style, str]]:
        node = self.node
        kind = " · ".join(
            (["start"] if self.is_start and "start" not in node.kind else [])
            + ([node.kind] if node.kind != GAP else [])
        )
        texts = {
            _KIND: kind.replace("_", " ").upper(),
            _TITLE: node.title,
            _SUMMARY: node.summary,
            _NOTE: node.note,
        }
        return [
            (style, line)
            for style, text in texts.items()
            for line in wrap(
                text,
                size=style.size * style.widening,
                width=self._width - 2 * _PADDING,
                most_lines=style.most_lines,
            )
        ]

    def _classes(self) -> str:
        classes = ["node", f"kind-{self.node.look or self.node.kind}"]
        if self.node.outcome:
            classes.append(f"outcome-{self.node.outcome}")
        classes += (["first"] if self.is_start else []) + (["selected"] if self.is_selected else [])
        if self.visits:
            classes.append("taken")
        if self.stop_status:
            classes += ["stop", f"status-{self.stop_status}"]
        if not (self.visits or self.stop_status or self.was_left):
            classes.append("idle")
        return " ".join(classes)

    def _in_full(self) -> str:
        node = self.node
        visits = f"entered {counted(self.visits, 'time')}" if self.visits else ""
        lines = (f"{node.title} ({node.kind})", node.summary, node.note, visits)
        return "\n".join(filter(None, lines))


def _count(visits: int, box_width: int) -> str:
    text = f"\N{MULTIPLICATION SIGN}{visits}"
    width = ceil(width_of(text, 10)) + 8
    left = box_width - 5 - width
    return (
        f'<g class="count"><rect x="{left}" y="5" width="{width}" height="15" rx="7.5"/>'
        f'<text x="{left + width / 2}" y="16" font-size="10">{text}</text></g>'
    )


def _tag(words: str, top: int, width: int) -> str:
    """A band across the foot of the box, so the status never rests on colour alone."""
    corner = f"a{_RADIUS} {_RADIUS} 0 0 1 -{_RADIUS}"
    outline = (
        f"M0 {top}H{width}v{_TAG_HEIGHT - _RADIUS}{corner} {_RADIUS}H{_RADIUS}{corner} -{_RADIUS}Z"
    )
    return (
        f'<g class="tag"><path d="{outline}"/><text x="{width // 2}" y="{top + 15}" '
        f'font-size="11.5">{escape(words)}</text></g>'
    )
