"""A workflow drawn as SVG, with the path of one run marked on it if there is one."""

from workflows.graph.describe import describe
from workflows.graph.diagram import Mark, Overlay, Trace
from workflows.graph.svg import render
from workflows.language.definition import Workflow

__all__ = ["Mark", "Overlay", "Trace", "draw"]


def draw(workflow: Workflow, trace: Trace | None = None, overlay: Overlay | None = None) -> str:
    """One `<svg>` element, safe to put in a page as it is or to save as a file."""
    return render(describe(workflow), trace, overlay)
