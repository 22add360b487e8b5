"""Runs of random workflows are stopped at random points, and then moved or restarted."""

from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from orchestration.core.errors import Refused
from orchestration.core.inbox import incidents, services
from orchestration.core.models import Effect, Job
from orchestration.core.monitoring import watchdog
from orchestration.core.subjects import Decision
from tests.site.walking import EFFORT
from tests.support.definitions import approve, body, child, for_each, parallel, post, undo, wait_for
from tests.support.partner import DROP
from workflows import runs
from workflows.models import Run
from workflows.repair import operations

ITEMS = ["x", "y"]
KINDS = ["write", "write", "write", "wait", "event", "approval", "parallel", "each", "child"]


class Plan:
    """A workflow under either set of names. Each write, event and approval has a tag."""

    def __init__(self, chance):
        self.chance, self.count, self.tags, self.children = chance, 0, [], {}
        self.top = self.line(3, 5, depth=0, in_list=False)
        self.renamed = {f"s{n}": f"t{n}" for n in range(1, self.count + 1) if chance.random() < 0.4}

    def line(self, least, most, **where):
        return [self.step(**where) for _ in range(self.chance.randint(least, most))]

    def step(self, depth, in_list):
        self.count += 1
        chance, name = self.chance, f"s{self.count}"
        kind = chance.choice(KINDS[: 6 if depth > 1 else 7 if in_list else None])
        inner = {"depth": depth + 1, "in_list": in_list or kind == "each"}
        lines = [
            self.line(1, 2, **inner)
            for _ in range({"parallel": 2, "each": 1, "child": 1}.get(kind, 0))
        ]
        self.tags += [(kind, f"{name}-{item}") for item in (ITEMS if in_list else [""])]
        tag = name + ("-{{ item }}" if in_list else "-")
        extras = {"key": chance.choice([tag, tag + "{{ run.id }}"]), "undo": undo(f"/undo/{tag}")}
        if kind == "child":
            self.children[name] = lines[0]
        return name, kind, tag, lines, {k: v for k, v in extras.items() if chance.random() < 0.4}

    def steps(self, line, names, last="done"):
        ids = [names.get(name, name) for name, *_ in line]
        written = {}
        for own, following, (name, kind, tag, lines, extras) in zip(
            ids, [*ids[1:], last], line, strict=True
        ):
            bodies = [body(**self.steps(each, names)) for each in lines]
            if kind == "approval":
                written[own] = approve(approve=tag, timeout="60d", approved=f"{name}_after")
                written[f"{name}_after"] = post(f"/approval/{tag}", next=following)
                continue
            written[own] = {
                "write": lambda: post(f"/write/{tag}", **extras),  # noqa: B023
                "wait": lambda: {"wait": "1h"},
                "event": lambda: wait_for(key=tag, timeout="60d"),  # noqa: B023
                "parallel": lambda: parallel(dict(zip("ab", bodies, strict=True))),  # noqa: B023
                "each": lambda: for_each(bodies[0]),  # noqa: B023
                "child": lambda: child(name, {"items": ITEMS}),  # noqa: B023
            }[kind]() | {"next": following}
        return written


class Books:
    """The partner's own records. It sometimes hangs up, having acted or not."""

    def __init__(self, partner, chance):
        self.standing, self.approved, self.acted, self.faults = Counter(), set(), {}, []
        self.chance, self.is_calm = chance, False
        partner._script_for = lambda path: [self.receive]

    def receive(self, sent):
        _, kind, tag = sent.target.split("/")
        fate = (
            "ok"
            if self.is_calm
            else self.chance.choice([*["ok"] * 6, "lost", "unanswered", "busy"])
        )
        self.acted[sent.key] = fate in ("ok", "unanswered")
        if self.acted[sent.key]:
            self.standing[tag] += -1 if kind == "undo" else 1
            if self.standing[tag] not in (0, 1) or (
                kind == "approval" and tag not in self.approved
            ):
                self.faults.append(f"{sent.target} stands {self.standing[tag]} times")
        return {"ok": (200, {}), "busy": (429, {})}.get(fate, DROP)


class Operator:
    def __init__(self, engine, plan, books):
        self.engine, self.plan, self.books, self.done = engine, plan, books, Counter()
        self.unposted = [tag for kind, tag in plan.tags if kind == "event"]
        self.run = engine.start(items=ITEMS)

    def answer(self):
        for incident in (
            incidents.all_open().filter(subject_type="run").exclude(kind="escalation")[:1]
        ):
            action = {"approval": "approve", "needs_review": "retry"}.get(incident.kind)
            if incident.kind == "unknown_outcome":
                effect = Effect.objects.get(state="unknown", strand=incident.strand)
                action = "applied" if self.books.acted[effect.idempotency_key] else "not_applied"
            elif action == "approve":
                self.books.approved.add(incident.cause.rpartition(": ")[2])
            assert action, incident.cause
            services.resolve_incident(
                incident_id=incident.pk, decision=Decision(action, self.engine.actor, "Seen")
            )

    def post(self):
        if self.unposted:
            self.engine.post(key=self.unposted.pop(self.plan.chance.randrange(len(self.unposted))))

    def wait(self):
        self.engine.later("31m")

    def migrate(self):
        (said,) = self.engine.operate(operations.migrate_many, [self.run], map=self.plan.renamed)
        self.done["moved"] += said.startswith("done")

    def restart(self):
        with suppress(Refused):
            self.run = self.engine.restart(self.run, map=self.plan.renamed)
            self.done["restarted"] += 1

    def cancel(self):
        with suppress(Refused):
            if not runs.find_run(self.run.pk).undo_by:
                runs.cancel_run(run_id=self.run.pk, actor=self.engine.actor)


@pytest.mark.slow
@pytest.mark.once(on="postgresql")
@pytest.mark.parametrize("seed", range(12 * EFFORT))
def test_nothing_is_repeated_skipped_or_lost(engine, partner, connection, seed):
    connection.breaker_threshold = 1000
    connection.save()
    plan = Plan(chance := Random(seed))
    books = Books(partner, Random(seed))
    for name, line in plan.children.items():
        engine.publish(name, **plan.steps(line, {}))
    engine.publish(**plan.steps(plan.top, {}, last="lost"))  # so that its undos run
    operator = Operator(engine, plan, books)
    usual, repairs = ["answer", "answer", "post", "wait"], ["migrate", "restart", "cancel"]

    def act(choices, times):
        for name in chance.choices(choices, k=times):
            getattr(operator, name)()
            engine.work()
            assert not incidents.all_open().filter(kind="stall").exists()
            assert (books.faults, watchdog.adrift()) == ([], [])

    act(usual, chance.randint(0, 25))
    engine.publish(**plan.steps(plan.top, plan.renamed))
    act([*usual, *repairs], 10)
    books.is_calm = True
    for _ in range(200):
        if engine.status(operator.run) == "succeeded":
            break
        act(
            [*usual, "migrate"]
            if Job.objects.filter(subject_type="run").exists()
            and engine.status(operator.run) not in ("failed", "cancelled")
            else ["answer", "restart"],
            1,
        )

    assert engine.status(operator.run) == "succeeded", engine.story(operator.run)
    assert +books.standing == {tag: 1 for kind, tag in plan.tags if kind in ("write", "approval")}
    assert operator.done.total() and Run.objects.get(pk=operator.run.pk).version.number == 2
