"""The background job of a sub-task: takes one step, makes one call or applies one answer."""

from dataclasses import replace

from django.utils import timezone

from orchestration.core.actors import ENGINE
from orchestration.core.models import EffectState, Job
from orchestration.core.outbound import calls, ledger
from orchestration.core.outbound.gate import Held
from orchestration.core.outcomes import Outcome, Verdict, refused_here
from orchestration.core.queue.handlers import Again, Done, Handler, Later, Next, Reply
from orchestration.negotiations import gateway, selectors, task_queue
from orchestration.negotiations.models import Control, Queue, Task
from orchestration.negotiations.tasks import failures
from orchestration.negotiations.tasks.ai import Consulting
from orchestration.negotiations.tasks.base import (
    LOOK,
    WRITE,
    Ask,
    Errand,
    Failure,
    gateway_answer,
    status_of,
)
from orchestration.negotiations.tasks.inventory import CheckingInventories
from orchestration.negotiations.tasks.language import CheckingLanguage
from orchestration.negotiations.tasks.message import Sending
from orchestration.negotiations.tasks.remove_friend import Removing


class FollowingUp(Errand):
    lane = "follow-ups"

    def step(self, task: Task) -> None:
        task.negotiation.stale = True
        task.negotiation.removal_due |= task.action == task_queue.SCHEDULED_REMOVAL
        task_queue.finish(task)


ERRANDS: dict[str, Errand] = {
    Queue.INVENTORY: CheckingInventories(),
    Queue.LANGUAGE: CheckingLanguage(),
    Queue.MESSAGE: Sending(),
    Queue.AI: Consulting(),
    Queue.REMOVE_FRIEND: Removing(),
    Queue.FOLLOW_UP: FollowingUp(),
}


def _turn(job: Job, reply: Reply | None) -> Next:
    with selectors.changing(job.subject_id) as negotiation:
        task = task_queue.open_in(negotiation, job.strand)
        if reply and not (task and task.calling and reply.ticket.revision == task.call):
            _keep_late_reply(job, reply)
            return Again()
        if task is None or task.with_person:
            return Done()
        errand = ERRANDS[task.queue]
        try:
            following = _hear(errand, task, reply) if task.calling else _step(errand, task)
        except Failure as failure:
            following = _fail(errand, task, failure.outcome)
        task.save()
        return following


def _step(errand: Errand, task: Task) -> Next:
    negotiation, now = task.negotiation, timezone.now()
    write = task_queue.committed_write(task)
    if write and write.state == EffectState.APPLIED:
        errand.applied(task)
        return Done()
    if not (write or errand.is_wanted(task)):
        task_queue.withdraw(task)
        return Done()
    if now < task.due_at:
        return Later(task.due_at)
    if negotiation.control == Control.PAUSED and not write:
        return Later(now + negotiation.terms.idle_limit)
    task.held_because = ""
    step = Ask(LOOK, gateway.fate(task, write.connection)) if write else errand.step(task)
    if isinstance(step, Ask):
        return _begin(errand, task, step)
    return _hold(task, step) if step else Done()


def _hold(task: Task, held: Held) -> Next:
    task.held_because = held.reason
    return Later(held.until, held.by)


def _sender(task: Task) -> calls.Sender:
    account = task.negotiation.account
    return calls.Sender(
        subject=task.negotiation.subject,
        strand=task.queue,
        team=account.owner,
        actor=ENGINE,
        scopes=[f"account:{account}"],
        revision=task.call,
    )


def _begin(errand: Errand, task: Task, ask: Ask) -> Next:
    task.negotiation.calls += 1
    task.call = task.negotiation.calls
    key = task_queue.write_key(task) if ask.purpose == WRITE else None
    begun = calls.begin(
        _sender(task), ask.request, timeout=ask.timeout, key=key, has_failed=task.needs_review
    )
    if isinstance(begun, Held):
        return _hold(task, begun)
    if isinstance(begun, calls.Started):
        task.calling = ask.purpose
        ask.on_start()
        return begun.call
    if isinstance(begun, calls.AlreadyApplied):
        return Again()
    refusal = begun if isinstance(begun, Outcome) else refused_here("Its key was already used")
    return _fail(errand, task, refusal)


def _hear(errand: Errand, task: Task, reply: Reply | None) -> Next:
    purpose, sender = task.calling, _sender(task)
    if reply is None:
        outcome, breaker_is_open = calls.settle_lost(sender, writes=purpose == WRITE), False
    else:
        outcome = errand.reinterpret(task, reply.outcome)
        if purpose == LOOK and status_of(outcome) == 404 and _says_absent(outcome):
            outcome = replace(outcome, verdict=Verdict.OK)
        breaker_is_open = calls.settle(sender, reply.ticket, outcome)
    task.calling = ""
    if outcome.verdict is Verdict.UNKNOWN:
        return failures.record_unknown(task, outcome)
    if not outcome.ok:
        return Again() if breaker_is_open else _fail(errand, task, outcome)
    if purpose == LOOK:
        return _hear_fate(errand, task, gateway_answer(gateway.Fate, outcome.result))
    if purpose == WRITE:
        errand.applied(task)
    else:
        errand.hear(task, purpose, outcome.result)
    return Again()


def _says_absent(outcome: Outcome) -> bool:
    """A bare 404 may only mean that the gateway has no such route."""
    body = outcome.result["body"]
    return isinstance(body, dict) and body.get("status") == "absent"


def _hear_fate(errand: Errand, task: Task, fate: gateway.Fate) -> Next:
    if fate.status == "pending":
        raise Failure("The gateway is still working on it")
    absent = Outcome(Verdict.TRANSIENT, "The gateway does not have it")
    following = failures.record_look(task, absent, found=fate.status == "done")
    return following if task_queue.committed_write(task) else _fail(errand, task, absent)


def _fail(errand: Errand, task: Task, outcome: Outcome) -> Next:
    write = task_queue.committed_write(task)
    if write and write.state in ledger.IN_DOUBT:
        return failures.record_look(task, outcome, found=None)
    return Again() if write or not errand.is_wanted(task) else failures.record(task, outcome)


def _keep_late_reply(job: Job, reply: Reply) -> None:
    negotiation = selectors.lock(job.subject_id)
    calls.settle_late(reply.ticket, reply.outcome, team=negotiation.account.owner)


HANDLERS = [
    Handler(task_queue.job_kind(queue), errand.lane, _turn, late_reply=_keep_late_reply)
    for queue, errand in ERRANDS.items()
]
