"""The real engine, with a real partner and database, does what the simulator says."""

import random

import pytest

from orchestration.core.inbound import events
from orchestration.core.inbox import incidents
from orchestration.core.models import Incident
from orchestration.core.outbound import connections
from tests.support.random_workflows import random_script, sound_workflows
from workflows import services
from workflows.language.steps.wait_for import WaitFor
from workflows.simulation.script import Script
from workflows.simulation.simulator import simulate

ANSWERS = {
    "ok": (200, {}),
    "transient": (429, {}),
    "persistent": (422, {}),
    "unknown": (504, {}),
    "found": (200, {"items": [1]}),
    "absent": (200, {"items": []}),
}
SCRIPT_KEYS = {"block": "", "approval": "", "call_failed": ".review", "unknown_outcome": ".outcome"}


def play_the_people(engine, run, script):
    while True:
        engine.work()
        while engine.status(run) == "waiting":
            engine.next_timer()
        incident = incidents.open_for(run.subject).last()
        if engine.status(run) != "blocked" or incident.code not in SCRIPT_KEYS:
            return
        answer, _ = script.next(incident.step + SCRIPT_KEYS[incident.code], "")
        if not answer:
            return
        if answer == "timeout":
            engine.next_timer()
        else:
            action = {"approved": "approve", "rejected": "reject"}.get(answer, answer)
            engine.resolve(run, action, "scripted")


@pytest.mark.slow
@pytest.mark.once(on="postgresql")
@pytest.mark.parametrize("seed", range(60))
def test_random_workflows_and_faults(engine, partner, seed, monkeypatch):
    monkeypatch.setattr(random, "random", lambda: 0)  # the simulator has no jitter
    connections.change_connection(name="partner", breaker_threshold=10_000, actor=engine.actor)
    chance = random.Random(seed)
    ((text, report),) = sound_workflows(chance, 1, at_once=1)
    given, script = random_script(chance, report.workflow)
    steps = {step.id: step for _, step in report.workflow.every_step()}
    for name in steps:
        partner.script(f"/{name}.verify", ANSWERS["absent"])
    for key, answers in list(script.items()):
        if answers[0] == "event" and isinstance(steps.get(key), WaitFor):
            # Events can only be posted ahead, so these all come before any timeout.
            script[key] = ["event"] * len(answers) + ["timeout"]
            for _ in answers:
                events.post_event(name=key, actor=engine.actor)
        elif isinstance(steps.get(key), WaitFor):
            del script[key]
        if set(answers) <= set(ANSWERS):
            partner.script(f"/{key}", *(_answer(engine, steps, key, each) for each in answers))
    expected = simulate(report.workflow, given, Script(report.workflow, script))

    services.publish(source=text, actor=engine.actor)
    run = engine.start(**given)
    play_the_people(engine, run, Script(report.workflow, script))

    assert (engine.status(run), engine.path(run)) == (expected.status, expected.path), text
    assert len(partner.requests) == expected.all_calls <= report.worst_case.calls
    opened = Incident.objects.order_by("pk").values_list("kind", flat=True)
    assert list(opened) == [incident["kind"] for incident in expected.incidents]


def _answer(engine, steps, key, word):
    def answer(request):
        if word == "unknown":  # the simulator takes it to be a timeout
            engine.clock.shift((steps.get(key) or steps[key.rpartition(".")[0]]).timeout)
        return ANSWERS[word]

    return answer
