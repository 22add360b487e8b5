"""The model-labelled responses in the .jsonl files beside this one."""

import json
from pathlib import Path

import pytest

from orchestration.core.outbound.soft_errors import detect


def cases():
    for path in sorted(Path(__file__).parent.glob("*.jsonl")):
        for line in path.read_text(encoding="utf-8").splitlines():
            case = json.loads(line)
            yield pytest.param(case, id=f"{path.stem}: {case['why']}")


@pytest.mark.parametrize("case", list(cases()))
def test_a_response_is_judged_as_labelled(case):
    error = detect(case["body"], content_type=case["content_type"])
    assert (error.kind if error else None) == case["kind"], error
