"""Horizontal positions: stack slots into straight columns, then pack the columns."""

import heapq
from bisect import bisect_left
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import median_high, median_low

from workflows.graph.layout.grid import Grid, Gutter, Slot
from workflows.graph.layout.shapes import MARGIN

_BOX_GAP = 18
_LINE_GAP = 14
_SETTLING_ROUNDS = 4


@dataclass(eq=False)
class _Column:
    """Slots in successive rows that share a centre line."""

    x: int = 0
    # The columns on each side, with the least distance between centres.
    lefts: dict["_Column", int] = field(default_factory=dict)
    rights: dict["_Column", int] = field(default_factory=dict)
    linked: list["_Column"] = field(default_factory=list)


def place(grid: Grid) -> None:
    column_of = _stack(grid.rows)
    _relate(grid.rows, column_of)
    sorter = TopologicalSorter({column: column.lefts for column in column_of.values()})
    columns = list(sorter.static_order())
    main = column_of[grid.rows[0][0]]
    _pack_around(main, columns)
    for _ in range(_SETTLING_ROUNDS):
        for column in (*reversed(columns), *columns):
            if column is not main:
                _settle(column)

    shift = MARGIN - min(column.x + slot.left for slot, column in column_of.items())
    for slot, column in column_of.items():
        slot.x = column.x + shift
    _place_gutters(grid.gutters, max(slot.right for slot in column_of) + _LINE_GAP)


def _stack(rows: list[list[Slot]]) -> dict[Slot, _Column]:
    column_of: dict[Slot, _Column] = {}
    for row in rows:
        links = [(upper, lower) for lower in row for upper in lower.above]
        straight: list[tuple[int, int]] = []
        for upper, lower in sorted(links, key=_claim_to_be_straight):
            if upper.upward != lower.upward:
                continue  # a loop keeps clear of the centre line of its boxes
            at = bisect_left(straight, (upper.index, lower.index))
            # Columns that crossed or shared a slot could not be put in order.
            if all(a < upper.index and b < lower.index for a, b in straight[:at][-1:]) and all(
                a > upper.index and b > lower.index for a, b in straight[at : at + 1]
            ):
                straight.insert(at, (upper.index, lower.index))
                column_of[lower] = column_of[upper]
        for slot in row:
            if slot not in column_of:
                column_of[slot] = _Column()
    return column_of


def _claim_to_be_straight(link: tuple[Slot, Slot]) -> tuple[bool, bool, bool, int]:
    """Strongest first: the main line, then trunks, then whatever is first in its row."""
    upper, lower = link
    return (
        not (upper.on_main_line and lower.on_main_line),
        upper.is_box or lower.is_box,
        any(slot.is_box for slot in (*upper.above, *lower.below)),
        upper.index + lower.index,
    )


def _relate(rows: list[list[Slot]], column_of: dict[Slot, _Column]) -> None:
    for row in rows:
        for left, right in pairwise(row):
            gap = _BOX_GAP if left.is_box and right.is_box else _LINE_GAP
            distance = (left.right - left.x) + gap + (right.x - right.left)
            one, other = column_of[left], column_of[right]
            one.rights[other] = other.lefts[one] = max(distance, one.rights.get(other, 0))
        for slot in row:
            column = column_of[slot]
            for neighbour in (*slot.above, *slot.below):
                if column_of[neighbour] is not column:
                    column.linked.append(column_of[neighbour])


def _pack_around(main: _Column, columns: list[_Column]) -> None:
    """Each column as near to the main line as its neighbours allow."""
    on_the_left = {main}
    for column in reversed(columns):
        if limits := [c.x - distance for c, distance in column.rights.items() if c in on_the_left]:
            column.x = min(limits)
            on_the_left.add(column)
    for column in columns:
        if column not in on_the_left:
            column.x = max((c.x + distance for c, distance in column.lefts.items()), default=0)


def _settle(column: _Column) -> None:
    """Move towards the columns that this one's edges lead to, if that shortens them."""
    if not column.linked:
        return
    pulls = [other.x for other in column.linked]
    wanted = min(max(column.x, median_low(pulls)), median_high(pulls))
    wanted = max([wanted, *(other.x + distance for other, distance in column.lefts.items())])
    column.x = min([wanted, *(other.x - distance for other, distance in column.rights.items())])


def _place_gutters(gutters: list[Gutter], first_x: int) -> None:
    in_use: list[tuple[int, int]] = []  # (last row, x)
    for gutter in sorted(gutters, key=lambda gutter: min(gutter.slots)):
        if in_use and in_use[0][0] + 2 < min(gutter.slots):
            _, x = heapq.heappop(in_use)
        else:
            x = first_x + _LINE_GAP * len(in_use)
        heapq.heappush(in_use, (max(gutter.slots), x))
        for slot in gutter.slots.values():
            slot.x = x
