"""Random workflows meet random answers, and end alike whether taken in groups or singly."""

import os
import random
import re
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import transaction
from django.db.models import Min
from django.utils import timezone

from orchestration.core.errors import Refused
from orchestration.core.inbox import incidents, services
from orchestration.core.models import Connection, Effect, Incident, Job
from orchestration.core.monitoring import watchdog
from orchestration.core.outbound import pauses
from orchestration.core.queue import leases
from orchestration.core.queue.handlers import Again, Call, Reply
from orchestration.core.subjects import Decision
from orchestration.core.worker import turns
from tests.support.partner import DROP
from tests.support.random_workflows import sound_workflows
from workflows import services as workflow_services
from workflows.engine.runtime import batch
from workflows.models import Run

# For a longer search, set TEST_SEEDS to a number.
SEEDS = range(int(os.environ.get("TEST_SEEDS", "6")))
RUNS, ROUNDS = 6, 14
ANSWERS = [
    *[(200, {"items": [1]}), (200, {"items": []})] * 5,
    *[(503, {})] * 4,
    *[(504, {}), (422, {}), (409, {}), (429, {}), (429, {}, {"Retry-After": "20"}), DROP],
]


class Worker:
    """Works in rounds: it takes every turn that it can, and then makes the calls, run by run.

    Runs that compete for a key, a slot or a trial call may be served in any order. To give them
    the same one both ways, a worker `in_step` pauses them until all have reached the gate.
    """

    def __init__(self, engine, chance, *, in_groups, in_step):
        self.engine, self.chance, self.in_groups, self.in_step = engine, chance, in_groups, in_step
        self.line, self.calls = [], []

    def play(self):
        for _ in range(ROUNDS):
            with self.paused():
                self.take_all()
            self.take_once()
            with self.paused():
                self.take_all()
            if not self.calls:
                self.decide_or_wait()
            self.calls.sort(key=lambda each: int(each[0].subject_id))
            self.line = [turns.Turn(job, Reply(c.ticket, c.perform())) for job, c in self.calls]
            self.calls = []

    @contextmanager
    def paused(self):
        if self.in_step:
            pauses.pause(scope="all", actor=self.engine.actor)
        yield
        if self.in_step:
            pauses.resume(scope="all", actor=self.engine.actor)

    def take_all(self):
        while self.take_once():
            pass

    def take_once(self):
        line, self.line = self.line, []
        line = line or [turns.Turn(job) for job in leases.claim("orchestration", 100)]
        line.sort(key=lambda turn: int(turn.job.subject_id))
        group = [turn for turn in line if self.in_groups and turn.can_share]
        taken = list(zip(group, turns.take_together(group), strict=True)) if group else []
        taken += [(turn, turns.take_alone(turn)) for turn in line if turn not in group]
        for turn, following in taken:
            if isinstance(following, Again):
                self.line.append(turns.Turn(turn.job, alone=following.alone))
            elif isinstance(following, Call):
                self.calls.append((turn.job, following))
        return bool(line)

    def decide_or_wait(self):
        for incident in sorted(incidents.all_open().filter(subject_type="run"), key=order_of):
            offered = [
                each.action for each in services.offered(incident) if each.action != "cancel"
            ]
            decision = Decision(self.chance.choice(offered), self.engine.actor, "Looked.")
            try:
                services.resolve_incident(incident_id=incident.pk, decision=decision)
            except Refused:
                continue
        if due := Job.objects.filter(kind=batch.ADVANCE).aggregate(at=Min("due_at"))["at"]:
            self.engine.clock.move_to(max(due, timezone.now()) + timedelta(seconds=1))


def order_of(incident):
    return int(incident.subject_id), incident.pk


def ending(started, partner):
    """All that came of them, with each run's id replaced by its place."""
    places = {str(run.pk): f"#{place}" for place, run in enumerate(started)}

    def placed(text):
        return re.sub(r"(?i)(?<=run )\d+", lambda found: places[found[0]], str(text))

    runs = Run.objects.order_by("pk")
    return {
        "runs": list(runs.values_list("status", "step", "steps_used", "attempts")),
        "paths": [list(run.history.filter(enters=True).values_list("step")) for run in runs],
        "ledger": {
            placed(each.key): (
                each.state,
                [(placed(attempt.subject), attempt.event) for attempt in each.attempts.all()],
            )
            for each in Effect.objects.all()
        },
        "breaker": Connection.objects.values("failures", "opened_at", "probe_at").get(),
        "incidents": sorted(
            (placed(each.subject), each.code, each.opened_at, each.resolution, placed(each.cause))
            for each in Incident.objects.all()
        ),
        "sent": [request.target for request in partner.requests],
    }


@pytest.mark.slow
@pytest.mark.parametrize("compete", [False, True], ids=["apart", "competing"])
@pytest.mark.parametrize("seed", SEEDS)
def test_groups_and_single_turns_end_alike(engine, partner, monkeypatch, seed, compete):
    monkeypatch.setattr(random, "random", lambda: 0)
    chance, began_at = random.Random(seed), timezone.now()
    texts = (text for text, _ in sound_workflows(chance, 1000, at_once=1))
    # Calls that wait their turn here must not time out on the real clock.
    text = next(each for each in texts if each.count('"POST"') > 1)
    text = re.sub(r'"timeout": "(1|45)s"', '"timeout": "10m"', text)
    text = re.sub(r'"key": "(\w+)"', r'"key": "\1-{{ input.key }}"', text)
    workflow_services.publish(source=text, actor=engine.actor)
    Connection.objects.update(
        breaker_threshold=chance.choice([2, 3]) if compete else 1000,
        rate_limit=chance.choice(["", "", "1/m"]) if compete else "",
    )
    answers = [each for each in ANSWERS if compete or each == DROP or len(each) == 2]

    def play(in_groups):
        luck = random.Random(seed)
        monkeypatch.setattr(partner, "_script_for", lambda path: [luck.choice(answers)])
        partner.requests.clear()
        engine.clock.move_to(began_at)
        with transaction.atomic():
            started = [
                engine.start(
                    n=luck.choice([1, 9]), items=[1, 2], key=each // 2 if compete else each
                )
                for each in range(RUNS)
            ]
            Worker(engine, luck, in_groups=in_groups, in_step=compete).play()
            assert watchdog.adrift() == [] and not Incident.objects.filter(kind="stall")
            result = ending(started, partner)
            transaction.set_rollback(True)
        return result

    assert play(in_groups=True) == play(in_groups=False), text
