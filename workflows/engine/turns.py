"""The jobs that move runs: they drive the machine, and do what it needs."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from django.utils import timezone

from orchestration.core import actions, events
from orchestration.core.durations import format_duration
from orchestration.core.inbox import incidents
from orchestration.core.models import Job
from orchestration.core.outbound import breaker, calls, effects, grouped
from orchestration.core.outbound.gate import Held
from orchestration.core.outbound.outcomes import Blame
from orchestration.core.queue.handlers import Again, Done, Handler, Later, Next, Reply
from workflows.engine import (
    approvals,
    asking,
    children,
    finishing,
    forks,
    hearing,
    machine,
    questions,
    requests,
    saving,
    standing_writes,
    store,
)
from workflows.engine.calling import Calling
from workflows.engine.cursor import Ending, Phase, Problem
from workflows.engine.needs import Ask, AwaitChild, Breathe, Fork, Join, Listen, Need, Send, Sleep
from workflows.engine.store import Batch, Work
from workflows.language import definition
from workflows.language.definition import CHILD_RUN, MAX_DEPTH, UNDO_DEADLINE, Call
from workflows.models import UNDO, HistoryEntry, RunStatus, StrandState

logger = logging.getLogger(__name__)

HURRIED_TURNS = 20


def _advance(job: Job, reply: Reply | None) -> Next:
    batch = Batch(own_jobs=[job])
    work = batch.lock(job.subject_id, job.strand)
    strand = work.strand
    if reply and not _awaits(work, reply):
        _keep_late_reply(job, reply)
        return Again(alone=True)
    if not strand.active:
        return Done()

    if heard := strand.in_flight:
        hearing.hear(work, reply)
    following: Next = Done()
    if strand.stopping:
        finishing.wind_down(work)
    elif _is_overdue(work):
        trunk = batch.trunk_of(work.run.pk)
        finishing.stop(trunk, _past_deadline(trunk))
    elif _is_over_budget(work):
        root = batch.trunk_of(batch.root_of(work.run).pk)
        finishing.stop(
            root, Ending.escalated(questions.over_budget(root.run.version.definition.name))
        )
    else:
        following = _with_progress(work, _carry_on(work, has_locked_more=heard))
    saving.save(batch)
    return following


def hurry(run_id: int) -> None:
    """Takes a trunk's turns in the caller's process, as far as they need no outside call.

    Its job is left due, so a worker does whatever is left, or meets the same error and reports it.
    """
    try:
        for _ in range(HURRIED_TURNS):
            with transaction.atomic():
                if not _hurry_once(Batch().lock(run_id)):
                    return
    except Exception:
        logger.exception("Run %s could not be hurried", run_id)


def _hurry_once(work: Work) -> bool:
    strand = work.strand
    if strand.in_flight or strand.state == StrandState.BLOCKED or not _is_free(work):
        return False
    need = machine.advance(work.at)
    strand.enter(StrandState.RUNNING)
    goes_outside = isinstance(need, Send) and not actions.named(need.request.action).in_transaction
    goes_on = not goes_outside and isinstance(_meet(work, need), Again)
    work.wake()
    saving.save(work.batch)
    return goes_on


def _carry_on(work: Work, *, has_locked_more: bool) -> Next:
    was_asked = work.at.cursor.phase is Phase.ASKED
    need = machine.advance(work.at)
    if was_asked and work.at.cursor.phase is not Phase.ASKED:
        mine = incidents.open_for(work.run.subject).filter(strand=work.strand.key)
        for approval in mine.filter(code=Problem.APPROVAL):
            incidents.close(approval, "timed_out")
        has_locked_more = True
    if has_locked_more and not (_is_plain_need(work, need) or isinstance(need, Ask)):
        # Locking an effect or an event now would break the lock order, so it takes its own turn.
        work.strand.enter(StrandState.RUNNING)
        return Again(alone=True)
    return _meet(work, need)


def _advance_together(group: Sequence[tuple[Job, Reply | None]]) -> Sequence[Next]:
    """Takes plain steps, first sendings and their successes. The rest get single turns."""
    batch = Batch(own_jobs=[job for job, _ in group])
    run_ids = {int(job.subject_id) for job, _ in group}
    batch.lock_runs(run_ids)
    batch.load_named([int(job.strand) for job, _ in group], run_ids)
    replies = {batch.works[int(job.strand)]: reply for job, reply in group}
    free = [work for work in replies if _is_free(work)]
    # A doubt is heard alone, where a late success in the ledger is looked for first.
    sure = [work for work in free if not (work.at.cursor.call and work.at.cursor.call.in_doubt)]
    awaited = {work: reply for work in sure if (reply := replies[work]) and _awaits(work, reply)}
    heard = hearing.hear_together(awaited)
    following: dict[Work, Next] = {
        work: Again(alone=True, unheard=work not in heard) for work in replies
    }
    sends: dict[Work, Send] = {}
    for work in free:
        is_between_calls = not replies[work] and work.at.cursor.call is None
        if work in heard or (is_between_calls and work.at.cursor.phase is not Phase.ASKED):
            need = machine.advance(work.at)
            work.strand.enter(StrandState.RUNNING)
            if _is_plain_need(work, need):
                following[work] = _meet(work, need)
            elif isinstance(need, Send) and not need.float_key:
                sends[work] = need
    following |= _send_together(sends)
    grouped.credit_breakers(list(heard.values()))
    saving.save(batch)
    return [_with_progress(work, each) for work, each in following.items()]


def _send_together(sends: dict[Work, Send]) -> dict[Work, Next]:
    for work in sends:
        work.strand.revision += 1
    wishes = [
        grouped.Wish(work.sender, need.request, need.timeout, need.key, need.alternatives)
        for work, need in sends.items()
    ]
    begun = {work: each for work, each in zip(sends, grouped.begin(wishes), strict=True) if each}
    for work, started in begun.items():
        Calling(work.at).began(started.sent_at, sends[work])
    return {work: started.call for work, started in begun.items()}


def _with_progress(work: Work, following: Next) -> Next:
    """Entering a step is progress, because the step budget bounds it."""
    if isinstance(following, Again) and work.steps_entered:
        return replace(following, progressed=True)
    return following


def _awaits(work: Work, reply: Reply) -> bool:
    return work.strand.in_flight and reply.ticket.revision == work.strand.revision


def _is_free(work: Work) -> bool:
    strand = work.strand
    return strand.active and not (strand.stopping or _is_overdue(work) or _is_over_budget(work))


def _is_plain_need(work: Work, need: Need) -> bool:
    """Whether it can be met with no further lock."""
    if not isinstance(need, Ending):
        return isinstance(need, Sleep | Breathe)
    if work.strand.fan == UNDO or need.escalation or need.alert:
        return False
    return need.status == RunStatus.SUCCEEDED or not work.run.forked


def _is_overdue(work: Work) -> bool:
    return not work.run.stopping and timezone.now() >= work.run.deadline_at


def _is_over_budget(work: Work) -> bool:
    root = work.batch.root_of(work.run)
    return not (root.stopping or work.run.stopping) and root.steps_used >= definition.STEP_BUDGET


def _meet(work: Work, need: Need) -> Next:
    strand = work.strand
    strand.enter(StrandState.RUNNING)
    strand.step = work.at.cursor.step
    match need:
        case Breathe():
            return Again()
        case Sleep():
            strand.enter(StrandState.WAITING)
            return Later(need.until, _outage_behind(work))
        case Ask():
            machine.asked(work.at)
            asking.put(work, need.question, approvals.barred(work))
            strand.enter(StrandState.BLOCKED)
            return Later(need.until) if need.until else Done()
        case Ending():
            finishing.end(work, need)
            return Done()
        case Send():
            return _send(work, need)
        case Listen():
            return _listen(work, need)
        case Fork():
            forks.fork(work)
            return _wait_unless(forks.join(work), work)
        case Join():
            return _wait_unless(forks.join(work), work)
        case AwaitChild():
            return _wait_unless(children.hear(work, need.run), work)


def _outage_behind(work: Work) -> str:
    """A retry after the service's own failure counts among the work that waits for it."""
    step, progress = work.at.step, work.at.cursor.call
    if not (isinstance(step, Call) and progress and progress.blame is Blame.SERVICE):
        return ""
    name = requests.candidates(step)[progress.candidate].connection
    return breaker.queue_named(name) if name else ""


def _wait_unless(over: bool, work: Work) -> Next:
    if over:
        return Again(alone=True)
    work.strand.enter(StrandState.JOINING)
    return Done()


def _listen(work: Work, need: Listen) -> Next:
    slot = events.lock(need.name, need.key)
    heard = work.at.cursor.broadcasts
    event = events.consume(
        slot,
        by=work.run.subject,
        until=need.until,
        broadcast_since=work.run.started_at,
        broadcast_after=heard.get(str(slot.pk), 0),
    )
    if event:
        if event.broadcast:
            heard[str(slot.pk)] = event.pk
        machine.heard(work.at, event.data)
    elif work.at.now >= need.until:
        machine.heard_nothing(work.at)
    else:
        work.strand.enter(StrandState.WAITING)
        return Later(need.until, events.queue_of(slot))
    return Again()


def _send(work: Work, need: Send) -> Next:
    calling, action = Calling(work.at), need.request.action
    if action == CHILD_RUN and work.run.depth >= MAX_DEPTH:
        work.at.escalate(questions.too_deep(work.at))
        return Again(alone=True)
    if need.float_key:
        targets = {each.target for each in need.alternatives}
        calling.progress.uses_float_key = effects.is_known(targets, need.float_key)
        need = calling.need()
    work.strand.revision += 1
    begun = calls.begin(
        work.sender,
        need.request,
        timeout=need.timeout,
        key=need.key,
        alternatives=need.alternatives,
        has_failed=bool(calling.progress.last_error),
    )
    match begun:
        case calls.Started():
            calling.began(begun.sent_at, need)
            if action == CHILD_RUN:
                children.start(work, need)
            elif actions.named(action).in_transaction:
                hearing.hear(work, Reply(begun.call.ticket, begun.call.perform()))
            else:
                return begun.call
        case Held():
            calling.held(begun.reason)
            work.strand.enter(StrandState.WAITING)
            return Later(begun.until, begun.by)
        case calls.AlreadyApplied():
            standing_writes.note_reuse(work, need, begun)
            calling.already_applied(
                begun.result, str(begun.by), which=begun.request, vouched=begun.vouched
            )
        case calls.KeyConflict():
            calling.key_conflict(str(begun.by))
        case _:
            calling.answered(begun)
    return Again(alone=True)


def _keep_late_reply(job: Job, reply: Reply) -> None:
    run = Batch().lock(job.subject_id, job.strand).run
    calls.settle_late(reply.ticket, reply.outcome, team=run.version.owner)
    said = f"{reply.outcome.verdict}. {reply.outcome.detail}"
    text = f"An answer came late, and is kept as evidence: {said}"
    doubts = incidents.open_for(run.subject).filter(code=Problem.UNKNOWN_OUTCOME, strand=job.strand)
    for doubt in doubts:
        doubt.comments.create(text=text)
    HistoryEntry.objects.create(run=run, strand_id=job.strand, kind="late", text=text)


def _past_deadline(trunk: Work) -> Ending:
    run = trunk.run
    last = run.history.values_list("text", flat=True).last() or ""
    allowed = run.deadline_at - run.started_at
    return Ending.escalated(questions.deadline(run.version.workflow.name, run.step, allowed, last))


def _enforce_deadline(job: Job, reply: Reply | None) -> Next:
    batch = Batch(own_jobs=[job])
    trunk = batch.lock(job.subject_id)
    run = trunk.run
    if run.is_finished or (run.stopping and not run.undo_by):
        return Done()
    if timezone.now() < (deadline := run.undo_by or run.deadline_at):
        return Later(deadline)
    if run.undo_by:
        cause = f"Undoing has taken {format_duration(UNDO_DEADLINE)}."
        finishing.stop(trunk, Ending(status=RunStatus.FAILED, cause=cause))
    else:
        finishing.stop(trunk, _past_deadline(trunk))
    saving.save(batch)
    return Done()


HANDLERS = [
    Handler(store.ADVANCE, "orchestration", _advance, _advance_together, _keep_late_reply),
    Handler(store.DEADLINE, "orchestration", _enforce_deadline),
]
