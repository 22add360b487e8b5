import random
from itertools import combinations, pairwise

import pytest

from workflows.graph.diagram import Diagram, Edge, Node
from workflows.graph.layout import Rect, Size, lay_out, rows


def diagram_of(pairs, *, start, also=()):
    ids = dict.fromkeys([start, *(node for pair in pairs for node in pair), *also])
    return Diagram(
        title="test",
        start=start,
        nodes=tuple(
            Node(id=id_, title=id_, kind="call", outcome="succeeded" if id_ == "done" else None)
            for id_ in ids
        ),
        edges=tuple(Edge(source=source, target=target) for source, target in dict.fromkeys(pairs)),
    )


def plain_layout(pairs, *, start):
    diagram = diagram_of(pairs, start=start)
    return lay_out(diagram, {node.id: Size(156, 58) for node in diagram.nodes}, {})


def random_layout(seed):
    """Loops, self-loops, unreachable nodes and uneven sizes all turn up."""
    chance = random.Random(seed)
    ids = [f"n{index}" for index in range(chance.randint(1, 18))]
    pairs = [(id_, chance.choice(ids)) for id_ in ids for _ in range(chance.randint(0, 3))]
    diagram = diagram_of(pairs, start="n0", also=ids)
    boxes = {id_: Size(156, chance.randint(58, 120)) for id_ in ids}
    labels = {
        edge: Size(chance.randint(30, 136), chance.choice([19, 32]))
        for edge in diagram.edges
        if chance.random() < 0.7
    }
    return lay_out(diagram, boxes, labels)


@pytest.fixture(scope="module", params=["trunks", "gutters"])
def layouts(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "gutters":
            patch.setattr(rows, "_SLOT_BUDGET", 0)
        return {seed: random_layout(seed) for seed in range(60)}


def segments(route):
    return [
        Rect(min(a.x, b.x), min(a.y, b.y), abs(a.x - b.x), abs(a.y - b.y))
        for a, b in pairwise(route.points)
    ]


def overlap(one, other):
    return (
        one.x < other.right
        and other.x < one.right
        and one.y < other.bottom
        and other.y < one.bottom
    )


def shared_length(one, other):
    if one.width == other.width == 0 and one.x == other.x:
        return min(one.bottom, other.bottom) - max(one.y, other.y)
    if one.height == other.height == 0 and one.y == other.y:
        return min(one.right, other.right) - max(one.x, other.x)
    return 0


def on_border(point, box):
    inside = box.x <= point.x <= box.right and box.y <= point.y <= box.bottom
    return inside and (point.x in (box.x, box.right) or point.y in (box.y, box.bottom))


def boxes_and_labels(layout):
    return [*layout.boxes.values(), *(r.label for r in layout.routes.values() if r.label)]


def test_boxes_and_labels_never_overlap(layouts):
    for seed, layout in layouts.items():
        for one, other in combinations(boxes_and_labels(layout), 2):
            assert not overlap(one, other), seed


def test_a_line_passes_through_its_own_label_and_nothing_else(layouts):
    for seed, layout in layouts.items():
        rects = boxes_and_labels(layout)
        for route in layout.routes.values():
            crossed = {rect for part in segments(route) for rect in rects if overlap(part, rect)}
            assert crossed == {route.label} - {None}, seed


def test_a_line_joins_its_two_boxes_at_right_angles(layouts):
    for seed, layout in layouts.items():
        for edge, route in layout.routes.items():
            assert on_border(route.points[0], layout.boxes[edge.source]), seed
            assert on_border(route.points[-1], layout.boxes[edge.target]), seed
            assert all(part.width == 0 or part.height == 0 for part in segments(route)), seed


def test_unrelated_lines_never_run_along_each_other(layouts):
    for seed, layout in layouts.items():
        lines = {edge: segments(route) for edge, route in layout.routes.items()}
        for one, other in combinations(lines, 2):
            if one.source != other.source and one.target != other.target:
                assert all(shared_length(a, b) <= 0 for a in lines[one] for b in lines[other]), seed


def test_everything_is_inside_the_canvas(layouts):
    for seed, layout in layouts.items():
        lines = [part for route in layout.routes.values() for part in segments(route)]
        for rect in boxes_and_labels(layout) + lines:
            assert 0 < rect.x <= rect.right < layout.size.width, seed
            assert 0 < rect.y <= rect.bottom < layout.size.height, seed


def test_the_start_is_above_every_other_box(layouts):
    for seed, layout in layouts.items():
        start = layout.boxes["n0"]
        assert all(box.y > start.bottom for box in layout.boxes.values() if box != start), seed


def test_the_same_diagram_gets_the_same_layout():
    assert all(random_layout(seed) == random_layout(seed) for seed in range(20))


def test_the_way_to_success_is_straight_even_when_written_last():
    pairs = [("a", "x"), ("x", "y"), ("y", "z"), ("a", "b"), ("b", "z"), ("b", "done")]

    boxes = plain_layout(pairs, start="a").boxes

    assert boxes["a"].x == boxes["b"].x == boxes["done"].x


def test_a_crossing_that_can_be_avoided_is():
    pairs = [("a", "b"), ("a", "c"), ("a", "d"), ("b", "x"), ("c", "y"), ("d", "x")]

    boxes = plain_layout(pairs, start="a").boxes

    assert sorted("bcd", key=lambda node: boxes[node].x)[1] != "c"


def test_only_ways_back_are_loops():
    routes = plain_layout([("a", "b"), ("b", "b"), ("b", "a"), ("b", "done")], start="a").routes

    loops = {(edge.source, edge.target) for edge, route in routes.items() if route.loops}

    assert loops == {("b", "b"), ("b", "a")}


def test_thousands_of_edges_to_one_far_end_share_a_trunk():
    ids = [f"n{index}" for index in range(2000)]

    layout = plain_layout([*pairwise(ids), *((id_, "done") for id_ in ids)], start="n0")

    assert layout.size.width < 300
    assert max(len(route.points) for route in layout.routes.values()) <= 8
