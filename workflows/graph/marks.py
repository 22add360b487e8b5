"""The SVG of a box's marks: pills that fill rows from the left."""

from collections.abc import Iterator, Sequence
from math import ceil

from workflows.graph.layout import Rect
from workflows.graph.overlay import Mark, linked
from workflows.graph.text import escape, width_of, wrap

ROW_HEIGHT = 21
_HEIGHT, _GAP, _PADDING, _FONT_SIZE = 18, 4, 6, 10
_BOLD = 1.06


def arranged(marks: Sequence[Mark], width: int) -> Iterator[tuple[Mark, str, Rect]]:
    left = top = 0
    for mark in marks:
        size = _FONT_SIZE * _BOLD
        text = "".join(wrap(mark.text, size=size, width=width - 2 * _PADDING, most_lines=1))
        needed = ceil(width_of(text, size)) + 2 * _PADDING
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
