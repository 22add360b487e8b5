"""Words a check's result for a terminal or a program."""

from collections.abc import Iterator, Sequence
from typing import Any

from orchestration.core.util.words import counted
from workflows.checker.files import FileReport
from workflows.foreign.model import Tool
from workflows.foreign.rules import MARKER


def exit_code(reports: Sequence[FileReport]) -> int:
    errors = [finding for each in reports for finding in each.report.errors]
    return 2 if any(finding.code == "unreadable" for finding in errors) else int(bool(errors))


def as_json(reports: Sequence[FileReport]) -> list[dict[str, Any]]:
    return [
        {
            "file": each.file,
            "findings": [finding.as_json() for finding in each.report.findings],
            "worst_case": each.report.worst_case and each.report.worst_case.as_json(),
        }
        | (
            {"tool": each.reading.tool.name, "accepted": [one.as_json() for one in each.accepted]}
            if each.reading
            else {}
        )
        for each in reports
    ]


def as_text(reports: Sequence[FileReport]) -> str:
    errors = sum(len(each.report.errors) for each in reports)
    warnings = sum(len(each.report.findings) for each in reports) - errors
    lines = [line for each in reports for line in _lines(each)]
    accepted = sum(len(each.accepted) for each in reports)
    tools = {each.reading.tool for each in reports if each.reading and each.report.findings}
    lines += [how_to_accept(tool) for tool in sorted(tools, key=lambda tool: tool.name)]
    lines.append(
        f"Checked {counted(len(reports), 'file')}: "
        f"{counted(errors, 'error')}, {counted(warnings, 'warning')}"
        + f", {accepted} accepted" * bool(accepted)
        + "."
    )
    return "\n".join(map(_printable, lines))


def how_to_accept(tool: Tool) -> str:
    return f"To accept a finding in {tool.name}, write `{MARKER}` in {tool.notes}."


def _lines(checked: FileReport) -> Iterator[str]:
    for finding in checked.report.findings:
        place = f"{checked.file}:{finding.line}" if finding.line else checked.file
        step = f" at {finding.step}" if finding.step else ""
        yield f"{place}: {finding.severity} {finding.code}{step}: {finding.message}"
        yield f"    Fix: {finding.fix}"
    if checked.reading and not checked.report.findings:
        yield f"{checked.file}: nothing found ({checked.reading.tool.name})."
    if checked.report.worst_case:
        yield f"{checked.file}: sound. {checked.report.worst_case.sentence()}"


def _printable(line: str) -> str:
    """Text from a file must not be able to steer the terminal."""
    return (
        line
        if line.isprintable()
        else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
    )
