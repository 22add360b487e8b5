"""Tries soft-error detection on a file of saved responses."""

import json
from pathlib import Path
from typing import Any

from orchestration.core import files
from orchestration.core.errors import Invalid
from orchestration.core.outbound import soft_errors
from orchestration.core.outbound.http_arguments import soft_error_rules
from orchestration.core.values import MAX_MESSAGE_BYTES, make_storable


def classify_file(path: Path, setting: Any) -> list[dict[str, Any]]:
    rules = soft_error_rules(setting)
    rows = []
    for number, line in files.read_lines(path):
        status, content_type, body = _response(line, f"{path}, line {number}")
        found = None
        if rules is not None and 200 <= status < 300:
            found = soft_errors.detect(body, content_type=content_type, rules=rules)
        rows.append(
            {
                "line": number,
                "soft_error": found is not None,
                "kind": found and found.kind,
                "reason": found and make_storable(found.reason)[0],
            }
        )
    return rows


def _response(line: str, where: str) -> tuple[int, str, str]:
    shape = 'Each line must be one JSON object, like {"status": 200, "body": "..."}.'
    try:
        saved = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise Invalid("bad_json", f"{where} is not valid JSON. {shape}") from error
    fields = (
        {name.strip().lower(): value for name, value in saved.items()}
        if isinstance(saved, dict)
        else {}
    )
    if "body" not in fields:
        raise Invalid("bad_response", f"{where} has no `body`. {shape}")
    try:
        status = int(fields.get("status", 200))
    except (TypeError, ValueError, OverflowError) as error:
        raise Invalid("bad_response", f"{where}: `status` must be a number.") from error
    body = fields["body"] if isinstance(fields["body"], str) else json.dumps(fields["body"])
    if len(body) > MAX_MESSAGE_BYTES:
        raise Invalid("too_large", f"{where}: the body is larger than the limit of 1 MB.")
    return status, str(fields.get("content_type") or ""), body
