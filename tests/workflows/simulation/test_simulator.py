import json
import random
from datetime import timedelta

import pytest

from orchestration.core.errors import Invalid
from tests.support.definitions import approve, ask, get, lookup, post, source
from tests.support.random_workflows import random_script, sound_workflows
from workflows.language.reader import load
from workflows.simulation.script import Script
from workflows.simulation.simulator import simulate


def rehearse(script=None, given=None, *, top=None, **steps):
    workflow = load(source(top=top, **steps))
    return simulate(workflow, given or {}, Script(workflow, script or {}))


def kinds(result):
    return [incident["kind"] for incident in result.incidents]


@pytest.mark.parametrize(
    ("step", "script", "status", "sends", "incidents"),
    [
        (post("/x"), {}, "succeeded", 1, []),
        (post("/x"), {"a": ["transient"]}, "blocked", 3, ["needs_review"]),
        (post("/x"), {"a": ["unknown"]}, "blocked", 1, ["unknown_outcome"]),
        (post("/x"), {"a": "unknown", "a.outcome": "applied"}, "succeeded", 1, ["unknown_outcome"]),
        (get("/x"), {"a": ["unknown", "ok"]}, "succeeded", 2, []),
        (post("/x", verify=lookup()), {"a": ["unknown"]}, "blocked", 3, ["needs_review"]),
        (post("/x", verify=lookup()), {"a": "unknown", "a.verify": "found"}, "succeeded", 1, []),
        (
            post("/x"),
            {"a": "persistent", "a.review": "retry"},
            "failed",
            2,
            ["needs_review", "escalation"],
        ),
        (get("/x", expect="result.body.n = 1"), {}, "succeeded", 1, []),
        (
            get("/x", expect="result.body.n = 1"),
            {"a": [{"ok": {}}]},
            "blocked",
            1,
            ["needs_review"],
        ),
        (
            get("/x", fallback=[{"call": "http", "with": get("/y")["with"]}]),
            {"a": "persistent"},
            "succeeded",
            1,
            [],
        ),
        (ask(), {}, "blocked", 0, ["blocked"]),
        (ask(), {"a": ["cancel"]}, "cancelled", 0, ["blocked"]),
        (approve(), {"a": [" Approved"]}, "succeeded", 0, ["approval"]),
        (approve(), {"a": ["timeout"]}, "failed", 0, ["approval"]),
    ],
)
def test_scripted_answers(step, script, status, sends, incidents):
    result = rehearse(script, a=step)
    assert (result.status, result.calls["a"], kinds(result)) == (status, sends, incidents)


def test_the_path_leaves_out_a_step_that_its_limit_turned_away():
    result = rehearse(
        nap={"wait": "1d", "next": "nap", "limit": {"visits": 2, "within": "9d", "then": "lost"}}
    )
    assert (result.path, result.elapsed) == (["nap", "nap", "lost"], timedelta(days=2))


def test_the_deadline_escalates():
    result = rehearse(nap={"wait": "2d", "next": "done"}, top={"deadline": "1d"})
    assert (result.status, result.incidents) == (
        "failed",
        [{"kind": "escalation", "step": "nap", "owner": "ops"}],
    )


def test_a_keyed_write_in_a_loop_is_sent_once():
    limit = {"visits": 3, "within": "1d", "then": "done"}
    assert rehearse(a=post("/x", key="k", next="a", limit=limit)).calls["a"] == 1


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ([1], "must be an object"),
        ({"sned": ["ok"]}, "Did you mean 'send'"),
        ({"send": ["maybe"]}, "Use: ok, transient"),
        ({"send.review": [{"retry": 3}]}, "a patch maps paths"),
    ],
)
def test_a_bad_script_is_refused(script, words):
    with pytest.raises(Invalid, match=words):
        rehearse(script, send=post("/x"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_whatever_the_checker_accepts_ends_or_blocks_within_its_worst_case(seed):
    chance = random.Random(seed)
    seen = set()
    for text, report in sound_workflows(chance, 75):
        for _ in range(8):
            given, script = random_script(chance, report.workflow)
            result = simulate(report.workflow, given, Script(report.workflow, script))
            case = f"{text}\n{json.dumps(given)}\n{json.dumps(script)}"
            assert result.status in ("succeeded", "failed", "cancelled", "blocked"), case
            assert result.status != "blocked" or result.incidents[-1]["owner"] == "ops", case
            assert len(result.path) <= report.worst_case.steps, case
            assert result.all_calls <= report.worst_case.calls, case
            assert result.elapsed.total_seconds() <= report.worst_case.seconds, case
            # A failure that a step handles keeps its escalation, and the run goes on.
            handled = sum(note.kind == "failure" for _, note in result.timeline)
            assert kinds(result).count("escalation") <= 1 + handled, case
            seen |= {result.status, *kinds(result)}
            if len(result.path) > len(set(result.path)):
                seen.add("a loop")
    assert seen == {
        *("succeeded", "failed", "cancelled", "blocked", "a loop"),
        *("approval", "needs_review", "unknown_outcome", "escalation"),
    }
