import pytest

from tests.workflows.checker.writing import READ, WRITE, limit, source
from workflows.checker import check

RETRY = "timeout: 10s, retry: {attempts: 2, within: 100s}"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param(["a: {wait: 1m, next: done}"], (2, 0, 60), id="wait"),
        pytest.param(
            [f"a: {{{READ}, retry: {{attempts: 1}}, on_failure: escalate, next: done}}"],
            (2, 1, 30),
            id="one send",
        ),
        pytest.param([f"a: {{{READ}, {RETRY}, next: done}}"], (2, 4, 240), id="review"),
        pytest.param(
            [f"a: {{{READ}, {RETRY}, fallback: [{{{READ}}}], on_failure: done, next: done}}"],
            (2, 4, 240),
            id="fallback",
        ),
        pytest.param(
            [
                f"a: {{{WRITE}, {RETRY}, on_failure: done, next: done,"
                f" verify: {{{READ}, found: result.body, after: 5s}}}}"
            ],
            (2, 2 + 4, 120 + 2 * (5 + 120)),
            id="verify",
        ),
        pytest.param(
            [
                "a: {if: input.x, then: b, else: c, unknown: done}",
                "b: {wait: 1h, next: done}",
                "c: {wait: 1m, next: d}",
                "d: {block: Help, next: done}",
            ],
            (4, 0, 3600),
            id="each figure takes its own worst path",
        ),
        pytest.param(
            [
                "a: {if: input.x, then: done, else: b, unknown: b}",
                f"b: {{wait: 1m, next: a, {limit(3)}}}",
            ],
            (8, 0, 180),
            id="loop",
        ),
        pytest.param([f"a: {{wait: 1m, next: done, {limit(9)}}}"], (2, 0, 60), id="no loop"),
        pytest.param(
            [f"a: {{wait: 1m, next: a, {limit(100, within='5m')}}}"], (101, 0, 360), id="within"
        ),
    ],
)
def test_worst_case(steps, expected):
    worst = check(source(*steps)).worst_case
    assert (worst.steps, worst.calls, worst.seconds) == expected


def test_the_deadline_caps_the_time():
    worst = check(source(f"a: {{{READ}, next: done}}", top="deadline: 10m")).worst_case
    assert worst.as_json() == {"steps": 2, "calls": 6, "seconds": 630, "deadline_seconds": 600}
    assert "2 steps, makes 6 calls and takes 10m 30s" in worst.sentence()
    assert "the 10m deadline" in worst.sentence()
