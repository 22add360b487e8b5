"""`on_end`, and requests that wait for the end of their run."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestration.core.actors import ENGINE
from orchestration.core.privacy import erasure
from tests.support.definitions import ask, child, output, post, source, undo, wait_for
from tests.support.partner import DROP
from tests.support.site import until
from workflows import runs
from workflows.checker import check
from workflows.models import Run
from workflows.simulation.script import Script
from workflows.simulation.simulator import simulate

NEWS = {"status": "{{ run.status }}", "reason": "{{ run.reason }}", "output": "{{ run.output }}"}
TOP = {"on_end": undo("/ended", NEWS), "deadline": "1d"}


def told(partner):
    return [each.json["status"] for each in partner.sent("/ended")]


def test_it_is_made_once_however_the_run_ends(engine, partner):
    engine.run(top=TOP, out=output({"n": 8}))
    assert partner.requests[0].json["output"] == {"n": 8}
    engine.run(
        top=TOP,
        pay=post("/pay", undo=undo("/refund"), next="no"),
        no={"end": "failed", "reason": "No stock"},
    )
    assert [each.target for each in partner.requests[1:]] == ["/pay", "/refund", "/ended"]
    assert "No stock" in partner.requests[-1].json["reason"]
    runs.cancel_run(run_id=engine.run(top=TOP, wait=ask()).pk, actor=engine.actor)
    engine.run(top=TOP, wait=ask())
    engine.later("2d")
    assert told(partner) == ["succeeded", "failed", "cancelled", "failed"]


def test_it_is_retried_after_the_runs_deadline_and_why_says_so(engine, partner):
    partner.script("/ended", (429, {}), (200, {}))
    run = engine.run(top=TOP | {"deadline": "1s"}, out=output(1))
    why = engine.why(run)
    assert (why.status, why.disposition) == (
        "succeeded",
        "waiting",
    ) and "on_end call has not" in why.cause
    engine.later("1m")
    assert engine.why(run).disposition == "finished" and told(partner)[-2:] == ["succeeded"] * 2


def test_a_step_of_the_same_name_has_a_key_of_its_own(engine, partner):
    engine.run(top=TOP, on_end=post("/ended", {"status": "a step"}))
    assert told(partner) == ["a step", "succeeded"]


def test_an_unknown_outcome_goes_to_a_person_and_is_not_resent(engine, partner):
    partner.script("/ended", DROP, (200, {}))
    run = engine.run(top=TOP, out=output(1))
    engine.later("2d")
    assert (engine.status(run), engine.kinds(run), len(told(partner))) == (
        "succeeded",
        ["unknown_outcome"],
        1,
    )
    engine.resolve(run, "not_applied")
    assert (engine.status(run), engine.kinds(run), len(told(partner))) == ("succeeded", [], 2)


def test_a_failure_is_escalated_and_leaves_the_run_as_it_ended(engine, partner):
    partner.script("/ended", (422, {}))
    run = engine.run(top=TOP, out=output(1))
    assert (engine.output(run), engine.kinds(run)) == (1, ["escalation"])


@pytest.mark.parametrize(
    ("action", "patch", "sent"), [("resume", {"input.who": "x"}, 1), ("cancel", {}, 0)]
)
def test_missing_data_is_asked_for(engine, partner, action, patch, sent):
    run = engine.run(top={"on_end": undo("/ended", {"status": "{{ input.who }}"})}, out=output(1))
    engine.resolve(run, action, patch=patch)
    assert (engine.status(run), len(told(partner)), engine.why(run).disposition) == (
        "succeeded",
        sent,
        "finished",
    )


def test_a_workflow_that_starts_itself_at_its_end_is_stopped(engine):
    again = {key: each for key, each in child("flow").items() if key != "next"}
    engine.run(top={"on_end": again}, out=output(1))
    deepest = Run.objects.latest("pk")
    assert (Run.objects.count(), engine.incident(deepest).code) == (9, "runaway")


def test_erasure_waits_for_it(engine, partner):
    engine.run({"email": "ann@example.com"}, top=TOP, wait=ask())

    def erase():
        return erasure.erase_person(actor=ENGINE, also=["ann@example.com"], confirm=True)

    assert erase().waiting
    engine.work()
    assert told(partner) == ["cancelled"] and not erase().waiting


def test_the_checker_and_the_simulator_know_it(engine):
    assert "the run has no `status`" in " ".join(engine.findings(out=output("{{ run.status }}")))
    report = check(source(top=TOP, out=output(8)))
    result = simulate(
        report.workflow, {}, Script(report.workflow, {"on_end": ["transient", "persistent"]})
    )
    assert (result.status, report.worst_case.calls) == ("succeeded", 3)
    assert [each["arguments"]["body"]["output"] for each in result.requests] == [8, 8]
    assert [each["kind"] for each in result.incidents] == ["escalation"]


@pytest.mark.parametrize("wait", ["31s", "soon", ""])
def test_a_wrong_wait_starts_nothing(engine, api, wait):
    engine.publish(out=output(1))
    assert api.post(f"/api/v1/runs/?wait={wait}", {"workflow": "flow"}).status_code == 422
    assert not Run.objects.exists()


@pytest.mark.slow
def test_waiters_get_their_output_and_leave_the_server_free(site):
    site.up()
    site.manage("team", "add", "ops", "--member", "admin")
    hook = {"webhook": "quote", "scheme": {"token": {"header": "X-Token"}}, "wait": "30s"}
    steps = {"hold": wait_for("go", next="out"), "out": output("{{ input.n * 2 }}")}
    site.post("workflows/", source=source(top={"triggers": [hook]}, **steps))
    secret = site.post(f"triggers/{site.get('triggers/')['results'][0]['id']}/secret/")[
        "webhook_secret"
    ]

    def start(n, wait="30s"):
        if n % 2:
            return site.http.post(
                "/api/v1/hooks/quote/", json={"n": n}, headers={"X-Token": secret}
            ).json()
        body, key = {"workflow": "flow", "input": {"n": n}}, {"Idempotency-Key": str(n)}
        return site.http.post(f"/api/v1/runs/?wait={wait}", json=body, headers=key).json()

    assert start(0, "50ms")["status"] in ("running", "waiting")
    with ThreadPoolExecutor(30) as pool:
        answers = pool.map(start, range(30))
        # The server has 8 threads that work. It answers these while all 30 wait.
        until(lambda: len(site.get("runs/?status=waiting")["results"]) == 30)
        site.post("events/", name="go", broadcast=True)
        assert [each["output"] for each in answers] == list(range(0, 60, 2))
