from pathlib import Path

import pytest

import workflows
from tests.support.definitions import (
    approve,
    body,
    child,
    for_each,
    get,
    parallel,
    post,
    source,
    wait_for,
)

BROKEN = sorted(Path(workflows.__file__).parent.glob("examples/broken/*.yaml"))


@pytest.mark.once(on="sqlite")
@pytest.mark.parametrize("path", BROKEN, ids=lambda path: path.stem)
def test_the_first_fix_of_each_finding_mends_a_classic_failure(editing, path):
    editor = editing(f"# Kept.\n{path.read_text()}")
    assert editor.codes
    for _ in range(6):
        if editor.codes:
            editor.mend(*next(iter(editor.fixes())))
    assert editor.codes == [] and editor.source.startswith("# Kept.\n")
    assert "idempotent" not in editor.source or "idempotent" in path.read_text()


@pytest.mark.parametrize(
    ("step", "fix"),
    [
        ("{wait: 1m, next: dnoe}", "Lead it to `done`"),
        ("{wait: 1m, nxet: done}", "Call it `next`"),
        ("{wiat: 1m, next: done}", "Call it `wait`"),
        ("{wait: 1m, next: done, colour: red}", "Remove `colour`"),
        ("{wait: 1m}", "End as succeeded"),
        ("{call: http, with: {connection: partnr}, next: done}", "Use `partner`"),
        ("{wait_for: paid, next: done, on_timeout: done}", "Wait at most"),
        ("{wait_for: paid, Next: done, Timeout: 1d}", "Tell the owner"),
        ("{if: input.x, then: done, else: done}", "Treat it as a no"),
        (
            "{if: input.x, then: done, else: a, unknown: a, limit: {visits: 2, then: done}}",
            "Complete",
        ),
        (
            "{wait: 1m, next: done, limit: {visits: 2, within: 1d, then: a}}",
            "At the",
        ),
    ],
)
def test_a_plain_fault_takes_one_click(editing, step, fix):
    editor = editing(
        f"name: f\nowner: ops\nstart: a\nsteps:\n  a: {step}\n  done: {{end: succeeded}}\n"
    )
    editor.mend("a", fix)
    assert editor.codes == []


def test_a_fault_in_a_body_is_on_that_bodys_step(editing):
    editor = editing(
        "{name: f, owner: ops, start: a, steps: {a: {for_each: input.xs, next: b, "
        "do: {start: b, steps: {b: {wait: 1m, next: c}}}}, b: {end: succeeded}}}"
    )
    sheet = editor.open("change").response.context["sheet"]
    marked = {
        node: [f.code for f in sheet.findings_at(place)] for node, place in sheet.places.items()
    }
    assert marked == {"a": [], "b": [], "a/do/b": ["unknown-step"]}


def test_giving_up_reaches_a_person(editing, engine, console, alerts_sent):
    editor = editing("name: f\nowner: ops\nstart: a\nsteps:\n  a: {wait: 1h, next: a}\n")
    editor.mend("a", "Allow 3 visits")
    editor.open("publish").save()
    run = engine.start("f")
    engine.settle()
    run.refresh_from_db()
    assert run.status == "failed" and "ended as failed" in str(alerts_sent())


BIG = "input.amount > 1000"
PAY = post("/pay", idempotent=True)


def check(then, otherwise, **more):
    return {"if": BIG, "then": then, "else": otherwise} | more


def cases(*targets):
    return {"switch": [{"when": BIG, "then": each} for each in targets[:-1]], "else": targets[-1]}


def flag(value):
    return {"set": {"big": value}, "next": "later"}


def targets_offered(editing, **steps):
    """Where the buttons at `a` would send `unknown`, among the steps that are there already."""
    text, reached = source(**steps, sign=approve(approved="pay"), pay=PAY), set()
    for where, label in editing(text).fixes():
        editor = editing(text)
        editor.mend(where, label)
        sheet = editor.open("change").response.context["sheet"]
        for place in (each for each in sheet.places.values() if each.name == "a"):
            reached |= {way.target for way in sheet.ways_from(place) if way.label == "unknown"}
    return reached & {*steps, "sign", "pay", "done", "lost"} - {"lost"}


@pytest.mark.once(on="sqlite")
@pytest.mark.slow
@pytest.mark.parametrize(
    "steps",
    [
        pytest.param({"a": check("sign", "pay")}, id="an approval if yes"),
        pytest.param({"a": check("b", "pay"), "b": get("/", next="sign")}, id="further on"),
        pytest.param({"a": cases("pay", "sign", "pay")}, id="in a second case"),
        pytest.param(
            {"a": cases("cfo", "sign"), "cfo": approve(approved="sign")}, id="a higher one"
        ),
        pytest.param(
            {"a": check("b", "pay"), "b": parallel({"x": body(c=approve())}, next="pay")},
            id="inside a branch",
        ),
        pytest.param({"a": check("b", "pay"), "b": child("flow", next="pay")}, id="in a child run"),
        pytest.param(
            {"a": check("b", "pay"), "b": wait_for("signed", next="pay")}, id="by an event"
        ),
        pytest.param(
            {
                "a": check("yes", "no"),
                "yes": flag(True),
                "no": flag(False),
                "later": {"if": "vars.big", "then": "sign", "else": "pay", "unknown": "lost"},
            },
            id="by way of a variable",
        ),
        pytest.param(
            {"each": for_each(body(a=check("b", "done"), b={"end": "succeeded"}), next="sign")},
            id="after its body",
        ),
        pytest.param({"a": {"if": BIG, "else": "pay"}}, id="not joined up yet"),
    ],
)
def test_no_fix_sends_unknown_past_an_approval(editing, steps):
    assert targets_offered(editing, **steps) == set()


@pytest.mark.parametrize("slip", [{"unknown": "pya"}, {"unknwon": "pay"}])
def test_nor_does_the_fix_of_a_slip(editing, slip):
    editor = editing(source(a=check("sign", "pay", **slip), sign=approve(approved="pay"), pay=PAY))
    labels = [label for where, label in editor.fixes() if where == "a"]
    assert editor.codes and not any(label.startswith(("Lead it", "Call it")) for label in labels)


def test_unknown_can_be_sent_to_the_approval_itself(editing):
    assert targets_offered(editing, a=check("pay", "sign")) == {"sign"}
