"""The background jobs that advance runs and enforce their deadlines."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from orchestration.core import actions
from orchestration.core.inbound import events
from orchestration.core.inbox import incidents
from orchestration.core.models import Job
from orchestration.core.outbound import breaker, calls, ledger
from orchestration.core.outbound.gate import Held
from orchestration.core.outcomes import Blame
from orchestration.core.queue.handlers import Again, Done, Handler, Later, Next, Reply
from orchestration.core.util.durations import format_duration
from workflows.engine.pure import machine
from workflows.engine.runtime import approvals, batch, branches, child_runs, endings, run_incidents
from workflows.engine.runtime.batch import Batch, Work, save
from workflows.engine.runtime.replies import apply_replies
from workflows.language import definition
from workflows.language.definition import CHILD_RUN, MAX_DEPTH, UNDO_DEADLINE, Call
from workflows.language.state import questions
from workflows.language.state.commands import (
    Ask,
    AwaitChild,
    Command,
    Commit,
    Fork,
    Join,
    Listen,
    Send,
    Sleep,
)
from workflows.language.state.cursor import Ending, Phase, Problem
from workflows.language.steps.call import requests
from workflows.language.steps.call.visit import CallVisit
from workflows.models import UNDO, HistoryEntry, RunStatus, StrandState

logger = logging.getLogger(__name__)

HURRIED_TURNS = 20


def _advance(group: Sequence[tuple[Job, Reply | None]]) -> Sequence[Next]:
    """Takes a turn for each strand: hears its reply, runs its steps, and meets its next need.

    A strand asks for another turn when its need would break the lock order, or could touch
    another strand of the group.
    """
    batch = Batch(own_jobs=[job for job, _ in group])
    works = batch.lock_strands([(job.subject_id, job.strand) for job, _ in group])
    following: dict[Work, Next] = {}
    replies: dict[Work, Reply | None] = {}
    for work, (job, reply) in zip(works, group, strict=True):
        if reply and not _awaits(work, reply):
            _keep_late_reply(job, reply)
            following[work] = Again()
        elif not work.strand.active:
            following[work] = Done()
        elif work.strand.in_flight:
            replies[work] = reply
    has_locked_limits = apply_replies(replies)

    needs = {}
    for work in [each for each in works if each not in following]:
        if _is_free(work):
            was_asked = work.at.cursor.phase is Phase.ASKED
            needs[work] = machine.advance(work.at)
            if was_asked and work.at.cursor.phase is not Phase.ASKED:
                _close_approval(work)
                has_locked_limits = True  # an incident comes later still in the lock order
        else:
            following[work] = Again(alone=True) if len(group) > 1 else _stop(work)

    is_last = any(reply and reply.is_last for _, reply in group)
    turn = _Turn(len(group) > 1, bool(replies), has_locked_limits or is_last)
    for work, need in needs.items():
        if again := turn.put_off(work, need):
            following[work] = again
            if work.at.cursor.phase is not Phase.ASKED:
                work.strand.enter(StrandState.RUNNING)
    following |= _meet_all({work: need for work, need in needs.items() if work not in following})
    save(batch)
    return [_with_progress(work, following[work]) for work in works]


class _Turn(NamedTuple):
    """What limits the needs that one transaction can still meet."""

    is_shared: bool
    has_heard: bool  # so it may hold effects, which come after events in the lock order
    is_closed: bool  # it must lock no further effect or event, and start no call

    def put_off(self, work: Work, need: Command) -> Again | None:
        """The later turn that a need must wait for, if any."""
        if _is_plain_need(work, need):
            return None
        if _goes_outside(need):
            return Again() if self.is_closed else None
        comes_too_late = self.is_closed or (self.has_heard and not isinstance(need, Send))
        if self.is_shared or (comes_too_late and not isinstance(need, Ask)):
            return Again(alone=True)
        return None


def _stop(work: Work) -> Done:
    """For a strand that is being stopped, or whose run is out of time or steps."""
    batch = work.batch
    if work.strand.stopping:
        endings.wind_down(work)
    elif _is_overdue(work):
        trunk = batch.trunk_of(work.run.pk)
        endings.stop(trunk, _past_deadline(trunk))
    else:
        root = batch.trunk_of(batch.root_of(work.run).pk)
        endings.stop(
            root, Ending.escalated(questions.over_budget(root.run.version.definition.name))
        )
    return Done()


def _close_approval(work: Work) -> None:
    mine = incidents.open_for(work.run.subject).filter(strand=work.strand.key)
    for approval in mine.filter(code=Problem.APPROVAL):
        incidents.close(approval, "timed_out")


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
    goes_on = not _goes_outside(need) and isinstance(_meet_all({work: need})[work], Again)
    work.wake()
    save(work.batch)
    return goes_on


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


def _is_plain_need(work: Work, need: Command) -> bool:
    """Whether it can be met with no further lock."""
    if not isinstance(need, Ending):
        return isinstance(need, Sleep | Commit)
    if work.strand.fan == UNDO or need.escalation or need.alert:
        return False
    return need.status == RunStatus.SUCCEEDED or not work.run.forked


def _goes_outside(need: Command) -> bool:
    return isinstance(need, Send) and not actions.named(need.request.action).in_transaction


def _is_overdue(work: Work) -> bool:
    return not work.run.stopping and timezone.now() >= work.run.deadline_at


def _is_over_budget(work: Work) -> bool:
    root = work.batch.root_of(work.run)
    return not (root.stopping or work.run.stopping) and root.steps_used >= definition.STEP_BUDGET


def _meet_all(needs: Mapping[Work, Command]) -> dict[Work, Next]:
    for work in needs:
        work.strand.enter(StrandState.RUNNING)
        work.strand.step = work.at.cursor.step
    sent = _send({work: need for work, need in needs.items() if isinstance(need, Send)})
    others = {work: _meet(work, need) for work, need in needs.items() if not isinstance(need, Send)}
    return sent | others


def _meet(
    work: Work, need: Sleep | Ask | Listen | Fork | Join | AwaitChild | Commit | Ending
) -> Next:
    strand = work.strand
    match need:
        case Commit():
            return Again()
        case Sleep():
            strand.enter(StrandState.WAITING)
            return Later(need.until, _outage_behind(work))
        case Ask():
            machine.asked(work.at)
            run_incidents.put(work, need.question, approvals.barred(work))
            strand.enter(StrandState.BLOCKED)
            return Later(need.until) if need.until else Done()
        case Ending():
            endings.end(work, need)
            return Done()
        case Listen():
            return _listen(work, need)
        case Fork():
            branches.fork(work)
            return _wait_unless(branches.join(work), work)
        case Join():
            return _wait_unless(branches.join(work), work)
        case AwaitChild():
            return _wait_unless(child_runs.apply_result(work, need.run), work)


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


def _send(needs: Mapping[Work, Send]) -> dict[Work, Next]:
    following: dict[Work, Next] = {}
    sends = {}
    for work, need in needs.items():
        if need.request.action == CHILD_RUN and work.run.depth >= MAX_DEPTH:
            work.at.escalate(questions.too_deep(work.at))
            following[work] = Again(alone=True)
        else:
            sends[work] = _with_known_key(work, need)
            work.strand.revision += 1
    outgoing = [
        calls.Outgoing(
            work.sender,
            need.request,
            need.timeout,
            need.key,
            need.alternatives,
            has_failed=bool(CallVisit(work.at).progress.last_error),
        )
        for work, need in sends.items()
    ]
    for (work, need), begun in zip(sends.items(), calls.begin_all(outgoing), strict=True):
        following[work] = _follow(work, need, begun)
    return following


def _with_known_key(work: Work, need: Send) -> Send:
    """Of a key's two spellings, it takes the older if the ledger has that."""
    if not need.float_key:
        return need
    visit, targets = CallVisit(work.at), {each.target for each in need.alternatives}
    visit.progress.uses_float_key = ledger.is_known(targets, need.float_key)
    return visit.need()


def _follow(work: Work, need: Send, begun: calls.Begun) -> Next:
    visit, action = CallVisit(work.at), need.request.action
    match begun:
        case calls.Started():
            visit.began(begun.sent_at, need)
            if action == CHILD_RUN:
                child_runs.start(work, need)
            elif actions.named(action).in_transaction:
                apply_replies({work: Reply(begun.call.ticket, begun.call.perform())})
            else:
                return begun.call
        case Held():
            visit.held(begun.reason)
            work.strand.enter(StrandState.WAITING)
            return Later(begun.until, begun.by)
        case calls.AlreadyApplied():
            endings.note_reuse(work, need, begun)
            visit.already_applied(
                begun.result, str(begun.by), which=begun.request, vouched=begun.vouched
            )
        case calls.KeyConflict():
            visit.key_conflict(str(begun.by))
        case _:
            visit.answered(begun)
    return Again(alone=not _goes_outside(need))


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
        endings.stop(trunk, Ending(status=RunStatus.FAILED, cause=cause))
    else:
        endings.stop(trunk, _past_deadline(trunk))
    save(batch)
    return Done()


HANDLERS = [
    Handler(
        batch.ADVANCE,
        "orchestration",
        turn=lambda job, reply: _advance([(job, reply)])[0],
        group_turn=_advance,
        late_reply=_keep_late_reply,
    ),
    Handler(batch.DEADLINE, "orchestration", _enforce_deadline),
]
