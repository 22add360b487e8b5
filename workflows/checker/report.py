"""Runs every rule on one workflow's text."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from workflows.checker.arguments import check_request
from workflows.checker.deadlines import check_deadlines
from workflows.checker.flow import check_flow
from workflows.checker.graph import Graph, graph_of
from workflows.checker.recovery import check_recovery
from workflows.checker.references import check_connection, check_reference, check_team
from workflows.checker.worst_case import WorstCase, worst_case
from workflows.language.definition import Workflow
from workflows.language.findings import Finding
from workflows.language.outline import Body, Outline
from workflows.language.reading import read_outline


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...]  # in the order of the file
    workflow: Workflow | None = None  # None if there is any error
    worst_case: WorstCase | None = None

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")


def check(
    source: str,
    *,
    teams: Collection[str] | None = None,
    connections: Collection[str] | None = None,
) -> Report:
    """Teams and connections are checked only when they are given."""
    outline = read_outline(source)
    _check_names(outline, teams, connections)
    graph = graph_of(outline.body)
    findings = dict.fromkeys([*outline.findings, *_check_body(outline, outline.body, graph)])
    report = Report(tuple(sorted(findings, key=lambda finding: finding.line or 0)))
    if report.errors or outline.workflow is None:
        return report
    return Report(report.findings, outline.workflow, worst_case(outline.workflow, graph))


def _check_names(
    outline: Outline, teams: Collection[str] | None, connections: Collection[str] | None
) -> None:
    for reference in outline.references:
        check_reference(outline, reference)
    for step in outline.body.steps.values():
        for request in step.requests:
            check_request(outline, request)
            if connections is not None:
                check_connection(outline, request, connections)
    if teams is not None:
        for team in outline.teams:
            check_team(outline, team, teams)


def _check_body(outline: Outline, body: Body, graph: Graph) -> Iterator[Finding]:
    yield from check_flow(graph, outline.speller)
    yield from check_recovery(body, graph)
    yield from check_deadlines(body, graph, outline.deadline)
    looping = {name for loop in graph.endless_loops for name in loop}
    for name, step in body.steps.items():
        if name not in looping and (finding := step.incomplete_limit()):
            yield finding
