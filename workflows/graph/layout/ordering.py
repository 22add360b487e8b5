"""The left-to-right order within each row, chosen for few crossings."""

import random
from bisect import bisect_right, insort
from collections.abc import Iterator
from itertools import pairwise

from workflows.graph.layout.grid import Slot

_Rows = list[list[Slot]]

# Effort is counted in slots swept, not in seconds, so the result is the same on any machine.
_EFFORT = 12_000
_SWEEPS_PER_ATTEMPT = 4
_MOST_ATTEMPTS = 10
_MAIN_LINE_PENALTY = 5  # crossing the main line confuses more than any other crossing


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
