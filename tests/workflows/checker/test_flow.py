import pytest

from tests.workflows.checker.writing import READ, errors, limit, source, warnings
from workflows.checker import check

POLL = "a: {if: input.ready, then: done, else: b, unknown: b}"


def loops(*steps):
    findings = check(source(*steps)).findings
    return [each.steps for each in findings if each.code == "unbounded-loop"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param([POLL, "b: {wait: 1m, next: a}"], [("a", "b")], id="no limit"),
        pytest.param([POLL, f"b: {{wait: 1m, next: a, {limit(3)}}}"], [], id="limited"),
        pytest.param(
            [POLL, f"b: {{wait: 1m, next: a, {limit(3, 'a')}}}"],
            [("a", "b")],
            id="the limit leads back",
        ),
        pytest.param(
            [
                f"a: {{wait: 1m, next: done, {limit(1, 'b')}}}",
                f"b: {{wait: 1m, next: done, {limit(1, 'a')}}}",
            ],
            [("a", "b")],
            id="only limits",
        ),
        pytest.param(
            [
                "a: {if: input.x, then: done, else: b, unknown: a}",
                f"b: {{wait: 1m, next: a, {limit(3)}}}",
            ],
            [("a",)],
            id="a way round the limit",
        ),
        pytest.param(
            [
                f"a: {{wait: 1m, next: b, {limit(1)}}}",
                "b: {if: input.x, then: c, else: b, unknown: b}",
                "c: {if: input.x, then: done, else: c, unknown: c}",
            ],
            [("b",), ("c",)],
            id="behind a limited step",
        ),
        pytest.param(["a: {end: failed}", "b: {wait: 1m, next: b}"], [], id="never reached"),
    ],
)
def test_loops(steps, expected):
    assert loops(*steps) == expected


@pytest.mark.parametrize("bound", ["visits: 3", "within: 1d"])
def test_half_a_limit_does_not_count(bound):
    (finding,) = check(
        source(POLL, f"b: {{wait: 1m, next: a, limit: {{{bound}, then: done}}}}")
    ).errors
    assert (finding.code, finding.step) == ("unbounded-loop", "b")
    assert "does not count" in finding.message


def test_the_fix_names_a_step_where_one_limit_is_enough():
    steps = [
        "a: {if: input.x, then: done, else: b, unknown: c}",
        "b: {wait: 1m, next: a}",
        "c: {block: Help, next: a}",
    ]
    assert errors(*steps) == [("unbounded-loop", "a")]


def test_a_trap_is_named_but_not_the_way_to_it():
    steps = ["a: {wait: 1m, next: b}", "b: {wait: 1m, next: c}", "c: {wait: 1m, next: b}"]
    assert errors(*steps) == [("dead-end", "b"), ("dead-end", "c"), ("unbounded-loop", "b")]


def test_a_broken_step_hides_no_fault_behind_it():
    steps = ["a: nonsense", "b: {if: input.x, then: done, else: b, unknown: gone}"]
    assert errors(*steps) == [("invalid", "a"), ("unbounded-loop", "b"), ("unknown-step", "b")]
    assert warnings("unreachable", *steps) == []


def test_unreachable_steps():
    assert warnings("unreachable", "a: {wait: 1m, next: done}", "b: {end: failed}") == ["b"]
    assert warnings("unreachable", "a: {wait: 1m, next: dome}") == []


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param(["a: {wait: 65m, next: done}"], ["a"], id="one wait"),
        pytest.param(["a: {wait: 59m, next: done}"], [], id="fits"),
        pytest.param(
            ["a: {approve: Pay, timeout: 2h, approved: done, rejected: done, on_timeout: done}"],
            ["a"],
            id="approval",
        ),
        pytest.param(
            ["a: {wait: 40m, next: b}", "b: {wait: 40m, next: c}", "c: {wait: 1m, next: done}"],
            ["b"],
            id="a sum",
        ),
        pytest.param(
            [
                "a: {if: input.x, then: b, else: c, unknown: c}",
                "b: {wait: 40m, next: done}",
                "c: {wait: 40m, next: done}",
            ],
            [],
            id="different paths",
        ),
        pytest.param([POLL, f"b: {{wait: 10m, next: a, {limit(9)}}}"], ["b"], id="laps"),
        pytest.param(
            [POLL, f"b: {{wait: 10m, next: a, {limit(9, within='30m')}}}"], [], id="laps in time"
        ),
        pytest.param(
            [POLL, f"b: {{wait: 10m, next: a, {limit(3, within='5m')}}}"], ["b"], id="one lap only"
        ),
        pytest.param(
            [f"a: {{{READ}, retry: {{delay: 5m, within: 1m}}, next: done}}"], ["a"], id="no retry"
        ),
    ],
)
def test_deadline_conflicts(steps, expected):
    assert warnings("deadline-conflict", *steps, top="deadline: 1h") == expected
