from datetime import timedelta

import pytest

from orchestration.core.errors import Invalid
from orchestration.core.queue.retry import RetryPolicy
from workflows.language.definition import Limit
from workflows.language.reader import load
from workflows.language.steps.approve import Approve
from workflows.language.steps.block import Block
from workflows.language.steps.end import End
from workflows.language.steps.set import Set
from workflows.language.steps.switch import If
from workflows.language.steps.wait import Wait

HEAD = "name: test\nowner: ops\nstart: a\nsteps:\n  done: {end: succeeded}\n"
HOUR = timedelta(hours=1)


def step(text):
    return load(f"{HEAD}  a: {text}\n").steps["a"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{wait: 1 Hour, Next: done}", Wait(id="a", duration=HOUR, next="done")),
        ("{wait: 1h, next: 1.10}", Wait(id="a", duration=HOUR, next="1.10")),
        ("{set: {n: 1}, next: done}", Set(id="a", values={"n": 1}, next="done")),
        ("{end: ' Failed', output: [1]}", End(id="a", status="failed", output=[1])),
        (
            "{block: Help, owner: sales, next: done, limit: {visits: 2, within: 1h, then: done}}",
            Block(
                id="a",
                text="Help",
                next="done",
                owner="sales",
                limit=Limit(visits=2, within=HOUR, then="done"),
            ),
        ),
        (
            "{approve: Pay, timeout: 1h, approved: x, rejected: y, on timeout: z}",
            Approve(id="a", text="Pay", timeout=HOUR, approved="x", rejected="y", on_timeout="z"),
        ),
    ],
)
def test_steps(text, expected):
    assert step(text) == expected


def test_branches():
    single = step("{if: true, then: x, else: y, unknown: z}")
    assert isinstance(single, If)
    assert single.exits() == [("then", "x"), ("else", "y"), ("unknown", "z")]
    cases = "[{when: input.a, then: w}, {when: input.b, then: x}]"
    switch = step(f"{{switch: {cases}, else: y, unknown: z}}")
    assert [(case.when.text, case.then) for case in switch.cases] == [
        ("input.a", "w"),
        ("input.b", "x"),
    ]


def test_a_call_takes_defaults_for_what_it_leaves_out():
    call = step(
        "{call: HTTP, with: {connection: c}, read: true, retry: {delay: 1h}, on_failure: Escalate,"
        " verify: {call: http, with: {connection: v}, found: result.ok},"
        " fallback: [{call: http, with: {connection: f}, expect: result.ok}], next: done}"
    )
    assert (call.request.action, call.on_failure, call.idempotent) == ("http", "escalate", False)
    assert call.request.arguments == {"connection": "c", "read": True}
    assert (call.retry, call.timeout) == (RetryPolicy(delay=HOUR), timedelta(seconds=30))
    assert (call.verify.after, call.verify.request.connection) == (HOUR, "v")
    assert [(each.connection, each.expect.text) for each in call.fallbacks] == [("f", "result.ok")]


def test_no_graph_reference_or_argument_rule_is_applied():
    assert step("{call: retired, with: {x: '{{ nowhere.y }}'}, next: a}").next == "a"


@pytest.mark.parametrize(
    "text",
    [
        "{wait: soon, next: done}",
        "{if: true, then: done}",
        "{wait: 1h, next: done, limit: {visits: 2, then: done}}",
        "{wait: [",
    ],
)
def test_what_is_malformed_is_refused_with_its_line(text):
    with pytest.raises(Invalid, match="line 6"):
        step(text)
