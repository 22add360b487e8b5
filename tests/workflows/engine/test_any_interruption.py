"""Nested work meets random faults, crashes and people, and is judged by the partner's books."""

import os
import random
from collections import defaultdict
from itertools import count
from urllib.parse import parse_qs, urlsplit

import pytest
from django.db.models import Min
from django.utils import timezone

from orchestration.core.errors import Refused
from orchestration.core.inbound import events
from orchestration.core.inbox import incidents, services
from orchestration.core.models import Effect, Incident, Job
from orchestration.core.monitoring import watchdog
from orchestration.core.outbound import connections
from orchestration.core.queue import leases
from orchestration.core.queue.handlers import Again, Call, Reply
from orchestration.core.subjects import Decision
from orchestration.core.worker import turns
from tests.support.definitions import (
    approve,
    ask,
    body,
    child,
    for_each,
    lookup,
    parallel,
    post,
    undo,
    wait_for,
)
from workflows import runs
from workflows.engine.runtime import batch
from workflows.models import Run, Strand

# For a longer search, set TEST_SEEDS to a number.
SEEDS = range(int(os.environ.get("TEST_SEEDS", "0"))) or [*range(4), 94, 111]


class Books:
    """A partner that honours Idempotency-Key, and sometimes fails before or after it acts."""

    def __init__(self, partner, chance):
        self.chance, self.entries, self.keys = chance, defaultdict(list), set()
        partner.script("/do", self.write)
        partner.script("/undo", self.write)
        partner.script("/list", self.look)

    def write(self, request):
        status = self.chance.choice([200] * 9 + [422, 429, 503, 504, 504])
        acts = status == 200 or (status == 504 and self.chance.random() < 0.7)
        if acts and request.key not in self.keys:
            self.keys.add(request.key)
            self.entries[request.json["what"]].append(request.target)
        return status, {}

    def look(self, request):
        (what,) = parse_qs(urlsplit(request.target).query)["what"]
        return 200, {"items": [1] * (self.entries[what][-1:] == ["/do"])}


class Author:
    def __init__(self, engine, chance):
        self.engine, self.chance, self.numbers = engine, chance, count()

    def steps(self, depth, where, *, root):
        chance = self.chance
        names = [f"s{next(self.numbers)}" for _ in range(chance.randint(1, 3 if depth else 2))]
        steps = {"place": {"set": {"at": where}, "next": names[0]}}
        last = "lost" if depth == 2 and chance.random() < 0.5 else "done"
        for name, following in zip(names, [*names[1:], last], strict=True):
            steps[name] = self.step(name, following, depth, root)
        return steps

    def step(self, name, following, depth, root):
        chance = self.chance
        way = {"next": following}
        ways = way | {"on_failure": chance.choice(["review", "review", "escalate", "lost"])}
        if depth and chance.random() < 0.3 * depth + 0.1:
            return self.nest(name, depth - 1, root) | ways
        if chance.random() < 0.25:
            pauses = [ask(**way), approve(approved=following), wait_for(**way)]
            return chance.choice([*pauses, {"wait": "1m", **way}])
        what = {"what": f"{'root' if root else 'child'} {{{{ vars.at }}}} {name}"}
        verify = lookup()
        verify["with"]["query"] = what
        safety = chance.choice([{}, {"idempotent": True}, {"verify": verify}])
        key = chance.choice([{}, {"key": what["what"]}])
        return post("/do", what, undo=undo("/undo", what, idempotent=True), **safety, **key, **ways)

    def nest(self, name, depth, root):
        match self.chance.choice(["each", "both", "child"]):
            case "each":
                inner = self.steps(depth, "{{ vars.at }}/{{ item }}", root=root)
                return for_each(body(**inner), concurrency=2)
            case "both":
                return parallel(
                    {each: body(**self.steps(depth, "{{ vars.at }}", root=root)) for each in "ab"}
                )
        self.engine.publish(name, **self.steps(depth, "{{ input.at }}", root=False))
        return child(name, {"at": "{{ vars.at }}", "items": "{{ input.items }}"})


class World:
    """Takes one small move at a time, so that anything can come between any two."""

    def __init__(self, engine, books, chance, console):
        self.engine, self.books, self.chance, self.console = engine, books, chance, console
        self.turns, self.late = [], []
        self.left_to_people = set()

    def take_turn(self):
        self.turns += map(turns.Turn, leases.claim("orchestration", 10))
        self.chance.shuffle(self.turns)
        group = [each for each in self.turns if each.can_share]
        if len(group) > 1 and (nexts := turns.take_together(group)):
            taken = list(zip(group, nexts, strict=True))
        else:
            taken = [(turn, turns.take_alone(turn)) for turn in self.turns[:1]]
        for turn, following in taken:
            self.turns.remove(turn)
            if isinstance(following, Again):
                self.turns.append(turns.Turn(turn.job, alone=following.alone))
            elif isinstance(following, Call):
                self.turns.append(
                    turns.Turn(turn.job, Reply(following.ticket, following.perform()))
                )
        return bool(taken)

    def crash(self):
        """The worker's answers come late, or never."""
        self.late += [turn for turn in self.turns if turn.reply and self.chance.random() < 0.7]
        self.turns = []
        self.engine.expire_leases()
        Job.objects.update(crashes=0)

    def answer_late(self):
        if self.late:
            turns.keep_late_reply(self.late.pop())

    def lose_a_job(self):
        if jobs := list(Job.objects.filter(kind=batch.ADVANCE).order_by("pk")):
            self.chance.choice(jobs).delete()
            watchdog.patrol()

    def cancel(self):
        if going := list(Run.objects.filter(finished_at=None).order_by("pk")):
            runs.cancel_run(run_id=self.chance.choice(going).pk, actor=self.engine.actor)

    def post_event(self):
        events.post_event(name="paid", actor=self.engine.actor)

    def look(self):
        run = self.chance.choice(list(Run.objects.order_by("pk")))
        assert self.console.get(run.get_absolute_url()).status_code == 200

    def pass_time(self):
        jobs = Job.objects.filter(kind=batch.ADVANCE, fence=None)
        if due := jobs.aggregate(at=Min("due_at"))["at"]:
            self.engine.clock.move_to(max(due, timezone.now()))
        return bool(due)

    def decide(self):
        waiting = incidents.all_open().filter(subject_type="run").exclude(kind="escalation")
        if not waiting:
            return False
        incident = self.chance.choice(list(waiting.order_by("pk")))
        actions = {
            "stall": ["requeue"],
            "blocked": ["resume"],
            "approval": ["approve", "approve", "reject"],
            "needs_review": ["retry", "retry", "retry", "close"],
        }.get(incident.kind) or [self.truth_about(incident)]
        decision = Decision(self.chance.choice(actions), self.engine.actor, "Looked.")
        try:
            services.resolve_incident(incident_id=incident.pk, decision=decision)
        except Refused as refusal:
            if refusal.code not in ("still_in_flight", "timed_out"):
                raise
            self.engine.clock.shift(31)
        return True

    def truth_about(self, incident):
        key = incident.evidence["facts"]["Sent with Idempotency-Key"]
        run = Run.objects.get(pk=incident.subject_id)
        if run.is_finished or run.undo_by:
            self.left_to_people.add(key)
        return "applied" if key in self.books.keys else "not_applied"

    def play(self):
        upsets = [self.crash] * 4 + [self.answer_late, self.decide, self.pass_time] * 4
        upsets += [self.lose_a_job, self.post_event, self.post_event, self.look]
        upsets += [self.cancel] * (self.chance.random() < 0.3)
        for _ in range(3000):
            if self.chance.random() < 0.2:
                self.chance.choice(upsets)()
            elif not self.take_turn():
                assert watchdog.adrift() == []
                for run in Run.objects.all():
                    self.engine.why(run)
                if not any(move() for move in self.chance.sample([self.decide, self.pass_time], 2)):
                    return
        raise AssertionError("it never came to rest")


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost_or_done_twice(engine, partner, console, seed, monkeypatch):
    monkeypatch.setattr(random, "random", lambda: 0)
    connections.change_connection(name="partner", breaker_threshold=10_000, actor=engine.actor)
    chance = random.Random(seed)
    books = Books(partner, chance)
    top = {"deadline": chance.choice(["2m", "1h", "90d", "90d"])}
    engine.publish(top=top, **Author(engine, chance).steps(2, "top", root=True))
    run = engine.start(items=[1, 2, 3])
    world = World(engine, books, chance, console)
    world.play()

    story = engine.story(run)
    assert not Incident.objects.filter(code="job_failed").values_list("cause"), story
    assert not Run.objects.filter(finished_at=None), story
    assert not Strand.objects.filter(state__in=["spare", "pending"]), story
    assert not Strand.objects.filter(active=True), story
    assert not Effect.objects.filter(state__in=["sending", "unknown"]), story
    excused = {
        each.json["what"] for each in partner.sent("/do") if each.key in world.left_to_people
    }
    undone = engine.status(run) == "failed" and not Incident.objects.filter(code="undo_failed")
    for what, entries in books.entries.items():
        assert entries == (["/do", "/undo"] * len(entries))[: len(entries)], (what, story)
        if undone and what.startswith("root") and what not in excused:
            assert entries[-1:] != ["/do"], (what, story)
    for incident in Incident.objects.filter(code="undo_failed"):
        assert "Undone." not in incident.evidence["facts"].values(), story
