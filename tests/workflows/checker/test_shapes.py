"""Each malformed thing is one finding, with its place and a fix."""

import json

import pytest

from tests.workflows.checker.writing import FIRST_STEP_LINE, READ, WRITE, errors, source, warnings
from workflows.checker import Site, check

APPROVE = "approve: Pay, approved: done, rejected: done"
BRANCHES = "then: done, else: done, unknown: done"


def call(more, request=READ):
    return f"{{{request}, {more}, next: done}}"


def http(arguments):
    return f"{{call: http, with: {{{arguments}}}, next: done}}"


@pytest.mark.parametrize(
    ("step", "code", "words"),
    [
        ("{if: input.x, then: done, unknown: done}", "missing-else", "`else: STEP`"),
        ("{if: input.x, then: done, else: done, unknown: }", "missing-unknown", "`unknown: STEP`"),
        ("{switch: [{when: input.x, then: done}], unknown: done}", "missing-else", "else"),
        ("{switch: [{when: input.x}], else: done, unknown: done}", "dead-end", "`then: STEP`"),
        ("{switch: [], else: done, unknown: done}", "invalid", "no cases"),
        ("{switch: [done], else: done, unknown: done}", "invalid", "Item 1"),
        ("{wait: 1m}", "dead-end", "`next: STEP`"),
        ("{wait: 1m, next: dome}", "unknown-step", "Did you mean `done`?"),
        ("{wait: 1m, next: [done]}", "invalid", "must be text"),
        ("{wait: 1m, nxt: done}", "invalid", "Did you mean `next`?"),
        ("{wait: 1m, next: done, Next: done}", "invalid", "Duplicate"),
        ("{wait: 5, next: done}", "invalid", "a number and a unit"),
        ("{wait: 9999d, next: done}", "invalid", "3650d"),
        ("{wiat: 1m, next: done}", "invalid", "Did you mean `wait`?"),
        ("{wait: 1m, block: Help, next: done}", "invalid", "one thing"),
        ("{next: done}", "invalid", "what to do"),
        ("done", "invalid", "must be a mapping"),
        ("*other", "invalid", "aliases"),
        ("{block: {{ input.x }}, next: done}", "invalid", "in quotes"),
        ("{block: '{{ input.x | upper }}', next: done}", "invalid", "There are no filters"),
        ("{set: {a.b: 1}, next: done}", "invalid", "plain names"),
        ("{set: {a: {'{{ input.k }}': 1}}, next: done}", "invalid", "only values"),
        ("{end: succeded}", "invalid", "Did you mean `succeeded`?"),
        ("{end: failed, next: done}", "invalid", "not a key"),
        (f"{{if: input.x >, {BRANCHES}}}", "invalid", "ends too early"),
        (f"{{{APPROVE}, on_timeout: done}}", "unbounded-wait", "`timeout: 2d`"),
        (f"{{{APPROVE}, timeout: 1d}}", "unbounded-wait", "`on_timeout: STEP`"),
        ("{wait: 1m, next: done, limit: {visits: 2, then: done}}", "invalid", "no `within`"),
        ("{wait: 1m, next: a, limit: {visits: 2, within: 1h}}", "invalid", "no `then`"),
        ("{wait: 1m, next: a, limit: {visits: 0, within: 1h, then: done}}", "invalid", "from 1"),
        ("{wait_for: paid, next: done, on_timeout: done}", "unbounded-wait", "no `timeout`"),
        ("{wait_for: paid, next: done, timeout: 1h}", "unbounded-wait", "no `on_timeout`"),
        (call("undo: {call: http}"), "invalid", "`http` needs `connection`"),
        (call("timeout: 0s"), "invalid", "longer than 0s"),
        (call("timeout: 11m"), "invalid", "limit of 10m"),
        (call("retry: 3"), "invalid", "attempts: 3"),
        (call("retry: {attempts: 101}"), "invalid", "1 to 100"),
        (call("retry: {attempts: true}"), "invalid", "1 to 100"),
        (call("retry: {backoff: 0.5}"), "invalid", "at least 1"),
        (call("idempotent: maybe"), "invalid", "true or false"),
        (call("on_failure: reveiw"), "unknown-step", "Did you mean `review`?"),
        (call(f"verify: {{{READ}}}"), "invalid", "`found`"),
        (call(f"verify: {{{WRITE}, found: result.body}}"), "invalid", "must only look"),
        (call("fallback: [{call: http}]"), "invalid", "needs `connection`"),
        (call("soft_errors: [{field: ok, kind: odd}]"), "invalid", "`soft_errors.0.kind`"),
        ("{call: htp, next: done}", "invalid", "Did you mean `http`?"),
        ("{call: http, with: text, next: done}", "invalid", "must be a mapping"),
        (http("conection: c"), "invalid", "Did you mean `connection`?"),
        (http("connection: c, method: FETCH"), "invalid", "'GET'"),
        (http("connection: '{{ input.c }}'"), "invalid", "must not choose"),
        (http("connection: c, headers: {Host: '{{ input.h }}'}"), "invalid", "Host"),
        (http("connection: c, path: '/{{ inptu.id }}'"), "bad-reference", "Did you mean `input`?"),
        (f"{{if: input.x = high, {BRANCHES}}}", "bad-reference", "put it in quotes"),
        (f"{{if: result.ok, {BRANCHES}}}", "bad-reference", "only in `expect`"),
        (f"{{if: steps.gone.body, {BRANCHES}}}", "bad-reference", "names no step"),
        (f"{{if: steps.done.body, {BRANCHES}}}", "bad-reference", "no result"),
        (call("key: '{{ run.started }}'"), "bad-reference", "Did you mean `started_"),
        ("{end: failed, output: '{{ items.x }}'}", "bad-reference", "must start with"),
        ("{end: failed, output: '{{ item.x }}'}", "bad-reference", "only in the body"),
    ],
)
def test_a_fault_in_a_step(step, code, words):
    report = check(source(f"a: {step}"))
    (finding,) = report.errors
    assert (finding.code, finding.step, finding.line) == (code, "a", FIRST_STEP_LINE)
    assert words in f"{finding.message} {finding.fix}"
    assert report.workflow is None
    assert report.worst_case is None


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        ("owner: ops\n", "", "no-owner", "owner: TEAM"),
        ("owner: ops", "owner: ' '", "no-owner", "owner: TEAM"),
        ("owner:", "onwer:", "invalid", "Did you mean `owner`?"),
        ("name: test", "name: my flow", "invalid", "name: my-flow"),
        ("start: a\n", "", "invalid", "start: STEP"),
        ("start: a", "start: dnoe", "unknown-step", "Did you mean `done`?"),
        ("start: a", "start: a\ndeadline: never", "invalid", "not a duration"),
        ("start: a", "start: a\ntriggers: daily", "invalid", "must be a list"),
    ],
)
def test_a_fault_at_the_top(old, new, code, words):
    (finding,) = check(source("a: {wait: 1m, next: done}").replace(old, new)).findings
    assert (finding.code, finding.step) == (code, None)
    assert words in f"{finding.message} {finding.fix}"


@pytest.mark.parametrize("text", ["", "# only a comment", "Dear team", "[1, 2]"])
def test_other_text_is_not_a_workflow(text):
    (finding,) = check(text).findings
    assert "not a workflow" in finding.message


@pytest.mark.parametrize(
    "step",
    [
        http("connection: c, query: '{{ input.q }}', headers: {X-Id: '{{ run.id }}'}"),
        call("expect: result.body.ok, soft_errors: off, idempotent: Yes, on_failure: REVIEW"),
        call(f"verify: {{{WRITE}, read: true, found: 'result.body[0] = input.x'}}", WRITE),
        "{approve: '{{ steps.a.by }}', timeout: 1d, approved: done, rejected: done,"
        " on_timeout: done}",
    ],
)
def test_sound_steps(step):
    assert errors(f"a: {step}") == []


def test_a_step_named_like_a_recovery_is_ambiguous_only_as_on_failure():
    review = "review: {block: Look, next: done}"
    assert errors(f"a: {{{READ}, next: review}}", review) == []
    assert errors(f"a: {call('on_failure: review')}", review) == [("invalid", "a")]


def test_likely_slips_are_warnings():
    assert warnings("always-unknown", f"a: {{if: input.x != null, {BRANCHES}}}") == ["a"]
    assert warnings("bad-reference", f"a: {call('expect: steps.a.paid')}") == ["a"]


def test_the_number_of_steps_is_limited():
    def chain(length):
        return [f"s{n}: {{end: failed}}" for n in range(length - 2)] + ["a: {end: failed}"]

    assert errors(*chain(2000)) == []
    (finding,) = check(source(*chain(2001))).findings
    assert "2,000" in finding.message


def test_findings_in_json_have_lines():
    steps = {"a": {"wait": "1m", "next": "gone"}}
    text = json.dumps({"name": "n", "owner": "ops", "start": "a", "steps": steps}, indent="\t")
    (finding,) = check(text).findings
    assert "gone" in text.split("\n")[finding.line - 1]


def test_teams_and_connections_are_checked_when_given():
    text = source(f"a: {call('owner: sale')}")
    assert not check(text, Site(teams=["ops", "sale"], connections=["partner"])).findings
    team, connection = check(text, Site(teams=["ops", "sales"])).errors
    assert (team.code, team.step, team.line) == ("unknown-team", "a", FIRST_STEP_LINE)
    assert "Did you mean `sales`?" in team.fix
    assert "opsconsole team add sale" in team.fix
    assert connection.code == "unknown-connection"
    assert "opsconsole connection add partner" in connection.fix
