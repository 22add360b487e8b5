"""Checks files and folders, whether they hold our workflows or those of another tool."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestration.core.errors import Invalid
from orchestration.core.util.values import decode_text
from workflows.checker.report import Report, check
from workflows.foreign.formats import recognise
from workflows.foreign.model import Reading
from workflows.foreign.rules import Verdict, judge
from workflows.language.document import MAX_SOURCE_BYTES, SPLIT_IT, TOO_LARGE
from workflows.language.findings import Finding, Unusable

SUFFIXES = (".yaml", ".yml", ".json", ".asl", ".bpmn", ".bpmn2", ".bpmn20.xml", ".bpmn.xml")


@dataclass(frozen=True)
class FileReport:
    file: str
    report: Report
    # Of another tool's file:
    reading: Reading | None = None
    verdicts: Sequence[Verdict] = ()

    @property
    def accepted(self) -> list[Finding]:
        return [each.finding for each in self.verdicts if each.finding.accepted is not None]


def read_bytes(path: Path) -> bytes:
    """One byte past the limit at most."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise Invalid("unreadable", f"{path} cannot be read: {reason}.") from error


def read_source(path: Path) -> str:
    return _text_of(read_bytes(path), str(path))


def read_own(raw: bytes, name: str) -> str:
    """The text of a file that is to be run or edited, which another tool's cannot be."""
    if reading := check_foreign(raw, name).reading:
        detail = f"{name} is for {reading.tool.name}. It can be checked and drawn, but not run."
        raise Invalid("foreign_file", detail)
    return _text_of(raw, name)


def _text_of(raw: bytes, name: str) -> str:
    if len(raw) > MAX_SOURCE_BYTES:
        raise Invalid("too_large", TOO_LARGE)
    return decode_text(raw, name)


def check_foreign(raw: bytes, name: str) -> FileReport:
    """For a file of our own, the report is empty."""
    try:
        reading = recognise(raw, name) if len(raw) <= MAX_SOURCE_BYTES else None
    except Unusable as error:
        return FileReport(name, Report((error.finding,)))
    verdicts = judge(reading) if reading else []
    standing = tuple(each.finding for each in verdicts if each.finding.accepted is None)
    return FileReport(name, Report(standing), reading, verdicts)


def check_content(
    raw: bytes, name: str, load_actions: Callable[[], None] = lambda: None
) -> FileReport:
    """`load_actions` is called for a file of our own, whose calls are checked against them."""
    try:
        foreign = check_foreign(raw, name)
        if foreign.reading or foreign.report.findings:
            return foreign
        load_actions()
        return FileReport(name, check(_text_of(raw, name)))
    except Invalid as error:
        return _refused(name, error)


def check_files(
    paths: Sequence[str], load_actions: Callable[[], None] = lambda: None
) -> list[FileReport]:
    reports: dict[str, FileReport] = {}
    for given in paths:
        files = files_in(Path(given)) if is_folder(given) else [given]
        if not files:
            fix = "Name a workflow file, or a folder that holds some."
            reports[given] = _unreadable(
                given, "The folder holds no .yaml, .yml, .json or .bpmn file.", fix
            )
        reports |= {file: _check_file(file, load_actions) for file in files if file not in reports}
    return list(reports.values())


def is_folder(path: str) -> bool:
    try:
        return Path(path).is_dir()
    except OSError:
        return False  # reading it as a file gives the reason


def test_files(path: str) -> list[str]:
    return files_in(Path(path), are_tests=True) if is_folder(path) else [path]


def files_in(folder: Path, *, are_tests: bool = False) -> list[str]:
    """Hidden files and folders are left out: they belong to editors and version control."""
    found: list[str] = []
    failures: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=failures.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [
            str(Path(parent, name))
            for name in names
            if name.lower().endswith(SUFFIXES) and not name.startswith(".")
            if name.lower().endswith((".test.yaml", ".test.yml", ".test.json")) == are_tests
        ]
    # A folder that cannot be listed is passed on as if it were a file, and so is reported.
    return sorted([*found, *(failure.filename for failure in failures)])


def _check_file(file: str, load_actions: Callable[[], None]) -> FileReport:
    try:
        return check_content(read_bytes(Path(file)), file, load_actions)
    except Invalid as error:
        return _refused(file, error)


def _refused(file: str, error: Invalid) -> FileReport:
    fixes = {
        "too_large": f"{SPLIT_IT} In n8n, unpin its data first.",
        "bad_encoding": "Save it as UTF-8.",
    }
    fix = fixes.get(error.code, "Check the file's name and its permissions.")
    return _unreadable(file, error.detail.removesuffix(f" {fix}"), fix)


def _unreadable(file: str, message: str, fix: str) -> FileReport:
    return FileReport(file, Report((Finding(code="unreadable", message=message, fix=fix),)))
