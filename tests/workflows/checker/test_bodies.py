"""Every rule holds inside nested bodies too, and what starts a run is checked."""

import pytest

from tests.support.definitions import (
    approve,
    ask,
    body,
    child,
    for_each,
    get,
    parallel,
    post,
    source,
    undo,
    wait_for,
)
from workflows.checker import check
from workflows.graph import draw
from workflows.simulation.script import Script
from workflows.simulation.simulator import simulate

NAP = {"wait": "1m", "next": "done"}


def nested(**steps):
    return {
        "fan": parallel({"a": body(each=for_each(body(**steps))), "b": body(sibling=get("/b"))})
    }


def reading(path):
    return {"set": {"x": f"{{{{ {path} }}}}"}, "next": "done"}


def errors(text):
    return [(each.code, each.step) for each in check(text).errors]


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ({"if": "item > 1", "then": "done", "unknown": "lost"}, "missing-else"),
        ({"wait": "1m"}, "dead-end"),
        (NAP | {"next": "fan"}, "unknown-step"),
        ({"if": "item", "then": "x", "else": "done", "unknown": "done"}, "unbounded-loop"),
        (wait_for(timeout=None), "unbounded-wait"),
        (approve(on_timeout=None), "unbounded-wait"),
        (
            post("/a", on_failure="x", limit={"visits": 2, "within": "1h", "then": "lost"}),
            "unsafe-retry",
        ),
        (reading("steps.sibling.body"), "bad-reference"),
        (post("/a", idempotent=True, undo=undo("/{{ steps.nothing }}")), "bad-reference"),
        (post("/a", idempotent=True, undo=undo("/b", next="done")), "invalid"),
        (child("{{ input.name }}"), "invalid"),
        (parallel({}), "invalid"),
        (parallel({"a": body(y=NAP)}, concurrency=0), "invalid"),
        (parallel({"a": {"start": "gone", "steps": body(y=NAP)["steps"]}}), "unknown-step"),
        (for_each(None), "invalid"),
        (for_each(body(y=NAP), items=[1, 2]), "invalid"),
    ],
)
def test_a_fault_is_found_at_its_step_however_deep(step, code):
    assert errors(source(**nested(x=step))) == [(code, "x")]


@pytest.mark.parametrize(
    ("path", "sound"),
    [
        ("steps.sibling.body", True),
        ("steps.each.0", True),
        ("steps.fan.a", True),
        ("steps.fan.c", False),
        ("steps.x", False),
        ("item", False),
    ],
)
def test_what_can_be_read_after_a_join(path, sound):
    steps = nested(x=get("/a"))
    steps["fan"]["next"] = "after"
    assert errors(source(**steps, after=reading(path))) == [("bad-reference", "after")] * (
        not sound
    )


def test_a_result_that_two_branches_have_cannot_be_read():
    fan = parallel({name: body(look=get("/a")) for name in "ab"}, next="after")
    assert errors(source(fan=fan, after=reading("steps.look"))) == [("bad-reference", "after")]


def test_recovery_through_a_person_back_to_a_loop_is_bounded():
    each = for_each(body(x=get("/a", on_failure="lost")), on_failure="help")
    help = ask(next="each", limit={"visits": 3, "within": "1d", "then": "lost"})
    assert errors(source(each=each, help=help)) == [("recursive-recovery", "each")]


def test_waits_add_up_through_bodies():
    text = source(top={"deadline": "90s"}, first=NAP | {"next": "fan"}, **nested(x=NAP))
    found = [each.step for each in check(text).findings if each.code == "deadline-conflict"]
    assert found == ["fan"]


def test_bodies_nest_at_most_eight_deep():
    step = NAP
    for _ in range(9):
        step = for_each(body(x=step))
    assert "deeper than the limit of 8" in check(source(x=step)).errors[0].message


def test_the_worst_case_counts_items_and_undos():
    each = for_each(body(x=post("/a", undo=undo("/b"), on_failure="lost")), on_failure="lost")
    schema = {"properties": {"items": {"maxItems": 5}}}
    worst = check(source(top={"input": schema}, each=each)).worst_case
    assert (worst.steps, worst.calls) == (1 + 5 * 3 + 1, 5 * 6)
    assert "up to 5 items" in worst.sentence()


@pytest.mark.parametrize(
    ("top", "said"),
    [
        ({"input": {"type": "thing"}}, "input schema is wrong"),
        ({"input": {"type": "array"}}, "always an object"),
        ({"input": {"order_id": "integer"}}, "checks nothing"),
        ({"input": {"properties": {"a": {"$ref": "other.json"}}}}, "none is fetched"),
        ({"input": {"properties": {"a": {"$ref": "#/$defs/gone"}}}}, "leads nowhere"),
        ({"input": {"properties": {"a": {"pattern": "("}}}}, "input schema is wrong"),
        ({"defaults": {"priority": "normal"}}, "not a field of"),
        ({"defaults": {"input.a": "{{ input.b }}"}}, "fixed value"),
        ({"defaults": {"steps.gone.body": 1}}, "names no step"),
        ({"triggers": [{"cron": "61 * * * *"}]}, "Bad minute"),
        ({"triggers": [{"cron": "0 0 30 2 *"}]}, "not a schedule"),
        ({"triggers": [{"cron": "every day"}]}, "not a schedule"),
        ({"triggers": [{"cron": "@daily", "timezone": "Europe/Pariss"}]}, "`Europe/Paris`?"),
        ({"triggers": [{"cron": "@daily", "missed": "all"}]}, "`once` or `skip`"),
        ({"triggers": [{"cron": "@daily"}, {"cron": "0 0 * * *"}]}, "written twice"),
        ({"triggers": [{"cron": "@daily"}], "input": {"required": ["n"]}}, "input.n is missing"),
        ({"triggers": [{"webhook": "a b"}]}, "webhook's name"),
    ],
)
def test_a_fault_in_how_it_starts(top, said):
    (finding,) = check(source(top=top, x=NAP)).errors
    assert said in f"{finding.message} {finding.fix}"


def test_a_schema_may_refer_to_itself_and_closes_the_inputs_fields():
    schema = {"properties": {"parent": {"$ref": "#"}}, "additionalProperties": False}
    assert errors(source(top={"input": schema}, x=reading("input.parent.parent"))) == []
    assert errors(source(top={"input": schema}, x=reading("input.parnet"))) == [
        ("bad-reference", "x")
    ]


def test_nested_steps_are_simulated_and_drawn():
    hear = wait_for(next="pay")
    workflow = check(source(**nested(hear=hear, pay=post("/pay", undo=undo("/back"))))).workflow
    script = {"hear": [{"event": {}}, "timeout"], "each.review": "close", "pay.undo": "persistent"}
    result = simulate(workflow, {"items": [1, 2]}, Script(workflow, script))
    assert (result.status, result.calls) == ("failed", {"sibling": 1, "pay": 1, "pay.undo": 1})
    assert [(each["kind"], each["step"]) for each in result.incidents] == [
        ("needs_review", "each"),
        ("escalation", "pay.undo"),
    ]
    assert result.elapsed.total_seconds() == 3600
    assert 'data-step="fan/a/each/do/hear"' in draw(workflow)
