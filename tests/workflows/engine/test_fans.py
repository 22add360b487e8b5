"""`parallel` and `for_each`."""

import re
from collections import Counter

import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext

from orchestration.core.actors import Actor
from orchestration.core.errors import Forbidden, Refused
from orchestration.core.inbound import events
from orchestration.core.inbox import incidents, services
from orchestration.core.models import Incident, Job
from orchestration.core.monitoring import watchdog
from orchestration.core.queue.handlers import Reply
from orchestration.core.subjects import Decision
from orchestration.core.worker import turns
from tests.support.definitions import (
    approve,
    ask,
    body,
    for_each,
    get,
    parallel,
    post,
    wait_for,
)
from workflows import runs
from workflows.engine.runtime import batch
from workflows.language import definition

SLEEP = {"wait": "1h", "next": "done"}
FAIL = {"end": "failed"}
SEND = post("/send", {"sku": "{{ item.sku }}"})
ITEMS = {"items": [{"sku": each} for each in "ABCD"]}


def fresh(run):
    return runs.find_run(run.pk)


def skus(partner, path="/send"):
    return [request.json["sku"] for request in partner.sent(path)]


def refuse(partner, sku):
    partner.script("/send", lambda asked: (422 if asked.json["sku"] == sku else 200, {}))


def test_branches_keep_their_own_vars_and_hand_back_results_and_outputs(engine, partner):
    def branch(name):
        out = {"end": "succeeded", "output": ["{{ vars.mine }}", "{{ vars.shared }}"]}
        return body(
            **{name: get(f"/{name}", next="set")},
            set={"set": {"mine": name}, "next": "out"},
            out=out,
        )

    partner.script("/b", (200, {"n": 2}))
    run = engine.run(
        first={"set": {"shared": 0, "mine": "trunk"}, "next": "fan"},
        fan=parallel({name: branch(name) for name in "ab"}, next="out"),
        out={
            "end": "succeeded",
            "output": ["{{ steps.fan }}", "{{ steps.b.body.n }}", "{{ vars.mine }}"],
        },
    )
    assert fresh(run).output == [{"a": ["a", 0], "b": ["b", 0]}, 2, "trunk"]


def test_branches_run_side_by_side(engine):
    run = engine.run(fan=parallel({name: body(nap=SLEEP) for name in "abc"}))
    assert (engine.status(run), engine.why(run).step) == ("waiting", "nap")
    engine.later("1h")
    assert engine.status(run) == "succeeded"


@pytest.mark.field_fault(18)
def test_an_approval_inside_a_branch_blocks_wherever_it_is(engine, partner):
    inner = for_each(body(sign=approve(approved="pay"), pay=post("/pay")))
    run = engine.run(
        {"items": ["x"]}, fan=parallel({"a": body(each=inner), "b": body(go=get("/b"))})
    )
    engine.later("23h")
    why = engine.why(run)
    assert (engine.status(run), why.disposition, why.step) == ("blocked", "blocked", "sign")
    assert why.cause == "Item 1 (“x”): Pay it?" and "pay" in why.never_ran
    assert partner.sent("/pay") == []
    engine.resolve(run, "approve")
    assert (engine.status(run), len(partner.sent("/pay"))) == ("succeeded", 1)


def test_concurrency_bounds_the_items_in_progress_and_outputs_keep_their_order(engine):
    each = body(nap=SLEEP | {"next": "out"}, out={"end": "succeeded", "output": "{{ item }}"})
    run = engine.run({"items": [5, None, 3, 2, 1]}, each=for_each(each, concurrency=2))
    assert Job.objects.filter(kind=batch.ADVANCE).count() == 2
    assert engine.why(run).evidence["facts"]["Items"] == "3 pending, 2 waiting"
    for status in ("waiting", "waiting", "succeeded"):
        engine.later("1h")
        assert engine.status(run) == status
    assert fresh(run).trunk.results["each"] == [5, None, 3, 2, 1]


def test_an_empty_list_is_done_at_once(engine):
    run = engine.run({"items": []}, each=for_each(body(nap=SLEEP)))
    assert (engine.status(run), fresh(run).trunk.results) == ("succeeded", {"each": []})


@pytest.mark.parametrize(
    ("given", "said"),
    [({}, "lacks"), ({"items": "A,B"}, "not a list"), ({"items": [0] * 50_001}, "limit of 50,000")],
)
def test_what_is_no_usable_list_blocks(engine, given, said):
    run = engine.run(given, each=for_each(body(out={"end": "succeeded"})))
    assert said in engine.incident(run).cause
    engine.resolve(run, "resume", patch={"input.items": [1]})
    assert engine.status(run) == "succeeded"


def test_one_bad_item_is_one_incident_that_names_it(engine, partner):
    refuse(partner, "B")
    run = engine.run(ITEMS, each=for_each(body(send=SEND)))
    incident = Incident.objects.get()
    assert incident.cause.startswith("Item 2 (sku B): The step “send” failed")
    assert sorted(skus(partner)) == [*"ABCD"]
    engine.resolve(run, "retry", patch={"item.sku": "B2"})
    assert (engine.status(run), skus(partner)[4:]) == ("succeeded", ["B2"])


@pytest.mark.parametrize(
    ("action", "kinds"), [("close", ["needs_review"]), ("retry", ["needs_review", "escalation"])]
)
def test_an_items_failure_is_never_reviewed_again_further_up(engine, partner, action, kinds):
    refuse(partner, "B")
    run = engine.run(ITEMS, fan=parallel({"a": body(each=for_each(body(send=SEND)))}))
    engine.resolve(run, action, "Tried.")
    assert engine.status(run) == "failed" and "Item 2 (sku B)" in engine.why(run).cause
    assert list(Incident.objects.order_by("pk").values_list("kind", flat=True)) == kinds


def test_a_failed_branch_cancels_its_siblings(engine, partner):
    branches = {
        "asks": body(help=ask(next="late"), late=post("/late")),
        "sleeps": body(nap=SLEEP | {"wait": "2h", "next": "late"}, late=post("/late")),
        "fails": body(nap=SLEEP | {"next": "lost"}),
    }
    run = engine.run(fan=parallel(branches, on_failure="plan_b"), plan_b=get("/b"))
    engine.later("1h")
    engine.later("1d")
    assert (engine.status(run), engine.kinds(run), partner.sent("/late")) == ("succeeded", [], [])
    assert engine.path(run)[-2:] == ["plan_b", "done"] and not Job.objects.exists()


def test_a_siblings_call_in_flight_settles_first(engine, partner, clock):
    branches = {
        "a": body(nap=SLEEP | {"next": "pay"}, pay=post("/pay", next="more"), more=post("/more"))
    }
    branches["b"] = body(nap={"wait": "61m", "next": "lost"})
    run = engine.run(fan=parallel(branches, on_failure="lost"))
    clock.shift(3600)
    job, call = engine.begin_call()
    engine.later("1m")
    assert "must settle first" in engine.why(run).cause
    turns.take_alone(turns.Turn(job, Reply(call.ticket, call.perform())))
    engine.work()
    assert (engine.status(run), engine.kinds(run), partner.sent("/more")) == ("failed", [], [])


def test_a_branch_that_ends_as_cancelled_cancels_the_run(engine):
    run = engine.run(fan=parallel({"a": body(nap=SLEEP), "b": body(no={"end": "cancelled"})}))
    assert (engine.status(run), Incident.objects.count()) == ("cancelled", 0)


def test_an_escalation_is_opened_even_if_a_step_handles_the_failure(engine, partner):
    refuse(partner, "A")
    each = for_each(body(send=SEND | {"on_failure": "escalate"}), on_failure="nap", owner="ops")
    run = engine.run({"items": [{"sku": "A"}]}, each=each, nap=SLEEP)
    engine.resolve(run, "resolved_manually", "Sent by hand.")
    engine.later("1h")
    assert engine.status(run) == "succeeded"


@pytest.mark.parametrize("how", ["cancel", "deadline"])
def test_stopping_a_run_reaches_every_branch(engine, how):
    each = for_each(body(help=ask()), concurrency=2)
    fan = parallel({"a": body(each=each), "b": body(nap=SLEEP | {"wait": "9d"})})
    run = engine.run(ITEMS, top={"deadline": "1d"}, fan=fan)
    if how == "cancel":
        assert runs.cancel_run(run_id=run.pk, actor=engine.actor).status == "cancelled"
    engine.later("2d")
    assert engine.kinds(run) == ["escalation"] * (how == "deadline")
    assert not run.strands.filter(active=True) and not Job.objects.filter(subject_type="run")


def test_a_patch_of_the_input_reaches_every_item(engine, partner):
    send = post("/send", {"sku": "{{ input.sku }}"})
    run = engine.run({"items": [1, 2, 3]}, each=for_each(body(send=send), concurrency=2))
    for incident, patch in zip(
        incidents.open_for(run.subject), [{"input.sku": "A"}, {}], strict=True
    ):
        decision = Decision("resume", engine.actor, patch=patch)
        services.resolve_incident(incident_id=incident.pk, decision=decision)
    engine.work()
    assert (engine.status(run), skus(partner)) == ("succeeded", ["A"] * 3)


@pytest.mark.parametrize(
    ("other", "refusal"),
    [(approve(), Forbidden), (post("/odd"), Refused)],
    ids=["approval", "doubt"],
)
def test_a_branch_cannot_change_the_input_under_its_sibling(engine, partner, staff, other, refusal):
    partner.script("/odd", (504, {}))
    run = engine.run(fan=parallel({"a": body(help=ask()), "b": body(other=other)}))
    block, operator = (
        incidents.open_for(run.subject).get(code="block"),
        Actor(staff("operator"), "api"),
    )

    def resume(patch):
        decision = Decision("resume", operator, patch=patch)
        return services.resolve_incident(incident_id=block.pk, decision=decision)

    with pytest.raises(refusal):
        resume({"input.amount": 9000})
    assert resume({"vars.note": "mine"}).result == "queued"


def test_a_lost_item_is_a_stall_of_its_own(engine):
    run = engine.run(ITEMS, each=for_each(body(nap=SLEEP), concurrency=2))
    Job.objects.filter(kind=batch.ADVANCE).first().delete()
    watchdog.patrol()
    engine.resolve(run, "requeue")
    engine.settle()
    assert engine.status(run) == "succeeded"


def test_a_run_cannot_outspend_its_budget_of_steps(engine, monkeypatch):
    monkeypatch.setattr(definition, "STEP_BUDGET", 30)
    run = engine.run(
        {"items": [0] * 8}, each=for_each(body(inner=for_each(body(x={"end": "succeeded"}))))
    )
    assert (engine.status(run), engine.incident(run).code) == ("failed", "runaway")


READS_INPUT = re.compile(r'"workflows_run"\."input"(\)::text)? FROM|CAST\(input AS text\)')


def test_an_items_work_does_not_grow_with_the_list(engine):
    engine.publish(each=for_each(body(keep={"set": {"x": "{{ item }}"}, "next": "done"})))
    sizes = {}
    for count in (100, 300):
        engine.start(items=["a rather long item, marked ~"] * count)
        with CaptureQueriesContext(database) as queries:
            engine.work()
        statements = [each["sql"] for each in queries]
        reads = sum(bool(READS_INPUT.search(each)) for each in statements)
        sizes[count] = Counter(queries=len(statements), text=sum(map(len, statements)), reads=reads)
    assert all(sizes[300][what] <= 3.2 * sizes[100][what] for what in ("queries", "text"))
    assert sizes[300]["reads"] == sizes[100]["reads"] == 2  # for the trunk, and for all its items


def test_a_branchs_event_does_not_pass_for_that_of_a_later_visit(engine, partner):
    events.post_event(name="paid", data={"n": 1}, actor=engine.actor)
    twice = {"visits": 2, "within": "1d", "then": "done"}
    came = {"if": "steps.pay is missing", "then": "done", "else": "ship", "unknown": "lost"}
    engine.run(
        fan=parallel({"a": body(pay=wait_for(on_timeout="done"))}, next="came", limit=twice),
        came=came,
        ship=post("/ship", next="fan"),
    )
    engine.settle()
    assert len(partner.sent("/ship")) == 1


def test_the_input_holds_still_under_a_siblings_read(engine, partner, clock):
    partner.script("/orders/1", (422, {}))
    reads = body(nap=SLEEP | {"next": "read"}, read=get("/orders/{{ input.id }}"))
    run = engine.run({"id": 1}, fan=parallel({"a": body(help=ask()), "b": reads}))
    clock.shift(3600)
    job, call = engine.begin_call()
    with pytest.raises(Refused, match="not settled yet"):
        engine.resolve(run, "resume", patch={"input.id": None})
    turns.take_alone(turns.Turn(job, Reply(call.ticket, call.perform())))
    assert engine.kinds(run) == ["blocked", "needs_review"]


@pytest.mark.parametrize("on_failure", ["review", "done"])
def test_an_escalation_on_its_way_up_outlasts_a_siblings_failure(
    engine, partner, clock, on_failure
):
    def after(minutes, step):
        return body(nap={"wait": f"{minutes}m", "next": "then"}, then=step)

    partner.script("/a", (422, {}))
    inner = {"a": after(2, post("/a", on_failure="escalate")), "b": after(1, post("/b"))}
    branches = {"x": body(inner=parallel(inner)), "y": after(3, FAIL)}
    engine.run(fan=parallel(branches, on_failure=on_failure))
    clock.shift(60)
    job, call = engine.begin_call()
    engine.later("1m")
    engine.later("1m")
    turns.take_alone(turns.Turn(job, Reply(call.ticket, call.perform())))
    engine.work()
    incident = Incident.objects.get()
    assert incident.kind == "escalation" and "HTTP 422" in incident.cause


def test_a_review_names_the_branch_however_short_its_name(engine):
    run = engine.run(fan=parallel({"a": body(no=FAIL)}))
    assert engine.incident(run).cause.startswith("The branch “a” of “fan”")
