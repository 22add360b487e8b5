"""A strand with much data writes only what each step adds, and is still read whole."""

import pytest
from django.db import connection

from tests.support.definitions import ask, get
from workflows.models import OverflowValue, Strand

STEPS = ["s0", "s1", "s2", "s3"]


@pytest.fixture
def run(engine, partner):
    for name in STEPS:
        partner.script(f"/{name}", (200, {"text": f"{name} " * 4000}))
    reads = {
        name: get(f"/{name}", next=to) for name, to in zip(STEPS, [*STEPS[1:], "ask"], strict=True)
    }
    keep = {"set": {"seen": "{{ steps.s3.body.text }}"}, "next": "done"}
    return engine.run(**reads, ask=ask(next="keep"), keep=keep)


def stored(run):
    return Strand.objects.filter(run=run).values_list("results", flat=True).get()


def test_later_results_leave_the_column_alone_and_every_reader_sees_them(run, api, console):
    assert (list(stored(run)), OverflowValue.objects.count()) == (["s0"], 3)
    assert list(api.get(f"/api/v1/runs/{run.pk}/").json()["steps"]) == STEPS
    assert list(Strand.objects.only("id").get().results) == STEPS
    assert "s3 s3" in console.get(run.get_absolute_url()).text


def test_they_move_into_the_column_when_the_run_ends(engine, run):
    engine.resolve(run, "resume", "Go on", {"steps.s2.body.text": "patched"})
    assert (list(stored(run)), OverflowValue.objects.count()) == (STEPS, 0)
    assert stored(run)["s2"]["body"]["text"] == "patched"
    assert Strand.objects.get().vars == {"seen": "s3 " * 4000}


def test_a_loop_replaces_its_value_and_adds_no_row(engine, partner):
    partner.script("/big", (200, {"text": "x" * 9000}))
    partner.script("/poll", *((200, {"n": n}) for n in range(3)))
    poll = get("/poll", next="poll", limit={"visits": 3, "within": "1h", "then": "ask"})
    run = engine.run(big=get("/big", next="poll"), poll=poll, ask=ask())
    assert (OverflowValue.objects.count(), run.trunk.results["poll"]["body"]) == (1, {"n": 2})


def test_a_run_from_before_there_was_overflow_goes_on(engine, run):
    """Such a run has all its results in the column, and its jobs have no share."""
    whole = Strand.objects.get().results
    OverflowValue.objects.all().delete()
    Strand.objects.update(results=whole, has_overflow=False)
    connection.cursor().execute("UPDATE core_job SET share = ''")
    engine.resolve(run, "resume", "Go on")
    assert (engine.status(run), stored(run)) == ("succeeded", whole)
