"""Runs every checker rule on one workflow's text, and collects the findings."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from orchestration.core.outbound.openapi.operations import Apis, unknown_apis
from workflows.checker.deadlines import check_deadlines
from workflows.checker.expressions import (
    check_double_encoding,
    check_expressions,
    check_failed_results,
)
from workflows.checker.flow import check_flow
from workflows.checker.graph import Graph, graph_of
from workflows.checker.model_values import check_model_values
from workflows.checker.names import Site, check_request
from workflows.checker.prompts import check_approvals
from workflows.checker.recovery import check_recovery
from workflows.checker.references import check_reference
from workflows.checker.worst_case import WorstCase, worst_case
from workflows.language.definition import Workflow
from workflows.language.findings import Finding
from workflows.language.outline import BodyOutline, Outline
from workflows.language.paths import Location
from workflows.language.reader import read_outline


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...]  # in the order of the file
    workflow: Workflow | None = None  # None if there is any error
    worst_case: WorstCase | None = None

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")


def check(source: str, site: Site | None = None, *, apis: Apis = unknown_apis) -> Report:
    """Names are checked against a site only if one is given. Otherwise `apis` is asked."""
    return check_outline(read_outline(source, site.apis if site else apis), site)


def check_outline(outline: Outline, site: Site | None = None) -> Report:
    _check_names(outline, site)
    graphs = {body: graph_of(body) for body in outline.body.inwards()}
    check_failed_results(outline, graphs)
    everywhere = {step.id for _, step in outline.places.values()}
    places = {(body, step.id): at for at, (body, step) in outline.places.items()}
    in_bodies = (
        replace(found, at=_place_of(found, body, places))
        for body in graphs
        for found in _check_body(outline, body, graphs, everywhere)
    )
    findings = dict.fromkeys([*outline.findings, *in_bodies])
    report = Report(tuple(sorted(findings, key=lambda finding: finding.line or 0)))
    if report.errors or outline.workflow is None:
        return report
    by_scope = {body.scope: graph for body, graph in graphs.items()}
    return Report(report.findings, outline.workflow, worst_case(outline.workflow, by_scope))


def _place_of(
    found: Finding, body: BodyOutline, places: Mapping[tuple[BodyOutline, str], Location]
) -> Location:
    """A fault in a body's `start` belongs to the step that holds the body."""
    homes = (places.get((each, found.step or "")) for each in body.outwards())
    return next(filter(None, homes), ())


def _check_names(outline: Outline, site: Site | None) -> None:
    for reference in outline.references:
        check_reference(outline, reference)
    check_expressions(outline)
    for _, request in outline.requests():
        check_request(outline, request)
        check_double_encoding(outline, request)
    check_model_values(outline)
    check_approvals(outline)
    if site:
        site.check(outline)


def _check_body(
    outline: Outline,
    body: BodyOutline,
    graphs: Mapping[BodyOutline, Graph],
    everywhere: Collection[str],
) -> Iterator[Finding]:
    graph = graphs[body]
    yield from check_flow(
        graph, outline.speller, body.holder.id if body.holder else None, everywhere
    )
    yield from check_recovery(body, graph)
    yield from check_deadlines(body, graphs, outline.deadline)
    looping = {name for loop in graph.endless_loops for name in loop}
    for name, step in body.steps.items():
        if name not in looping and (finding := step.incomplete_limit()):
            yield finding
