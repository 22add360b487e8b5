import pytest

from orchestration.core.actors import Actor
from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, Job
from orchestration.core.queue.handlers import Reply
from orchestration.core.worker import turns
from tests.support.definitions import ask, body, child, for_each, post, undo
from workflows import runs, services
from workflows.models import Run

GATE = {"if": "input.ok", "then": "done", "else": "lost", "unknown": "lost"}


def statuses():
    return list(Run.objects.order_by("pk").values_list("status", flat=True))


def test_a_child_gets_its_input_and_hands_back_its_output(engine, staff):
    engine.publish("inner", out={"end": "succeeded", "output": "{{ input.n }}"})
    out = {"end": "succeeded", "output": "{{ steps.sub.output }}"}
    engine.publish(sub=child("inner", {"n": "{{ input.n }}"}, next="out"), out=out)
    run = engine.start(n=4, actor=Actor(staff("operator"), "api"))
    engine.work()
    inner = Run.objects.get(root=run)
    assert (runs.find_run(run.pk).output, inner.started_by.username) == (4, "operator")
    assert runs.find_run(run.pk).steps_used == 3


def test_why_follows_the_child(engine):
    engine.publish("inner", help=ask("Needs a stamp"))
    run = engine.run(sub=child("inner"))
    why, inner = engine.why(run), Run.objects.get(root=run)
    assert (why.disposition, why.step, why.incident) == (
        "blocked",
        "sub",
        engine.incident(inner).pk,
    )
    assert f"waiting for run {inner.pk}" in why.cause and "Needs a stamp" in why.cause
    engine.resolve(inner, "resume")
    assert statuses() == ["succeeded"] * 2


@pytest.mark.parametrize("on_failure", ["review", "escalate", "lost"])
def test_a_workflow_that_calls_itself_stops_at_the_depth_limit_with_an_owner(engine, on_failure):
    engine.run(again=child("flow", on_failure=on_failure))
    incident = Incident.objects.get()
    assert (incident.kind, incident.team.slug) == ("escalation", "ops")
    assert "limit of 8" in incident.cause and statuses() == ["failed"] * 9


def test_recursion_that_fans_out_is_stopped_too(engine):
    again = child("flow", {"items": [1, 2]})
    engine.run({"items": [1, 2]}, each=for_each(body(again=again), concurrency=1))
    assert (Incident.objects.count(), statuses()) == (1, ["failed"] * 9)


def test_the_rerun_of_a_failed_child_repeats_only_what_was_undone(engine, partner):
    hold = post("/hold", undo=undo("/release"), next="gate")
    engine.publish("inner", mail=post("/mail", next="hold"), hold=hold, gate=GATE)
    run = engine.run({"ok": False}, sub=child("inner", {"ok": "{{ input.ok }}"}))
    assert "ended as failed" in engine.incident(run).cause
    engine.resolve(run, "retry", patch={"input.ok": True})
    assert [request.target for request in partner.requests] == [
        "/mail",
        "/hold",
        "/release",
        "/hold",
    ]
    assert statuses() == ["succeeded", "failed", "succeeded"]


def test_a_rerun_on_a_version_that_renames_a_write_is_refused_until_it_has_its_name(
    engine, partner
):
    for name, last in [("mail", "lost"), ("letter", "done"), ("mail", "done")]:
        engine.publish("inner", **{name: post("/mail", next=last)})
        run = engine.run(sub=child("inner", key="once"))
        if name == "letter":
            assert "“letter” might send it again" in engine.incident(run).cause
    assert (runs.find_run(run.pk).status, len(partner.requests)) == ("succeeded", 1)


def test_the_rerun_of_a_moved_child_repeats_no_renamed_write(engine, partner):
    nap = {"wait": "1h", "next": "gate"}
    engine.publish("inner", mail=post("/mail", next="nap"), nap=nap, gate=GATE)
    run = engine.run({"ok": False}, sub=child("inner", {"ok": "{{ input.ok }}"}))
    engine.publish("inner", letter=post("/mail", next="nap"), nap=nap, gate=GATE)
    assert engine.migrate(Run.objects.get(root=run), map={"mail": "letter"}).startswith("done")
    engine.later("1h")
    engine.resolve(run, "retry", patch={"input.ok": True})
    engine.later("1h")
    assert (statuses(), len(partner.requests)) == (["succeeded", "failed", "succeeded"], 1)


def test_a_key_runs_a_child_once_across_runs(engine, partner):
    engine.publish("inner", nap={"wait": "1h", "next": "mail"}, mail=post("/mail"))
    engine.run(sub=child("inner", key="once"))
    engine.start()
    engine.settle()
    assert (statuses(), len(partner.requests)) == (["succeeded"] * 3, 1)


def test_a_child_that_was_undone_as_a_whole_can_be_done_again(engine, partner):
    engine.publish("inner", mail=post("/mail"))
    engine.publish(sub=child("inner", key="once", undo=undo("/recall"), next="gate"), gate=GATE)
    for ok in (False, True):
        engine.start(ok=ok)
        engine.work()
    assert [request.target for request in partner.requests] == ["/mail", "/recall", "/mail"]


def test_a_childs_bad_input_is_the_callers_failure(engine):
    engine.publish("inner", top={"input": {"required": ["n"]}}, out={"end": "succeeded"})
    run = engine.run(sub=child("inner"))
    assert "input.n is missing" in engine.incident(run).cause and statuses() == ["blocked"]


def test_a_child_must_be_published_first(engine):
    with pytest.raises(services.Unsound) as refusal:
        engine.publish(sub=child("inner"))
    assert [each.code for each in refusal.value.report.errors] == ["unknown-workflow"]


def test_cancelling_reaches_children_and_waits_for_their_calls(engine, partner, clock):
    engine.publish("leaf", nap={"wait": "1h", "next": "a"}, a=post("/a", next="b"), b=post("/b"))
    engine.publish("inner", sub=child("leaf"))
    run = engine.run(sub=child("inner"))
    clock.shift(3600)
    job, call = engine.begin_call()
    assert not runs.cancel_run(run_id=run.pk, actor=engine.actor).is_finished
    turns.take_alone(turns.Turn(job, Reply(call.ticket, call.perform())))
    engine.work()
    assert (statuses(), partner.sent("/b")) == (["cancelled"] * 3, [])
    assert not Incident.objects.exists() and not Job.objects.exists()


def test_a_child_that_is_cancelled_alone_is_reviewed_by_its_caller(engine):
    engine.publish("inner", help=ask())
    run = engine.run(sub=child("inner"))
    engine.resolve(Run.objects.get(root=run), "cancel")
    assert engine.kinds(run) == ["needs_review"]


def test_a_timeout_is_the_childs_deadline(engine):
    engine.publish("inner", help=ask())
    engine.run(sub=child("inner", timeout="2h"))
    engine.later("2h")
    assert (statuses(), incidents.all_open().get().code) == (["failed"] * 2, "deadline")
