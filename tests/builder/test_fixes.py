from pathlib import Path

import pytest

import workflows

BROKEN = sorted(Path(workflows.__file__).parent.glob("examples/broken/*.yaml"))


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
