"""Boxes and arrows, with no geometry and no tie to the language they came from."""

from dataclasses import dataclass

GAP = "gap"  # the kind of a box that stands where a step is still wanted


@dataclass(frozen=True, kw_only=True)
class Node:
    id: str
    title: str
    kind: str
    look: str = ""  # the kind whose colour it takes, if not its own
    summary: str = ""
    note: str = ""
    outcome: str | None = None  # set where work ends: succeeded, failed or cancelled
    bodies: tuple["Diagram", ...] = ()  # drawn inside it, side by side


@dataclass(frozen=True, kw_only=True)
class Edge:
    """Every way from one node to another, as one arrow."""

    source: str
    target: str
    exits: tuple[str, ...] = ()  # the names that a trace knows those ways by
    label: str = ""
    detail: str = ""  # the label in full
    detour: bool = False  # taken only when something has gone wrong


@dataclass(frozen=True, kw_only=True)
class Diagram:
    title: str
    start: str
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
