"""A draft as a diagram, with a box wherever a step is still wanted."""

from collections.abc import Iterator
from dataclasses import replace

from workflows.builder.sheet import Place, Sheet, Way
from workflows.graph import edges_from, node_of
from workflows.graph.diagram import GAP, Diagram, Edge, Node
from workflows.language import tree
from workflows.language.outline import BodyOutline
from workflows.language.steps.for_each import BODY_TITLE


class Drawing:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.gaps: dict[str, tuple[BodyOutline, Place | None, Way]] = {}
        self.diagram = self._diagram(
            f"Draft of {sheet.outline.name or 'a workflow'}", sheet.outline.body
        )

    def _diagram(self, title: str, body: BodyOutline) -> Diagram:
        gaps: list[Node] = []
        start = self._target(body, None, self.sheet.start_of(body), gaps)
        places = self.sheet.members(body)
        edges = tuple(edge for place in places for edge in self._edges(place, gaps))
        return Diagram(
            title=title, start=start, nodes=(*map(self._node, places), *gaps), edges=edges
        )

    def _node(self, place: Place) -> Node:
        step = place.step
        bodies = tuple(
            self._diagram(BODY_TITLE if step.kind == "for_each" else name, body)
            for name, body in step.bodies.items()
        )
        if step.step:
            return replace(node_of(place.body.scope, step.step), bodies=bodies)
        written = tree.under(tree.get(self.sheet.value, place.at), step.kind or "")
        summary = written if isinstance(written, str) else ""
        return Node(
            id=place.id,
            title=place.name,
            kind=step.kind or "unclear",
            summary=summary,
            bodies=bodies,
        )

    def _edges(self, place: Place, gaps: list[Node]) -> Iterator[Edge]:
        ways = self.sheet.ways_from(place)
        targets = [(way.label, self._target(place.body, place, way, gaps)) for way in ways]
        cases = {
            way.label: str(tree.under(tree.get(self.sheet.value, way.at[:-1]), "when") or way.label)
            for way in ways
            if way.label.startswith("case ")
        }
        return edges_from(place.id, targets, cases)

    def _target(self, body: BodyOutline, place: Place | None, way: Way, gaps: list[Node]) -> str:
        if way.target in body.steps:
            return f"{body.scope}{way.target}"
        # No step's name can hold a line break, so this is no step's id.
        node = f"{place.id if place else body.scope}\n{way.label}"
        self.gaps[node] = body, place, way
        title = "+ Add a step" if place or body.steps else "+ Add the first step"
        summary = f"There is no step {way.target}." if way.target else ""
        gaps.append(Node(id=node, title=title, kind=GAP, summary=summary))
        return node
