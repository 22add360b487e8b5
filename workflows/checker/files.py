"""Checks files and folders, and words the result for a terminal or a program."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from orchestration.core.errors import Invalid
from orchestration.core.values import decode_text
from workflows.checker.report import Report, check
from workflows.checker.worst_case import counted
from workflows.language.document import MAX_SOURCE_BYTES, SPLIT_IT, TOO_LARGE
from workflows.language.findings import Finding

SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class FileReport:
    file: str
    report: Report


def read_source(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return read_upload(file, str(path))
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise Invalid("unreadable", f"{path} cannot be read: {reason}.") from error


def read_upload(file: IO[bytes], name: str) -> str:
    raw = file.read(MAX_SOURCE_BYTES + 1)
    if len(raw) > MAX_SOURCE_BYTES:
        raise Invalid("too_large", TOO_LARGE)
    return decode_text(raw, name)


def check_files(paths: Sequence[str]) -> list[FileReport]:
    reports: dict[str, Report] = {}
    for given in paths:
        files = _files_in(Path(given)) if _is_folder(given) else [given]
        if not files:
            fix = "Name a workflow file, or a folder that holds some."
            reports[given] = _unreadable("The folder holds no .yaml, .yml or .json file.", fix)
        reports |= {file: _check_file(Path(file)) for file in files if file not in reports}
    return [FileReport(file, report) for file, report in reports.items()]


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
        for each in reports
    ]


def as_text(reports: Sequence[FileReport]) -> str:
    errors = sum(len(each.report.errors) for each in reports)
    warnings = sum(len(each.report.findings) for each in reports) - errors
    lines = [line for each in reports for line in _lines(each)]
    lines.append(
        f"Checked {counted(len(reports), 'file')}: "
        f"{counted(errors, 'error')}, {counted(warnings, 'warning')}."
    )
    return "\n".join(map(_printable, lines))


def _is_folder(path: str) -> bool:
    try:
        return Path(path).is_dir()
    except OSError:
        return False  # reading it as a file gives the reason


def _files_in(folder: Path) -> list[str]:
    """Hidden files and folders are left out: they belong to editors and version control."""
    found: list[str] = []
    failures: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=failures.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [
            str(Path(parent, name))
            for name in names
            if name.lower().endswith(SUFFIXES) and not name.startswith(".")
        ]
    # A folder that cannot be listed is passed on as if it were a file, and so is reported.
    return sorted([*found, *(failure.filename for failure in failures)])


def _check_file(path: Path) -> Report:
    try:
        return check(read_source(path))
    except Invalid as error:
        fixes = {"too_large": SPLIT_IT, "bad_encoding": "Save it as UTF-8."}
        fix = fixes.get(error.code, "Check the file's name and its permissions.")
        return _unreadable(error.detail.removesuffix(f" {fix}"), fix)


def _unreadable(message: str, fix: str) -> Report:
    return Report((Finding(code="unreadable", message=message, fix=fix),))


def _lines(checked: FileReport) -> Iterator[str]:
    for finding in checked.report.findings:
        place = f"{checked.file}:{finding.line}" if finding.line else checked.file
        step = f" at {finding.step}" if finding.step else ""
        yield f"{place}: {finding.severity} {finding.code}{step}: {finding.message}"
        yield f"    Fix: {finding.fix}"
    if checked.report.worst_case:
        yield f"{checked.file}: sound. {checked.report.worst_case.sentence()}"


def _printable(line: str) -> str:
    """Text from a file must not be able to steer the terminal."""
    return (
        line
        if line.isprintable()
        else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
    )
