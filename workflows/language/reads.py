"""Finds the data that each step reads, and which of it the step cannot do without."""

from collections import defaultdict
from collections.abc import Iterator

from workflows.language.definition import ON_END, ON_END_SCOPE, Place
from workflows.language.expressions.logic import IsMissing
from workflows.language.expressions.nodes import Coalesce, Node
from workflows.language.outline import Outline

ELSEWHERE = ("", "")  # stands for the workflow's own settings, such as `search`


def paths_by_step(outline: Outline) -> dict[Place, dict[str, bool]]:
    """With each path, whether it must have a value."""
    found = defaultdict[Place, dict[str, bool]](dict)
    for written in outline.expressions:
        body, step = outline.step_at(written.at)
        is_on_end = str(written.at[0]).strip().lower() == ON_END
        place = (
            (body.scope, step.id) if step else (ON_END_SCOPE, ON_END) if is_on_end else ELSEWHERE
        )
        optional = set(_optional(written.root))
        for path in written.root.paths:
            found[place][path] = found[place].get(path, False) or path not in optional
    return dict(found)


def _optional(root: Node) -> Iterator[str]:
    for node in root.walk():
        if isinstance(node, IsMissing):
            yield from node.paths
        elif isinstance(node, Coalesce):
            yield from (path for option in node.options[:-1] for path in option.paths)
