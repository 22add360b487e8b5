"""A workflow drawn as SVG, with the path of one run marked on it if there is one."""

from workflows.graph.describe import describe
from workflows.graph.overlay import Mark, Overlay
from workflows.graph.svg import render
from workflows.graph.trace import Trace
from workflows.language.definition import Workflow

__all__ = ["Mark", "Overlay", "Trace", "draw"]


def draw(workflow: Workflow, trace: Trace | None = None, overlay: Overlay | None = None) -> str:
    """One `<svg>` element, safe to put in a page as it is or to save as a file."""
    return render(describe(workflow), trace, overlay)
