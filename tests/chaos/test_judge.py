"""The judge must be able to find each kind of breach."""

import pytest

from tests.chaos.judge import judge, repeated_by_restore
from tests.chaos.partner import MISDEEDS, PROPER, Entry

DOUBT = {"code": "unknown_outcome", "cause": "It may have gone through."}
RESERVE, CHARGE = "bare/reserve/0", "bare/charge/0"


def verdict_on(applied=(RESERVE, CHARGE), manner=PROPER, books=None, **run):
    done = {"workflow": "bare", "number": 0, "item": 0, "status": "succeeded", "step": "done"}
    empty = {"orders": [], "negotiations": [], "stalls": [], "adrift": [], "started": 1}
    books = empty | {"runs": [done | {"incident": None} | run]} | (books or {})
    entries = {name: [object()] * applied.count(name) for name in applied}
    return judge(books, entries, {name: [manner] for name in applied})


def test_sound_books_pass():
    assert verdict_on().breaches == []
    asked = verdict_on(status="blocked", step="charge", incident=DOUBT)
    assert (asked.breaches, asked.with_a_person) == ([], {"bare": 1})


@pytest.mark.parametrize(
    ("facts", "breach"),
    [
        ({"applied": (RESERVE, CHARGE, CHARGE)}, "applied 2 times"),
        ({"applied": (RESERVE,)}, "never arrived"),
        ({"applied": (RESERVE, CHARGE, "orders/S0")}, "not on the books"),
        ({"status": "waiting", "step": "charge"}, "no person has it"),
        ({"manner": MISDEEDS[1]}, "nobody was asked"),
        ({"workflow": "verified", "status": "blocked", "incident": DOUBT}, "needed a person"),
        ({"books": {"started": 2}}, "number 1 is gone"),
        ({"books": {"adrift": ["run 1"]}}, "no disposition"),
        ({"books": {"stalls": ["run 1"]}}, "A stall"),
    ],
)
def test_a_breach_is_found(facts, breach):
    assert breach in "\n".join(verdict_on(**facts).breaches)


@pytest.mark.parametrize(
    ("status", "last", "alerts", "breach"),
    [
        ("failed", "unpack", ["Ready 0"], ""),
        ("failed", "unpack", [], "never came"),
        ("failed", "ship", ["Ready 0"], "unpack/0 never arrived"),
        ("succeeded", "unpack", ["Ready 0"], "no person has it"),
    ],
)
def test_a_compound_run_must_alert_and_undo(status, last, alerts, breach):
    run = {"workflow": "compound", "number": None, "item": 0, "status": status, "incident": None}
    books = {"runs": [run], "orders": [], "negotiations": [], "stalls": [], "adrift": []}
    applied = {f"idempotent/{step}/0": [object()] for step in ("pack", "line0", "line1", last)}
    found = "\n".join(judge(books | {"started": 0}, applied, {}, alerts).breaches)
    assert breach in found and bool(found) == bool(breach)


@pytest.mark.parametrize(
    ("order", "repeated"),
    [
        ("pack unpack pack", ""),
        ("pack unpack pack unpack", ""),
        ("pack pack unpack", "pack"),
        ("pack unpack unpack", "unpack"),
        ("ship ship", "ship"),
    ],
)
def test_a_restore_may_repeat_only_a_write_that_was_undone(order, repeated):
    applied = {}
    for at, step in enumerate(order.split()):
        applied.setdefault(f"idempotent/{step}/1", []).append(Entry("", PROPER, at, {}))
    assert repeated_by_restore(applied) == [f"idempotent/{each}/1" for each in repeated.split()]
