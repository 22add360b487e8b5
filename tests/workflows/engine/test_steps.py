from contextlib import nullcontext

import pytest

from orchestration.core.actors import Actor
from orchestration.core.errors import Forbidden, Invalid, Refused
from orchestration.core.models import AuditEntry, Incident, Job
from tests.support.definitions import approve, ask, get, post
from workflows.models import Run

LIMIT = {"visits": 2, "within": "1d", "then": "lost"}


def fresh(run):
    return Run.objects.get(pk=run.pk)


@pytest.mark.parametrize(
    ("given", "step"), [({"n": 5}, "big"), ({"n": 1}, "small"), ({"n": "5"}, "odd"), ({}, "odd")]
)
def test_a_condition_has_three_ways(engine, given, step):
    ends = {name: {"end": "succeeded"} for name in ("big", "small", "odd")}
    test = {"if": "input.n > 3", "then": "big", "else": "small", "unknown": "odd"}
    assert engine.path(engine.run(given, test=test, **ends)) == ["test", step]


@pytest.mark.parametrize(
    ("given", "step"),
    [
        ({"a": 1, "b": 1}, "a"),
        ({"a": 0, "b": 1}, "b"),
        ({"b": 1}, "lost"),
        ({"a": 0, "b": 0}, "done"),
    ],
)
def test_the_first_case_that_is_not_false_decides(engine, given, step):
    cases = [{"when": f"input.{name} = 1", "then": name} for name in "ab"]
    pick = {"switch": cases, "else": "done", "unknown": "lost"}
    run = engine.run(given, pick=pick, a={"end": "succeeded"}, b={"end": "succeeded"})
    assert engine.path(run) == ["pick", step]


def test_data_keeps_its_type_and_is_never_expanded_again(engine):
    run = engine.run(
        {"n": 7, "text": "{{ input.n }}"},
        keep={"set": {"n": "{{ input.n }}", "text": "<{{ input.text }}>"}, "next": "end"},
        end={"end": "succeeded", "output": ["{{ vars.n }}", "{{ vars.text }}", "{{ run.id }}"]},
    )
    assert fresh(run).output == [7, "<{{ input.n }}>", run.pk]
    assert not Job.objects.exists()


def test_a_wait_is_a_timer_and_an_early_wake_up_does_not_end_it(engine):
    run = engine.run(nap={"wait": "2h", "next": "done"})
    assert engine.why(run).disposition == "waiting"
    Job.objects.update(due_at=run.started_at)
    engine.later("1h 59m")
    assert engine.status(run) == "waiting"
    engine.later("1m")
    assert engine.status(run) == "succeeded"


def test_every_transition_is_audited(engine):
    run = engine.run(nap={"wait": "1m", "next": "ask"}, ask=ask())
    engine.later("1m")
    engine.resolve(run, "resume")
    entries = AuditEntry.objects.filter(**run.subject.columns).order_by("pk")
    assert list(entries.values_list("before", "after", "user__username")) == [
        ("", "running", "admin"),
        ("running", "waiting", None),
        ("waiting", "blocked", None),
        ("blocked", "running", "admin"),
        ("running", "succeeded", None),
    ]


def test_a_block_has_an_owner_and_resumes_with_a_patch(engine, partner):
    run = engine.run(
        {"id": 7, "place": " "},
        test={"if": "input.place is not empty", "then": "ship", "else": "ask", "unknown": "ask"},
        ask=ask("Order {{ input.id }} has no place", next="test", limit=LIMIT),
        ship=post("/ship", {"place": "{{ input.place }}"}),
    )
    why = engine.why(run)
    assert (why.disposition, why.step, why.owner, why.assignee) == (
        "blocked",
        "ask",
        "ops",
        "operator",
    )
    assert why.cause == "Order 7 has no place"
    assert why.evidence["values"] == [
        {"path": "input.place", "missing": False, "shown": "blank text", "value": " "}
    ]
    assert why.never_ran == ["ship", "done", "lost"]
    assert "input.place" in why.prevention

    engine.resolve(run, "resume", patch={"input.place": "A1"})
    assert engine.status(run) == "succeeded"
    assert [request.json for request in partner.sent("/ship")] == [{"place": "A1"}]
    assert run.history.get(kind="patched").detail["change"]["from"] == " "
    assert not AuditEntry.objects.filter(reason__contains="A1").exists()


def test_a_step_may_name_another_owner(engine):
    assert engine.why(engine.run(ask=ask(owner="administrators"))).owner == "administrators"


def test_a_limit_counts_visits(engine):
    run = engine.run(spin={"set": {"a": 1}, "next": "spin", "limit": LIMIT})
    assert engine.path(run) == ["spin", "spin", "lost"]


def test_a_limit_counts_time_from_the_first_entry(engine):
    run = engine.run(nap={"wait": "13h", "next": "nap", "limit": LIMIT | {"visits": 50}})
    engine.settle()
    assert engine.path(run) == ["nap", "nap", "lost"]


def test_a_long_loop_commits_as_it_goes(engine):
    run = engine.run(spin={"set": {"a": 1}, "next": "spin", "limit": LIMIT | {"visits": 1000}})
    assert fresh(run).steps_used == len(engine.path(run)) == 1001


def test_a_missing_value_blocks_and_never_becomes_empty_text(engine, partner):
    run = engine.run(send=post("/mail", {"to": "Dear {{ input.name }}", "n": "{{ input.n }}"}))
    assert engine.kinds(run) == ["blocked"]
    with pytest.raises(Invalid, match=r"Give a value for input\.n,"):
        engine.resolve(run, "resume", patch={"input.name": "you"})
    assert partner.requests == []
    engine.resolve(run, "resume", patch={"input.name": "you", "input.n": 2})
    assert partner.requests[0].json == {"to": "Dear you", "n": 2}
    assert engine.path(run) == ["send", "done"]


@pytest.mark.parametrize("step", [post("/x", key="k-{{ input.id }}"), get("/x/{{ input.id }}")])
def test_a_blank_id_in_a_key_or_path_blocks(engine, partner, step):
    assert engine.incident(engine.run({"id": " "}, call=step)).code == "missing_data"
    assert partner.requests == []


def test_data_in_a_path_is_escaped(engine, partner):
    engine.run({"id": "a/b?c#d é"}, read=get("/orders/{{ input.id }}/items"))
    assert partner.requests[0].target == "/orders/a%2Fb%3Fc%23d%20%C3%A9/items"


@pytest.mark.parametrize(("action", "status"), [("approve", "succeeded"), ("reject", "failed")])
def test_only_an_approver_decides(engine, staff, action, status):
    run = engine.run(sign=approve())
    with pytest.raises(Forbidden, match="approver role"):
        engine.resolve(run, action, actor=Actor(staff("operator"), "api"))
    engine.resolve(run, action, "checked", actor=Actor(staff("approver"), "api"))
    assert engine.status(run) == status
    assert fresh(run).trunk.results["sign"]["by"] == "approver"
    assert not Job.objects.filter(subject_type="run").exists()


def test_an_approval_times_out_and_cannot_be_decided_late(engine, clock):
    run = engine.run(sign=approve(timeout="1h"))
    clock.shift(3601)
    with pytest.raises(Refused, match="timed out"):
        engine.resolve(run, "approve")
    engine.work()
    assert engine.status(run) == "failed"
    assert Incident.objects.get().resolution == "timed_out"


def test_a_timeout_that_leads_to_another_approval_asks_anew(engine):
    run = engine.run(first=approve(on_timeout="second"), second=approve(owner="administrators"))
    engine.later("1d")
    assert (engine.incident(run).step, engine.why(run).owner) == ("second", "administrators")


def test_a_run_stays_on_its_version_which_cannot_change(engine):
    run = engine.run(nap={"wait": "1h", "next": "done"})
    assert not engine.publish(nap={"wait": "1h", "next": "done"}).changed
    version = engine.publish(nap={"wait": "1h", "next": "lost"}).version
    newer = engine.start()
    engine.settle()
    assert (version.number, engine.status(run), engine.status(newer)) == (2, "succeeded", "failed")
    with pytest.raises(TypeError, match="cannot be changed"):
        version.save()


def test_each_call_checks_the_permissions_of_whoever_started_the_run(engine, staff, partner):
    starter = staff("integration")
    engine.publish(first=get("/a", next="nap"), nap={"wait": "1h", "next": "then"}, then=get("/b"))
    run = engine.start(actor=Actor(starter, "api"))
    engine.work()
    starter.groups.clear()
    engine.later("1h")
    assert [request.target for request in partner.requests] == ["/a"]
    assert "integration may not do this" in engine.why(run).cause


def test_many_runs_share_transactions(engine, django_assert_max_num_queries):
    engine.publish(a={"set": {"n": "{{ input.n }}"}, "next": "done"})
    started = [engine.start(n=n) for n in range(50)]
    with django_assert_max_num_queries(35):
        engine.work()
    assert [fresh(run).trunk.vars["n"] for run in started] == list(range(50))
    assert AuditEntry.objects.filter(event="run.succeeded").count() == 50


@pytest.mark.parametrize(
    ("amount", "path", "allowed"),
    [
        (5, "input.card", True),
        (5, "input.amount", False),
        (5, "input", False),
        (5000, "input.card", False),
    ],
)
def test_a_patch_cannot_get_round_an_approval(engine, partner, staff, amount, path, allowed):
    partner.script("/pay", (422, {}), (201, {}))
    run = engine.run(
        {"amount": amount, "card": "old"},
        test={"if": "input.amount > 1000", "then": "sign", "else": "pay", "unknown": "sign"},
        sign=approve(approved="pay"),
        pay=post("/pay"),
    )
    if amount > 1000:
        assert engine.why(run).assignee == "approver"
        engine.resolve(run, "approve")
    patch = {path: {"amount": 50_000} if path == "input" else 50_000}
    with nullcontext() if allowed else pytest.raises(Forbidden, match="approver role"):
        engine.resolve(run, "retry", patch=patch, actor=Actor(staff("operator"), "api"))
    if not allowed:
        engine.resolve(run, "retry", patch=patch)
    assert engine.status(run) == "succeeded"


def test_why_says_who_rejected_and_that_no_worker_is_running(engine):
    run = engine.run(sign=approve())
    engine.resolve(run, "reject", "Fraud suspected")
    assert engine.why(run).evidence["facts"] == {
        "Approval at sign": "admin rejected it. “Fraud suspected”"
    }
    assert "No worker is running" in engine.why(engine.start()).next_action
