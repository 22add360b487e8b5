"""Checker rules on expressions: unknown functions, wrong types, and results that are absent."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import networkx as nx

from orchestration.core.errors import Invalid
from orchestration.core.outbound.http_arguments import is_json_lines, media_type_of
from workflows.checker.graph import Graph
from workflows.language import templates
from workflows.language.expressions import checks, nodes
from workflows.language.expressions.checks import shape_of
from workflows.language.expressions.shapes import Shape
from workflows.language.expressions.values import kind_of
from workflows.language.outline import BodyOutline, Outline, Reference, RequestOutline, StepOutline
from workflows.language.paths import Location, split
from workflows.language.spelling import code, keyword
from workflows.language.steps.call import Call


def reads_the_input(outline: Outline, at: Location) -> bool:
    """Whether `input` is a run's input there. To a webhook that posts an event, it is the event."""
    return not any(
        outline.webhook_settings[hook.text].event and at[: len(hook.at) - 1] == hook.at[:-1]
        for hook in outline.webhooks
    )


class DataShapes:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._by_body = {outline.body: {"input": Shape.from_schema(outline.input_schema)}}
        for body in outline.body.inwards():  # each comes after the one around it
            if body.outer and body.holder:
                names = self._by_body[body] = dict(self._by_body[body.outer])
                if body.holder.kind == "for_each":
                    items = (
                        shape_of(body.holder.items.root, names) if body.holder.items else Shape()
                    )
                    names["item"] = items.item().unsure()
        self._variables = self._read_variables()

    def at(self, place: Location) -> dict[str, Shape]:
        if keyword(str(place[0])) == "triggers":
            # A trigger also sees deliveries that are not meant to fit the schema, so only a slip
            # in a declared name is worth a warning.
            declared = self._by_body[self._outline.body]["input"].fields
            is_for_runs = reads_the_input(self._outline, place)
            return {"input": Shape(fields=dict.fromkeys(declared, Shape()))} if is_for_runs else {}
        return self._by_body[self._outline.step_at(place)[0]] | {"vars": self._variables}

    def _read_variables(self) -> Shape:
        """A variable may hold what any `set` gives it."""
        variables: dict[str, Shape] = {}
        for body, step in self._outline.places.values():
            for name, value in step.variables.items():
                shape = self._of_value(value, body)
                variables[name] = variables.get(name, shape).union(shape)
        return Shape(frozenset({"object"}), fields=variables, is_sure=False)

    def _of_value(self, value: Any, body: BodyOutline) -> Shape:
        if isinstance(value, str) and (alone := templates.sole_expression(value)):
            return shape_of(alone.root, self._by_body[body])
        if value is None:  # it holds the place of what a person will supply
            return Shape()
        return Shape(frozenset({kind_of(value)}), examples=(value,))


def check_expressions(outline: Outline) -> None:
    known, defaulted = DataShapes(outline), [split(path) for path in outline.defaults]
    # A closed schema's own rule has refused these paths already.
    refused = {
        each.at
        for each in outline.findings
        if each.code == "bad-reference" and each.severity == "error"
    }
    for written in outline.expressions:
        names = known.at(written.at)
        for fault in checks.check(written.root, names, outline.speller, written.gives, defaulted):
            if fault.is_error or fault.code != "bad-reference" or written.at not in refused:
                outline.report(
                    fault.code,
                    fault.message,
                    fault.fix,
                    at=written.at,
                    step=written.step,
                    severity="error" if fault.is_error else "warning",
                )


def check_double_encoding(outline: Outline, request: RequestOutline) -> None:
    """Warns of data that is encoded by hand where `http` will encode it again."""
    if request.action.text != "http" or request.arguments is None:
        return
    for at, message, fix in _encoded_twice(request.arguments):
        place, step = request.locate(at), request.action.step
        outline.report("encoded-twice", message, fix, at=place, step=step, severity="warning")


def _encoded_twice(arguments: Mapping[str, Any]) -> Iterator[tuple[Location, str, str]]:
    body, media_type = arguments.get("body"), media_type_of(arguments) or "json"
    is_json = "json" in media_type and not is_json_lines(media_type)
    if (
        is_json
        and isinstance(body, str)
        and re.match(r'\s*(\{\s*"|\[\s*["{])', body)
        and not templates.is_json_template(body)
    ):
        message = "This text is not valid JSON, so it would be sent as one quoted string."
        yield ("body",), message, "Mend it, or write the body as a mapping or a list."
    is_form = "form-urlencoded" in media_type and isinstance(body, dict)
    for name in ("query", "form", "body") if is_form else ("query", "form"):
        for at, text in templates.texts_in(arguments.get(name), (name,)):
            if _function_of(text) == "url_encode":
                yield (
                    at,
                    "This is encoded when it is sent, so it would be encoded twice.",
                    "Leave out `url_encode`.",
                )


def _function_of(text: str) -> str:
    """The function that a text calls, if it is that one placeholder."""
    alone = templates.sole_expression(text)
    return alone.root.function if alone and isinstance(alone.root, nodes.Call) else ""


def check_failed_results(outline: Outline, graphs: Mapping[BodyOutline, Graph]) -> None:
    """Warns of reading `steps.ID` where that call can only have failed."""

    @cache
    def only_after_failure(body: BodyOutline, name: str) -> set[str]:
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
