"""The promise holds for any order of events. SEQUENCES=0:500 tries more of them."""

import os
import random
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from itertools import count

import pytest
from django.utils import timezone

from orchestration.core.errors import Refused
from orchestration.core.inbox import incidents
from orchestration.core.inbox import services as inbox_services
from orchestration.core.models import Incident, Job
from orchestration.core.monitoring import watchdog
from orchestration.core.queue import leases
from orchestration.core.queue.handlers import Again, Call, Reply
from orchestration.core.subjects import Decision
from orchestration.core.util.durations import parse_duration
from orchestration.core.worker import turns
from orchestration.negotiations import selectors, services, subject
from orchestration.negotiations.models import Contact, Message, Negotiation, Task
from tests.support.partner import DROP
from tests.support.talks import BASE, THEM, advice

SEEDS = range(*map(int, os.environ.get("SEQUENCES", "0:8").split(":")))
HOLDINGS = [None, [], ["Pistol"], ["Plain Case"], ["Rifle"], ["Rifle"], ["Knife"], ["Knife"]]
OFFER_STATES = ["Active", "Active", "Accepted", "InEscrow", "Canceled", "Declined"]
EDITS = {
    "ask_for_gifts": [True, False],
    "approve_drafts": [True, False],
    "most_follow_ups": [0, 3, 5],
    "most_tries": [1, 3],
    "trade_over": ["2", "50"],
    "daily_messages": [1, 200],
    "idle_limit": ["2d", "30d"],
    "remove_after": ["1h", "14d"],
}
ROUTES = ["/messages", "/removals", "/offers", "look-up", f"/inventory/{THEM}/730/2"]
MOST_TURNS = 300
_ENDINGS = ("close", "abandon", "dismiss", "opt_out")


class Sequence:
    def __init__(self, talks, seed):
        self.talks, self.steam, self.random = talks, talks.steam, random.Random(seed)
        self.pick, self.numbers = self.random.choice, count(1)
        self.heard, self.sent_before_stop, self.in_flight = [], None, False
        self.sent_before_doubt = 0
        talks.add_account("base", BASE, self.pick([["Knife"], ["Knife"], []]), is_base=True)
        talks.set(private_recheck="5d", approve_drafts=self.pick([True, False]))
        if self.pick([True, False]):
            talks.use_model(self.advise)
        source = self.pick(["match", "reserve_pipeline"])
        talks.start(self.pick(HOLDINGS), source, wait=self.pick(["1s", "2m"]))

    def play(self, length):
        for _ in range(length):
            self.pick([self.happen] * 3 + [self.wait] * 2 + [self.interrupt] * 2)()
            self.check()
        for route in ROUTES:
            self.steam.script(route, self.steam.serve)
        self.wait("2d")
        self.check()
        self.check_nobody_is_left_waiting()

    def happen(self):
        weights = {
            self.write: 10,
            self.offer: 6,
            self.resolve: 12,
            self.steer: 5,
            self.fail: 5,
            self.restock: 3,
            self.type: 3,
            self.edit: 3,
            self.befriend: 2,
            self.doubt: 2,
            self.end: 1,
        }
        with suppress(Refused):
            self.random.choices(list(weights), list(weights.values()))[0]()

    def note(self, *words):
        print(f"{timezone.now():%d %b %T}", *words)  # shown when a seed fails

    def fresh_text(self):
        return f"Line <{next(self.numbers)}>"

    def advise(self, request):
        action = self.pick(["reply"] * 4 + ["wait", "hand_over", "close", "nonsense"])
        return advice(action, self.fresh_text())

    def account(self):
        return self.pick([self.talks.now().account.name] * 4 + ["front", "base"])

    def write(self):
        text, account = self.fresh_text(), self.account()
        self.note("they write to", account)
        if self.talks.says(text, account=account)["result"] == "recorded":
            self.heard.append(text)

    def doubt(self):
        account = self.account()
        self.note("they may be asking", account, "to stop")
        self.talks.says("Not interested", account=account)
        self.sent_before_doubt = len(self.talks.sent()) + self.in_flight

    def offer(self):
        state, holds = self.pick(OFFER_STATES), self.pick([False, False, [], [], ["Pistol"]])
        self.note("offer", state, holds)
        self.talks.offers(state, holds=holds, id=self.pick("12"), account=self.account())

    def restock(self):
        self.steam.holdings[THEM] = self.pick([*HOLDINGS, ["Unpriced"]])
        self.note("they hold", self.steam.holdings[THEM])

    def befriend(self):
        self.note("they add the base")
        self.talks.event("friend_added", account="base")

    def steer(self, command=""):
        command = command or self.pick(["pause", "resume", "resume", "take_over"])
        self.note(command)
        services.act(command, negotiation_id=self.talks.now().pk, actor=self.talks.actor)

    def type(self):
        given = {"negotiation_id": self.talks.now().pk, "actor": self.talks.actor}
        self.note("staff type")
        services.say(text=self.fresh_text(), **given)
        if self.random.random() < 0.2:
            services.withdraw_messages(**given)

    def end(self):
        how = self.pick(["close", "opt_out", "stop", "friend_removed"])
        self.note("end:", how)
        if how == "stop":
            self.talks.says("stop", account=self.account())
        elif how == "friend_removed":
            self.talks.event(how, account=self.account())
        else:
            self.steer(how)
        if how in ("stop", "opt_out") and self.sent_before_stop is None:
            self.sent_before_stop = len(self.steam.ledger) + self.in_flight

    def edit(self):
        name = self.pick(list(EDITS))
        change = {name: self.pick(EDITS[name])}
        self.note(change)
        self.talks.set(**change)

    def fail(self):
        route, faults = self.pick(ROUTES), [(429, {}), (400, {}), (500, {}), DROP]
        if route in ROUTES[:2]:
            faults += [self.steam.deliver_then(DROP), self.steam.deliver_then((504, {}))]
        fault, times = self.pick(faults), self.pick([1, 1, 3])
        self.note(route, "fails", times, fault)
        self.steam.script(route, *[fault] * times, self.steam.serve)

    def resolve(self):
        if not (found := list(self.incidents())):
            return
        incident = self.pick(found)
        offered = inbox_services.offered(incident)
        going_on = [each for each in offered if each.action not in _ENDINGS]
        resolution = self.pick([*offered, *going_on * 4])
        action = resolution.action
        if action == "opt_out" and self.sent_before_stop is None:
            self.sent_before_stop = len(self.steam.ledger) + self.in_flight
        if action in ("applied", "not_applied"):  # staff look, and tell the truth
            task = Task.objects.get(
                negotiation=incident.subject_id, queue=incident.strand, status="queued"
            )
            action = "applied" if str(task.reference) in self.references() else "not_applied"
        patch = {"text": self.fresh_text()} if resolution.text_label else {}
        self.note("resolve", incident.code, action)
        decision = Decision(action, self.talks.actor, "Looked.", patch)
        (result,) = inbox_services.resolve_many(incident_ids=[incident.pk], decision=decision)
        assert not result.detail or "on its way" in result.detail, "offered, but refused"

    def wait(self, duration=""):
        duration = duration or self.pick(["10s", "70s", "3m", "3m", "3h", "2d", "15d"])
        self.note("wait", duration)
        self.run_until(timezone.now() + parse_duration(duration))

    def interrupt(self):
        """Things happen while one of the next calls is in flight, and its worker may die."""
        self.run_until(timezone.now() + timedelta(minutes=3), upset=0.4)

    def run_until(self, end, upset=0.0):
        clock, jobs = self.talks.engine.clock, Job.objects.filter(subject_type="negotiation")
        for _ in range(MOST_TURNS):
            first = jobs.filter(due_at__lte=end).order_by("due_at", "pk").first()
            if first is None:
                return clock.move_to(max(end, timezone.now()))
            clock.move_to(max(first.due_at, timezone.now()))
            for job in leases.claim(first.lane, 1):
                self.run(job, upset)
        raise AssertionError("it loops")

    def run(self, job, upset):
        reply = None
        for _ in range(MOST_TURNS):
            following, reply = turns.take_alone(turns.Turn(job, reply)), None
            if isinstance(following, Call):
                if self.random.random() < upset:
                    reply = self.upset(job, following)
                    if reply is None:
                        return self.talks.engine.expire_leases()
                else:
                    reply = Reply(following.ticket, following.perform())
            elif not isinstance(following, Again):
                return None
        raise AssertionError("one job loops")

    def upset(self, job, call):
        left, dies = self.pick([True, True, False]), self.random.random() < 0.3
        dies &= not job.crashes and not Job.objects.filter(crashes__gt=0).exists()
        self.note("during", job.kind, "left" * left, "dies" * dies)
        outcome = call.perform() if left else None
        self.in_flight = not left
        self.happen()
        self.happen()
        self.in_flight = False
        return None if dies else Reply(call.ticket, outcome or call.perform())

    def incidents(self):
        return incidents.all_open().filter(subject_type="negotiation").order_by("pk")

    def references(self):
        return [body["reference"] for _, body in self.steam.ledger]

    def check(self):
        assert not list(Incident.objects.filter(kind="stall").values_list("cause"))
        assert watchdog.adrift() == []
        assert max(Counter(self.references()).values(), default=1) == 1, "sent twice"
        if self.sent_before_stop is not None:
            assert len(self.steam.ledger) <= self.sent_before_stop, "sent after a stop"
        if Contact.objects.exclude(stop_doubted_at=None).exists():
            assert len(self.talks.sent()) <= self.sent_before_doubt, "sent while in doubt"
            assert self.incidents().filter(code="doubtful_stop").count() == 1
        delivered = "\n".join(self.talks.sent())
        for message in Message.objects.filter(author__in=["model", "staff"]):
            assert delivered.count(message.text) <= (message.status in ("queued", "sent"))
        kept = Message.objects.filter(author="contact").values_list("text", flat=True)
        assert set(self.heard) <= set(kept), "a message was lost"
        for negotiation in selectors.every_negotiation():
            subject.explain(negotiation)
        for incident in self.incidents():
            assert inbox_services.offered(incident)

    def check_nobody_is_left_waiting(self):
        unread = Incident.objects.filter(code="wrote_after_end", resolution="withdrawn")
        for incident in unread:
            assert self.sent_before_stop is not None or Incident.objects.filter(
                code=incident.code, subject_id=incident.subject_id, pk__gt=incident.pk
            ), "nobody read what came after the end"
        for negotiation in Negotiation.objects.exclude(state="completed"):
            seen_to = (
                incidents.open_for(negotiation.subject).exists()
                or negotiation.control == "paused"
                or negotiation.tasks.filter(status="queued").exclude(queue="follow_up").exists()
                or negotiation.answered == negotiation.news
            )
            waiting = negotiation.state == "replying" or negotiation.offers.filter(state="Active")
            assert seen_to or not waiting, "they are waiting, and nobody knows"


@pytest.mark.slow
@pytest.mark.once(on="postgresql")
@pytest.mark.parametrize("seed", SEEDS)
def test_the_promise_holds(talks, seed):
    Sequence(talks, seed).play(40)
