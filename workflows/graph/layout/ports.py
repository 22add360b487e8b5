"""Where loops meet their boxes. Every other edge uses the middle of the top or the bottom."""

from typing import NamedTuple

from workflows.graph.layout.grid import Grid, Slot

_CLEARANCE = 14


class Port(NamedTuple):
    x: int  # where the line runs upright
    beside: bool = False  # it then turns in to the side of the box


def loop_ports(grid: Grid) -> dict[tuple[Slot, int], Port]:
    """By box and by the neighbouring row that the loop goes through."""
    lines: dict[tuple[Slot, int], list[int]] = {}
    for path in grid.paths.values():
        if path[1].upward:
            for box, line in ((path[0], path[1]), (path[-1], path[-2])):
                lines.setdefault((box, line.row), []).append(line.x)

    ports = {}
    claimed: dict[Slot, list[int]] = {}
    for (box, row), xs in lines.items():
        x = min(xs, key=lambda x: abs(x - box.x))
        if _side_is_clear(grid.rows[box.row], box, x, claimed):
            claimed.setdefault(box, []).append(x)
            ports[box, row] = Port(x, beside=True)
        elif _CLEARANCE <= abs(x - box.x) <= box.size.width // 2 - _CLEARANCE // 2:
            ports[box, row] = Port(x)
        else:
            offset = box.size.width // 4
            ports[box, row] = Port(box.x + (offset if x >= box.x else -offset))
    return ports


def _side_is_clear(row: list[Slot], box: Slot, x: int, claimed: dict[Slot, list[int]]) -> bool:
    if x <= box.left - _CLEARANCE:
        return all(
            max([neighbour.right, *claimed.get(neighbour, ())]) + _CLEARANCE <= x
            for neighbour in row[max(box.index - 1, 0) : box.index]
        )
    if x >= box.right + _CLEARANCE and not box.loop_room:
        return all(
            x + _CLEARANCE <= min([neighbour.left, *claimed.get(neighbour, ())])
            for neighbour in row[box.index + 1 : box.index + 2]
        )
    return False
