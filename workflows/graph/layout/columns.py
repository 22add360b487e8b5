"""Orders the boxes in each row for few crossings, and gives them horizontal positions."""

import heapq
import random
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import median_high, median_low

from workflows.graph.layout.rows import Grid, Gutter, Slot
from workflows.graph.layout.shapes import MARGIN

_Rows = list[list[Slot]]

# Effort is counted in slots swept, not in seconds, so the result is the same on any machine.
_EFFORT = 12_000
_SWEEPS_PER_ATTEMPT = 4
_MOST_ATTEMPTS = 10
_MAIN_LINE_PENALTY = 5  # crossing the main line confuses more than any other crossing
_BOX_GAP = 18
_LINE_GAP = 14
_SETTLING_ROUNDS = 4


def untangle(rows: _Rows) -> None:
    best, least = rows, float("inf")
    for arrangement in _arrangements(rows):
        tangle = _crossings(arrangement) + _MAIN_LINE_PENALTY * _main_line_crossings(arrangement)
        if tangle < least:
            best, least = [list(row) for row in arrangement], tangle
        if not tangle:
            break
    rows[:] = best
    for row in rows:
        _number(row)


def _arrangements(rows: _Rows) -> Iterator[_Rows]:
    """The rows, rearranged in place again and again. The earlier of two equals reads better."""
    _order_by_descent(rows)
    yield rows
    shuffler = random.Random(0)
    affordable = _EFFORT // sum(map(len, rows))
    for sweep in range(min(max(affordable, 2), _MOST_ATTEMPTS * _SWEEPS_PER_ATTEMPT)):
        attempt, sweeps_done = divmod(sweep, _SWEEPS_PER_ATTEMPT)
        if attempt > 1 and not sweeps_done:
            # Sweeping settles on the nearest good order, which is often not the best.
            for row in rows:
                shuffler.shuffle(row)
                _number(row)
        _sweep(rows, downward=sweep % 2 == 1, main_line_first=attempt == 0)
        yield rows


def _order_by_descent(rows: _Rows) -> None:
    """The main line on the left, then branches in the order written, then loops."""
    for row in rows:
        row.sort(key=lambda slot: (_leftmost_parent(slot), not slot.on_main_line, slot.upward))
        _number(row)


def _leftmost_parent(slot: Slot) -> float:
    return min((parent.index for parent in slot.above), default=float("inf"))


def _sweep(rows: _Rows, *, downward: bool, main_line_first: bool) -> None:
    for row in rows if downward else reversed(rows):
        _sort_by_neighbours(row, above=downward)
        if main_line_first:
            row.sort(key=lambda slot: not slot.on_main_line)
        _number(row)
    for row in rows:
        pinned = main_line_first and any(slot.on_main_line for slot in row)
        _swap_where_better(row, first=int(pinned))
        _number(row)


def _sort_by_neighbours(row: list[Slot], *, above: bool) -> None:
    centres = {
        slot: sum(other.index for other in neighbours) / len(neighbours)
        for slot in row
        if (neighbours := slot.above if above else slot.below)
    }
    moving = iter(sorted(centres, key=centres.__getitem__))
    row[:] = [next(moving) if slot in centres else slot for slot in row]


def _swap_where_better(row: list[Slot], *, first: int) -> None:
    for index in range(first, len(row) - 1):
        left, right = row[index], row[index + 1]
        if _crossings_between(right, left) < _crossings_between(left, right):
            row[index], row[index + 1] = right, left


def _crossings_between(left: Slot, right: Slot) -> int:
    return sum(
        one.index > other.index
        for ones, others in ((left.above, right.above), (left.below, right.below))
        for one in ones
        for other in others
    )


def _crossings(rows: _Rows) -> int:
    total = 0
    for row in rows:
        passed: list[int] = []
        for slot in row:
            ends = sorted(other.index for other in slot.below)
            total += _loops_among_branches(slot.above) + _loops_among_branches(slot.below)
            for end in ends:
                total += len(passed) - bisect_right(passed, end)
                insort(passed, end)
    return total


def _main_line_crossings(rows: _Rows) -> int:
    line = [slot for row in rows for slot in row if slot.on_main_line]
    return sum(
        (slot.index - upper.index) * (other.index - lower.index) < 0
        for upper, lower in pairwise(line)
        for slot in rows[upper.row]
        for other in slot.below
    )


def _loops_among_branches(neighbours: list[Slot]) -> int:
    """A box's branches leave on one shared line, which a loop between them has to cross."""
    if len(neighbours) < 3:
        return 0
    branches = [slot.index for slot in neighbours if not slot.upward]
    first, last = min(branches, default=0), max(branches, default=0)
    return sum(slot.upward and first < slot.index < last for slot in neighbours)


def _number(row: list[Slot]) -> None:
    for index, slot in enumerate(row):
        slot.index = index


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
