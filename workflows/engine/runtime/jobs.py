"""The background jobs that advance runs and enforce their deadlines."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from django.utils import timezone

from orchestration.core.inbox import incidents
from orchestration.core.models import Job
from orchestration.core.outbound import calls
from orchestration.core.queue.handlers import Again, Done, Handler, Later, Next, Reply
from orchestration.core.util.durations import format_duration
from workflows.engine.pure import machine
from workflows.engine.runtime import batch, child_runs, concurrency, endings
from workflows.engine.runtime.batch import Batch, Work
from workflows.engine.runtime.host import WorkerHost
from workflows.engine.runtime.replies import apply_replies
from workflows.engine.runtime.saving import save
from workflows.language import definition
from workflows.language.definition import UNDO_DEADLINE
from workflows.language.state import questions
from workflows.language.state.cursor import Ending, Phase, Problem
from workflows.models import HistoryEntry, RunStatus, StrandState

logger = logging.getLogger(__name__)

HURRIED_TURNS = 20


def _advance(group: Sequence[tuple[Job, Reply | None]]) -> Sequence[Next]:
    """Takes a turn for each strand: applies its reply, runs its steps, and saves them all."""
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
    has_results = _apply_child_results([work for work in works if work not in following])
    has_locked_limits = apply_replies(replies)

    for work in works:
        if work not in following and not _is_free(work):
            following[work] = Again(alone=True) if len(group) > 1 else _stop(work)
        elif work not in following and work.run.is_queued and work.is_trunk:
            following[work] = Again(alone=True) if len(group) > 1 else _take_place(work)
    first, is_last = group[0][0], any(reply and reply.is_last for _, reply in group)
    host = WorkerHost(
        is_shared=len(group) > 1,
        has_replies=bool(replies) or has_results,
        is_closed=has_locked_limits or is_last,
        has_own_thread=len(group) == 1 and first.has_own_thread,
        has_timed_out=len(group) == 1 and first.has_timed_out,
    )
    following |= machine.drive(host, [work for work in works if work not in following])
    save(batch)
    return [_with_progress(work, following[work]) for work in works]


def _apply_child_results(works: Sequence[Work]) -> bool:
    """First, because effects come before shared limits in the lock order. True if any came."""
    waiting = [work for work in works if work.strand.cursor.get("phase") == Phase.CHILD]
    return bool(child_runs.apply_results([work for work in waiting if _is_free(work)]))


def _stop(work: Work) -> Done:
    """For a strand that is being stopped, or whose run is out of time or steps."""
    batch = work.batch
    if work.strand.stopping:
        endings.wind_down(work)
    elif _is_overdue(work):
        trunk = batch.trunk_of(work.run.pk)
        endings.stop(trunk, _past_deadline(trunk))
    else:
        # Under an `on_end` call, the root has ended already.
        top = work.run if batch.root_of(work.run).is_finished else batch.root_of(work.run)
        root = batch.trunk_of(top.pk)
        endings.stop(
            root, Ending.escalated(questions.over_budget(root.run.version.definition.name))
        )
    return Done()


def _take_place(work: Work) -> Next:
    run, rule = work.run, work.run.version.definition.concurrency
    concurrency.lock([run])
    if (ahead := concurrency.blocker(run)) is None:
        run.is_queued = False
        work.strand.enter(StrandState.RUNNING)
        return Again()
    if rule and rule.skips and not run.restart_of_id:  # a person has asked for that one
        cause = f"It was skipped, because run {ahead} was under way."
        endings.stop(work, Ending(status=RunStatus.CANCELLED, cause=cause))
        return Done()
    if work.strand.state != StrandState.WAITING:
        work.note("held", f"Waiting for its turn, behind run {ahead}.")
    work.strand.enter(StrandState.WAITING)
    return Later(timezone.now() + concurrency.RECHECK)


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
    is_held = strand.in_flight or strand.state == StrandState.BLOCKED or work.run.is_queued
    if is_held or not _is_free(work):
        return False
    host = WorkerHost(leaves_calls=True, has_replies=_apply_child_results([work]))
    following = machine.drive(host, [work])[work]
    work.wake()
    save(work.batch)
    return isinstance(following, Again)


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


def _is_overdue(work: Work) -> bool:
    return (
        not (work.run.stopping or work.run.is_finished) and timezone.now() >= work.run.deadline_at
    )


def _is_over_budget(work: Work) -> bool:
    root = work.batch.root_of(work.run)
    is_ending = root.stopping or work.run.stopping or work.run.is_finished
    return not is_ending and root.steps_used >= definition.STEP_BUDGET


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
