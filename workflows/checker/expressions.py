"""Rules on expressions: their functions and types, and results that cannot be there."""

from collections.abc import Mapping
from functools import cache

import networkx as nx

from orchestration.core.errors import Invalid
from workflows.checker.graph import Graph
from workflows.language.definition import Call
from workflows.language.expressions import checking
from workflows.language.outline import Body, Outline, Reference, StepOutline
from workflows.language.paths import Location, split
from workflows.language.spelling import code


def check_expressions(outline: Outline) -> None:
    for written in outline.expressions:
        # A trigger also sees deliveries that are not meant to fit the schema.
        schema = None if written.at[0] == "triggers" else outline.input_schema
        for fault in checking.check(written.root, schema, outline.speller, written.gives):
            outline.report(
                fault.code,
                fault.message,
                fault.fix,
                at=written.at,
                step=written.step,
                severity="error" if fault.is_error else "warning",
            )


def check_failed_results(outline: Outline, graphs: Mapping[Body, Graph]) -> None:
    """Warns of reading `steps.ID` where that call can only have failed."""

    @cache
    def only_after_failure(body: Body, name: str) -> set[str]:
        call, flow = body.steps[name], graphs[body].flow
        ways = {each.label: each.target for each in call.exits if each.target in flow}
        if not _leaves_no_result(call) or not ways.keys() >= {"next", "on_failure"}:
            return set()
        failed, succeeded = (
            {ways[way], *nx.descendants(flow, ways[way])} for way in ("on_failure", "next")
        )
        return failed - succeeded - {name}

    for reference in outline.references:
        if not reference.text.startswith("steps") or len(path := _segments(reference)) < 2:
            continue
        name, (body, reader) = str(path[1]), outline.step_at(reference.at)
        while name not in body.steps and body.outer:
            body, reader = body.outer, body.holder
        if (
            path[0] == "steps"
            and reader
            and name in body.steps
            and reader.id in only_after_failure(body, name)
        ):
            outline.report(
                "failed-result",
                f"{code(reference.text)}: here {code(name)} can only have failed.",
                f"Did you mean {code(reference.text.replace('steps', 'failures', 1))}?",
                at=reference.at,
                step=reference.step,
                severity="warning",
            )


def _leaves_no_result(call: StepOutline) -> bool:
    """An answer that fails `expect` is kept as the step's result."""
    if not isinstance(call.step, Call):
        return False
    return not any(request.expect for request in (call.step.request, *call.step.fallbacks))


def _segments(reference: Reference) -> Location:
    try:
        return split(reference.text)
    except Invalid:
        return ()
