import pytest

from orchestration.core.errors import Invalid
from orchestration.core.inbox import incidents, services
from orchestration.core.models import Effect, Incident, Job
from orchestration.core.outbound import pauses
from orchestration.core.queue.handlers import Reply
from orchestration.core.subjects import Decision
from orchestration.core.worker import turns
from tests.support.definitions import ask, body, child, for_each, lookup, parallel, post, undo
from workflows import runs
from workflows.models import Strand


def booked(name, next, **more):
    return post(
        f"/{name}",
        undo=undo(f"/undo/{name}", {"id": f"{{{{ steps.{name}.body.id }}}}"}),
        next=next,
        **more,
    )


def paths(partner):
    return [request.target for request in partner.requests]


def test_when_a_run_fails_its_undos_run_once_each_newest_first(engine, partner):
    partner.script("/c", (422, {}))
    run = engine.run(
        a=booked("a", "b"), b=booked("b", "c"), c=booked("c", "done", on_failure="lost")
    )
    engine.later("1d")
    assert paths(partner) == ["/a", "/b", "/c", "/undo/b", "/undo/a"]
    assert (engine.status(run), engine.kinds(run)) == ("failed", [])
    assert "Undone: 2 of 2" in engine.why(run).cause and not Job.objects.exists()


@pytest.mark.parametrize("end", ["succeeded", "cancelled"])
def test_nothing_else_is_undone(engine, partner, end):
    run = engine.run(a=booked("a", "out"), out={"end": end})
    assert (engine.status(run), paths(partner), Strand.objects.count()) == (end, ["/a"], 1)


def test_each_visit_is_undone_with_the_data_that_it_had(engine, partner):
    partner.script("/a", (200, {"id": 1}), (200, {"id": 2}))
    engine.run(a=booked("a", "a", limit={"visits": 2, "within": "1d", "then": "lost"}))
    assert [request.json for request in partner.sent("/undo/a")] == [{"id": 2}, {"id": 1}]


def test_a_failed_undo_escalates_once_and_the_others_still_run(engine, partner):
    partner.script("/undo/b", (422, {"error": "already shipped"}))
    partner.script("/c", (422, {}))
    run = engine.run(a=booked("a", "b"), b=booked("b", "c"), c=post("/c", on_failure="escalate"))
    incident = Incident.objects.get()
    assert (engine.status(run), incident.kind, incident.code) == (
        "failed",
        "escalation",
        "undo_failed",
    )
    facts = incident.evidence["facts"]
    assert "already shipped" in facts["1. b.undo"] and incident.evidence["attempts"]
    assert ", b (visit" in facts["Writes that went through"]
    assert ", a (visit" not in facts["Writes that went through"]
    engine.resolve(run, "resolved_manually", "Recalled it.")
    assert paths(partner)[-2:] == ["/undo/b", "/undo/a"]


def test_an_undo_is_retried_and_asks_a_person_when_in_doubt(engine, partner):
    partner.script("/undo/a", (429, {}), (504, {}))
    run = engine.run(a=booked("a", "lost"))
    assert "It is undoing because" in engine.why(run).evidence["facts"]
    engine.later("1m")
    assert (engine.status(run), engine.incident(run).step) == ("blocked", "a.undo")
    engine.resolve(run, "applied")
    assert (engine.status(run), engine.kinds(run), len(partner.requests)) == ("failed", [], 3)


def test_a_crash_during_an_undo_does_not_repeat_it(engine, partner):
    run = engine.run(a=booked("a", "nap"), nap={"wait": "1h", "next": "lost"})
    pauses.pause(scope="all", actor=engine.actor)
    engine.later("1h")
    pauses.resume(scope="all", actor=engine.actor)
    engine.begin_call()[1].perform()
    engine.expire_leases()
    engine.later("1h")
    assert (engine.kinds(run), len(partner.sent("/undo/a"))) == (["unknown_outcome"], 1)


def test_an_undone_key_is_free_again_but_a_reused_write_is_not_undone(engine, partner):
    gate = {"if": "input.ok", "then": "done", "else": "lost", "unknown": "lost"}
    engine.publish(a=booked("a", "gate", key="one"), gate=gate)
    for ok in (False, True, False):
        engine.start(ok=ok)
        engine.work()
    assert paths(partner) == ["/a", "/undo/a", "/a"]
    assert len({request.key for request in partner.sent("/a")}) == 2
    assert Effect.objects.get(key="one").state == "applied"


def test_a_write_that_failed_its_expect_is_undone(engine, partner):
    engine.run(a=booked("a", "done", expect="result.body.confirmed", on_failure="lost"))
    assert paths(partner) == ["/a", "/undo/a"]


def test_the_writes_of_branches_and_items_are_undone(engine, partner):
    send = post("/send", {"n": "{{ item }}"}, undo=undo("/recall", {"n": "{{ item }}"}))
    branches = {"a": body(each=for_each(body(send=send), concurrency=1))}
    run = engine.run({"items": [1, 2, 3]}, fan=parallel(branches, next="lost"))
    assert [request.json["n"] for request in partner.sent("/recall")] == [3, 2, 1]
    assert engine.status(run) == "failed"


def test_a_write_that_lands_after_the_deadline_is_undone(engine, partner):
    engine.publish(top={"deadline": "10s"}, a=booked("a", "done"))
    run = engine.start()
    job, call = engine.begin_call()
    engine.later("11s")
    turns.take_alone(turns.Turn(job, Reply(call.ticket, call.perform())))
    engine.work()
    assert (paths(partner), engine.incident(run).code) == (["/a", "/undo/a"], "deadline")


@pytest.mark.parametrize("how", ["cancel", "wait"])
def test_undos_that_never_get_to_run_escalate(engine, partner, how):
    run = engine.run(a=booked("a", "b"), b=booked("b", "nap"), nap={"wait": "1h", "next": "lost"})
    pauses.pause(scope="all", actor=engine.actor)
    engine.later("1h")
    if how == "cancel":
        runs.cancel_run(run_id=run.pk, actor=engine.actor)
    else:
        engine.later("7d")
    facts = engine.incident(run).evidence["facts"]
    assert engine.status(run) == "failed" and facts["2. a.undo"] == facts["1. b.undo"]


def test_an_undo_that_lacks_data_asks_for_it(engine, partner):
    partner.script("/a", (200, {}))
    run = engine.run(a=booked("a", "lost"))
    engine.resolve(run, "resume", patch={"steps.a.body.id": 9})
    assert (engine.status(run), partner.sent("/undo/a")[0].json) == ("failed", {"id": 9})


def test_a_child_that_is_cut_short_by_a_failure_undoes_its_own_writes(engine, partner):
    engine.publish("inner", a=booked("a", "nap"), nap={"wait": "1d", "next": "done"})
    branches = {"a": body(sub=child("inner")), "b": body(nap={"wait": "1h", "next": "lost"})}
    run = engine.run(fan=parallel(branches, on_failure="lost"))
    engine.later("1h")
    assert (engine.status(run), paths(partner)) == ("failed", ["/a", "/undo/a"])
    assert not Incident.objects.exists()


@pytest.mark.parametrize("answered", ["before", "after"])
def test_an_undo_that_succeeds_as_the_run_is_cancelled_counts(engine, partner, answered):
    run = engine.run(a=booked("a", "nap", key="one"), nap={"wait": "1h", "next": "lost"})
    pauses.pause(scope="all", actor=engine.actor)
    engine.later("1h")
    pauses.resume(scope="all", actor=engine.actor)
    job, call = engine.begin_call()
    reply = turns.Turn(job, Reply(call.ticket, call.perform()))
    if answered == "before":
        turns.take_alone(reply)
    runs.cancel_run(run_id=run.pk, actor=engine.actor)
    if answered == "after":
        turns.take_alone(reply)
    engine.work()
    assert (engine.status(run), engine.kinds(run)) == ("failed", [])
    assert Effect.objects.get(key="one").state == "not_applied"


def test_a_write_that_only_a_late_answer_confirms_is_undone(engine, partner):
    engine.publish(top={"deadline": "10s"}, a=booked("a", "done", verify=lookup()))
    run = engine.start()
    engine.answer_late()
    engine.later("11s")
    assert (paths(partner), engine.incident(run).code) == (["/a", "/undo/a"], "deadline")


def stopped_in_doubt(engine, partner, **more):
    partner.script("/a", (504, {}), (200, {}))
    branches = {
        "a": body(a=post("/a", undo=undo("/undo/a"))),
        "b": body(nap={"wait": "1h", "next": "lost"}),
    }
    run = engine.run(fan=parallel(branches, **more))
    engine.later("1h")
    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("found", "review", "sent"),
    [
        ("applied", "close", ["/a", "/undo/a"]),
        ("applied", "retry", ["/a", "/undo/a"]),
        ("not_applied", "close", ["/a"]),
        ("not_applied", "retry", ["/a", "/a", "/undo/a"]),
    ],
)
def test_a_stopped_branchs_write_is_undone_once_it_is_known(engine, partner, found, review, sent):
    run = stopped_in_doubt(engine, partner)
    decision = Decision(found, engine.actor)
    services.resolve_incident(incident_id=incidents.open_for(run.subject)[0].pk, decision=decision)
    engine.resolve(run, review, "Looked.")
    engine.settle()
    assert (engine.status(run), paths(partner)) == ("failed", sent)


def test_a_write_that_stays_in_doubt_is_left_to_a_person_who_is_told(engine, partner):
    run = stopped_in_doubt(engine, partner, on_failure="lost")
    assert "by hand" in engine.incident(run).evidence["facts"]["Undo"]
    assert (engine.status(run), paths(partner)) == ("failed", ["/a"])


def test_a_patch_cannot_blank_what_names_the_write_to_undo(engine, partner):
    partner.script("/a", (504, {}))
    run = engine.run({"id": 1}, a=booked("a", "done", key="a-{{ input.id }}"))
    with pytest.raises(Invalid, match="is missing"):
        engine.resolve(run, "applied", patch={"input.id": None})


def test_an_answer_that_comes_after_the_undo_does_not_bring_the_write_back(engine, partner):
    engine.publish(a=booked("a", "lost", key="one", idempotent=True))
    engine.start()
    job, call = engine.begin_call()
    reply = Reply(call.ticket, call.perform())
    engine.expire_leases()
    engine.work()
    engine.later("1m")
    assert paths(partner) == ["/a", "/a", "/undo/a"]
    turns.take_alone(turns.Turn(job, reply))
    effect = Effect.objects.get(key="one")
    assert (effect.state, effect.attempts.filter(event="late").count()) == ("not_applied", 1)


def cancelled_child(engine, *, nested=False, **more):
    """A child makes a write, and is cancelled with its branch. What follows is up to the input."""

    def gate(flag, then="done"):
        return {"if": f"input.{flag}", "then": then, "else": "lost", "unknown": "lost"}

    flags = {"ok": "{{ input.ok }}"}
    nap = {"wait": "2h", "next": "gate"}
    engine.publish("inner", a=booked("a", "nap", key="one"), nap=nap, gate=gate("ok"))
    engine.publish("middle", sub=child("inner", flags, on_failure="lost"))
    sub = child("middle" if nested else "inner", flags, on_failure="lost")
    quits = gate("stay") | {"else": "quit"}
    branches = {
        "a": body(sub=sub),
        "b": body(nap=nap | {"wait": "1h"}, gate=quits, quit={"end": "cancelled"}),
    }
    mend = ask(next="fan", limit={"visits": 1, "within": "1d", "then": "lost"})
    fan = parallel(branches, on_failure="mend", **more)
    run = engine.run({"ok": False, "stay": False}, fan=fan, mend=mend)
    engine.later("1h")
    return run


@pytest.mark.parametrize("nested", [False, True])
def test_a_rerun_child_that_is_undone_lists_the_reused_writes_that_stand(engine, partner, nested):
    run = cancelled_child(engine, nested=nested)
    engine.resolve(run, "resume", patch={"input.stay": True})
    engine.settle()
    incident = incidents.all_open().get()
    assert (engine.status(run), paths(partner)) == ("failed", ["/a"])
    assert (incident.kind, incident.code) == ("escalation", "undo_failed")
    assert "“one” to partner" in incident.evidence["facts"]["1. a.undo"]
    assert "Undone: 0 of 1" in incident.cause


@pytest.mark.parametrize("nested", [False, True])
def test_a_run_that_fails_lists_the_writes_of_its_cancelled_children(engine, nested):
    run = cancelled_child(engine, nested=nested)
    engine.resolve(run, "resume")
    engine.settle()
    assert "was cancelled" in engine.incident(run).evidence["facts"]["1. a.undo"]


@pytest.mark.parametrize("nested", [False, True])
def test_a_rerun_child_that_succeeds_takes_the_writes_over(engine, nested):
    run = cancelled_child(engine, nested=nested, next="lost")
    engine.resolve(run, "resume", patch={"input.stay": True, "input.ok": True})
    engine.settle()
    assert (engine.status(run), incidents.all_open().count()) == ("failed", 0)


def test_a_run_that_reuses_a_cancelled_runs_write_and_fails_lists_it(engine, partner):
    first = engine.run(a=booked("a", "nap", key="one"), nap={"wait": "1h", "next": "lost"})
    runs.cancel_run(run_id=first.pk, actor=engine.actor)
    second = engine.start()
    engine.settle()
    assert paths(partner) == ["/a"]
    assert f"Run {first.pk} wrote" in engine.incident(second).evidence["facts"]["1. a.undo"]
