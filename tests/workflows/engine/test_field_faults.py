"""Faults that users of other engines have reported."""

import io
import threading

import pytest
from django.core.management import call_command
from django.urls import reverse

from orchestration.core.errors import Invalid
from orchestration.core.inbox import incidents, services
from orchestration.core.models import Connection, Incident, Job
from orchestration.core.queue import leases
from orchestration.core.subjects import Decision
from tests.support.commands import manage
from tests.support.definitions import approve, get, lookup, post, source
from tests.workflows.foreign.files import element, process
from workflows.builder import services as builder_services
from workflows.engine.pure import machine
from workflows.models import Run, Strand


@pytest.mark.field_fault(1)
def test_a_timer_that_raises_on_waking_gets_an_owner(engine, monkeypatch):
    run = engine.run(nap={"wait": "1h", "next": "done"})
    with monkeypatch.context() as broken:
        broken.setattr(machine, "advance", lambda at: 1 / 0)
        engine.later("1h")
    why = engine.why(run)
    assert (engine.kinds(run), why.assignee, why.step) == (["stall"], "operator", "nap")
    assert "ZeroDivisionError" in why.cause
    engine.resolve(run, "requeue")
    assert engine.status(run) == "succeeded"


@pytest.mark.field_fault(2)
def test_a_wait_longer_than_the_deadline_warns_and_fires_once(engine):
    published = engine.publish(nap={"wait": "65s", "next": "done"}, top={"deadline": "6s"})
    assert "deadline-conflict" in [finding.code for finding in published.report.findings]
    run = engine.start()
    for pause in ("0s", "6s", "59s", "1h"):
        engine.later(pause)
    assert (engine.status(run), engine.path(run)) == ("failed", ["nap"])
    assert [incident.kind for incident in Incident.objects.all()] == ["escalation"]


@pytest.mark.field_fault(3)
def test_what_a_killed_worker_held_expires(engine, partner):
    partner.script("/list", (200, {"items": []}))
    engine.publish(ship=post("/ship", key="the-only-one", verify=lookup()))
    holder = engine.start()
    engine.begin_call()
    waiter = engine.start()
    engine.work()
    assert (engine.status(holder), engine.status(waiter)) == ("running", "waiting")
    engine.expire_leases()
    engine.settle()
    assert (engine.status(holder), engine.status(waiter)) == ("succeeded", "succeeded")
    assert len(partner.sent("/ship")) == 1


@pytest.mark.field_fault(4)
def test_a_retrying_run_does_not_look_healthy(engine, partner, api, console):
    partner.script("/read", (503, {"error": "warming up"}))
    retrying = engine.run(read=get("/read"))
    engine.run(nap={"wait": "1h", "next": "done"})
    engine.later("1m")
    (row,) = api.get("/api/v1/runs/?retrying=true").json()["results"]
    assert (row["id"], row["attempts"], row["last_error"]) == (
        retrying.pk,
        2,
        "HTTP 503: warming up",
    )
    page = console.get("/admin/workflows/run/?retrying__exact=1")
    assert page.context["cl"].result_count == 1
    assert "Attempt 2: HTTP 503: warming up" in page.text


@pytest.mark.field_fault(5)
def test_leases_renew_while_a_call_is_in_flight(engine, partner, settings, monkeypatch):
    settings.OPSCONSOLE_LEASE = 2
    renewed, renew, rivals = threading.Event(), leases.renew, []

    def renew_just_in_time(jobs):
        engine.expire_leases()
        renew(jobs)
        rivals.extend(leases.claim("orchestration", 50))
        renewed.set()

    monkeypatch.setattr(leases, "renew", renew_just_in_time)
    partner.script("/mail", lambda _: (201, {"renewed": renewed.wait(20)}))
    run = engine.run(mail=post("/mail"))
    assert (rivals, len(partner.requests)) == ([], 1)
    assert run.trunk.results["mail"]["body"] == {"renewed": True}


@pytest.mark.field_fault(5)
def test_a_stale_workers_result_is_refused(engine, partner):
    engine.publish(mail=post("/mail", next="log"), log=post("/log"))
    run = engine.start()
    engine.answer_late()
    engine.work()
    assert (engine.kinds(run), engine.path(run)) == (["unknown_outcome"], ["mail"])
    assert len(partner.requests) == 1
    assert run.history.filter(kind="late").count() == 1


@pytest.mark.field_fault(6)
def test_one_malformed_item_does_not_hold_up_the_rest(engine):
    engine.publish(first={"set": {"a": 1}, "next": "done"})
    started = [engine.start() for _ in range(9)]
    bad = started.pop(4)
    Strand.objects.filter(run=bad).update(cursor={"phase": "nonsense"})
    engine.work()
    assert {engine.status(run) for run in started} == {"succeeded"}
    assert (engine.kinds(bad), engine.why(bad).assignee) == (["stall"], "operator")
    engine.resolve(bad, "cancel")
    assert engine.status(bad) == "cancelled"


@pytest.mark.field_fault(6)
def test_an_item_that_kills_its_worker_three_times_gets_an_incident(engine, monkeypatch):
    class Killed(BaseException):
        pass

    def advance(at, real=machine.advance):
        if at.data["input"]["poison"]:
            raise Killed
        return real(at)

    monkeypatch.setattr(machine, "advance", advance)
    engine.publish(first={"set": {"a": 1}, "next": "done"})
    started = [engine.start(poison=n == 4) for n in range(9)]
    for _ in range(3):
        with pytest.raises(Killed):
            engine.work()
        engine.expire_leases()
    engine.work()
    assert "died 3 times" in engine.incident(started.pop(4)).cause
    assert {engine.status(run) for run in started} == {"succeeded"}


@pytest.mark.field_fault(7)
def test_what_cannot_be_stored_is_replaced_and_noted(engine, partner):
    body = b'{"text": "a\\u0000b\\ud800", "k\\u0000": NaN, "deep": ' + b"[" * 90 + b"]" * 90 + b"}"
    partner.script("/read", (200, body))
    run = engine.run(read=get("/read"))
    stored = run.trunk.results["read"]["body"]
    assert engine.status(run) == "succeeded"
    assert (stored["text"], stored["k\ufffd"]) == ("a\ufffdb\ufffd", None)
    for note in ("NUL", "NaN", "nested deeper"):
        assert note in engine.story(run)


@pytest.mark.field_fault(8)
def test_values_that_together_are_too_large_block_until_trimmed(engine, partner):
    partner.script("/big", (200, {"blob": "x" * (1024 * 1024 - 20)}))
    steps = {
        name: get("/big", next=then) for name, then in zip("abcd", [*"bcd", "done"], strict=True)
    }
    run = engine.run(**steps)
    assert engine.incident(run).code == "data_too_large"
    assert "steps.a" in engine.why(run).evidence["facts"]
    with pytest.raises(Invalid, match="4 MB"):
        engine.resolve(run, "resume", patch={"vars.small": 1})
    engine.resolve(run, "resume", patch={"steps.a.body": None})
    assert (engine.status(run), len(partner.requests)) == ("succeeded", 4)


@pytest.mark.field_fault(8)
def test_a_set_cannot_multiply_data_past_the_limit(engine):
    copies = {f"copy{n}": "{{ input.blob }}" for n in range(2000)}
    run = engine.run({"blob": "x" * 900_000}, copy={"set": copies, "next": "done"})
    assert (engine.incident(run).code, run.trunk.vars) == ("data_too_large", {})


@pytest.mark.field_fault(9)
def test_a_bulk_retry_says_queued_and_the_history_says_what_came_of_it(engine, partner):
    partner.script("/pay", lambda request: (201, {}) if mended and request.json["n"] else (422, {}))
    mended = False
    engine.publish(pay=post("/pay", {"n": "{{ input.n }}"}))
    hopeless, curable, closed = (engine.start(n=n) for n in range(3))
    engine.work()
    ids = [engine.incident(run).pk for run in (hopeless, curable, closed)]
    engine.resolve(closed, "close")

    mended = True
    decision = Decision("retry", engine.actor, "The partner fixed its rules")
    results = {
        each.id: each.result for each in services.resolve_many(incident_ids=ids, decision=decision)
    }
    assert [results[each] for each in ids] == ["queued", "queued", "refused"]
    engine.work()
    assert (engine.status(curable), engine.kinds(hopeless)) == ("succeeded", ["escalation"])
    assert "Rerun, attempt 1 of 3: persistent" in engine.story(hopeless)


@pytest.mark.field_fault(10)
def test_a_provider_out_of_credit_is_one_incident_and_its_calls_pause(engine, partner):
    said = {"error": {"code": "insufficient_quota", "message": "You exceeded your current quota"}}
    partner.script("/ask", (429, said))
    first = engine.run(ask=post("/ask"))
    for _ in range(5):
        engine.start()
        engine.later("1h")
    assert len(partner.requests) == 1
    assert "persistent" in engine.story(first)
    assert "out of credit" in incidents.all_open().get().cause

    partner.script("/ask", (200, {}))
    engine.resolve(Connection.objects.get(), "resume")
    assert Run.objects.filter(status="succeeded").count() == 6
    assert not Job.objects.exists()


@pytest.mark.field_fault(11)
def test_only_an_authenticated_post_decides(engine, alerts_sent, console, api):
    run = engine.run(sign=approve())
    incident = engine.incident(run)
    link = alerts_sent()[0]["message"].splitlines()[-1]
    decide = reverse("admin:core_incident_act", args=[incident.pk, "approve"])
    stranger, forger = type(console)(), type(console)(enforce_csrf_checks=True)
    forger.force_login(engine.actor.user)

    assert link.endswith(incident.get_absolute_url())
    for url in (link, decide, f"{decide}?note=yes&next=/"):
        assert console.get(url).status_code == console.head(url).status_code == 200
        assert stranger.get(url).status_code == stranger.post(url).status_code == 302
    assert forger.post(decide).status_code == 403
    assert api.get(f"/api/v1/incidents/{incident.pk}/resolve/?action=approve").status_code == 405
    assert engine.kinds(run) == ["approval"]

    console.post(decide)
    engine.work()
    assert engine.status(run) == "succeeded"


@pytest.mark.field_fault(30)
def test_a_schedule_on_either_kind_of_day_warns_wherever_it_is_published(
    engine, api, console, tmp_path
):
    text = source(top={"triggers": [{"cron": "0 9 1-7 * 1"}]}, out={"end": "succeeded"})
    file, said = tmp_path / "flow.json", io.StringIO()
    file.write_text(text)
    call_command("workflow", "publish", file, stdout=said, stderr=said)
    draft = builder_services.start_draft(source=text, summary="Started", actor=engine.actor)
    pasted = console.post(
        reverse("admin:workflows_workflow_publish"), {"source": text}, follow=True
    )
    for shown in (
        said.getvalue(),
        api.post("/api/v1/workflows/", {"source": text}, format="json").text,
        console.get(draft.url("publish")).text,
        " ".join(map(str, pasted.context["messages"])),
    ):
        assert "fires on either" in shown


@pytest.mark.field_fault(31)
def test_a_bpmn_process_that_calls_itself_is_an_unbounded_loop(console, tmp_path):
    call = element("callActivity", "again", calledElement="p")
    file = tmp_path / "again.bpmn"
    file.write_text(
        process([element("startEvent", "s"), call, element("endEvent", "e")], "s>again again>e")
    )
    code, said = manage("workflow", "check", file)
    assert code == 1 and "error unbounded-loop at again" in said
    with file.open("rb") as upload:
        page = console.post(reverse("admin:workflows_workflow_check"), {"file": upload})
    assert [each.code for each, *_ in page.context["findings"]] == ["unbounded-loop"]
