"""Findings as SARIF 2.1.0, which code-scanning services and editors read."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from workflows.checker.files import FileReport
from workflows.graph.faults import title_of
from workflows.language.findings import Finding


def as_sarif(reports: Sequence[FileReport]) -> dict[str, Any]:
    found = [
        (each.file, one) for each in reports for one in (*each.report.findings, *each.accepted)
    ]
    titles = {finding.code: title_of(finding) for _, finding in found}
    rules = [{"id": code, "shortDescription": {"text": titles[code]}} for code in sorted(titles)]
    run = {
        "tool": {"driver": {"name": "opsconsole", "rules": rules}},
        "artifacts": [{"location": {"uri": _uri(each.file)}} for each in reports],
        "results": [_result(file, finding) for file, finding in found],
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _uri(file: str) -> str:
    path = Path(file)
    if path.is_absolute() and not path.is_relative_to(Path.cwd()):
        return path.as_uri()
    return quote(os.fsencode(path.relative_to(Path.cwd()) if path.is_absolute() else path))


def _result(file: str, finding: Finding) -> dict[str, Any]:
    where = {"artifactLocation": {"uri": _uri(file)}, "region": {"startLine": finding.line or 1}}
    step = {"logicalLocations": [{"name": finding.step}]} if finding.step else {}
    # Without the line, so that a finding stays the same one when the file shifts around it.
    identity = ascii((_uri(file), finding.code, finding.step, finding.message))
    text = f"{finding.step}: " * bool(finding.step) + f"{finding.message} Fix: {finding.fix}"
    result = {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": {"text": re.sub(r"[\[\]]", r"\\\g<0>", text)},  # brackets would make links
        "locations": [{"physicalLocation": where, **step}],
        "partialFingerprints": {"finding/v1": hashlib.sha256(identity.encode()).hexdigest()},
    }
    if finding.accepted is not None:
        result["suppressions"] = [{"kind": "inSource", "justification": finding.accepted}]
    return result
