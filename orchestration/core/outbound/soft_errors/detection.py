import json
from collections.abc import Sequence

from orchestration.core.outbound.http_arguments import SoftErrorRule
from orchestration.core.outbound.soft_errors.verdict import SoftError


def detect(
    body: str, *, content_type: str = "", rules: Sequence[SoftErrorRule] = ()
) -> SoftError | None:
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        return None
    if isinstance(data, dict) and (data.get("ok") is False or data.get("errors")):
        return SoftError("persistent", explain(body))
    return None


def out_of_credit(status: int, body: str) -> bool:
    return "insufficient_quota" in body


def explain(body: str, content_type: str = "") -> str:
    return " ".join(body.split())[:200]
