"""The jobs that move runs: they drive the machine, and do what it needs."""

from collections.abc import Sequence

from django.utils import timezone

from orchestration.core.inbox import incidents
from orchestration.core.models import Job
from orchestration.core.outbound import calls, effects
from orchestration.core.outbound.gate import Held
from orchestration.core.queue import jobs
from orchestration.core.queue.handlers import Again, Done, Handler, Later, Next, Reply
from workflows.engine import asking, finishing, machine, questions, store
from workflows.engine.calling import Calling
from workflows.engine.cursor import Ending, Phase, Problem
from workflows.engine.needs import Ask, Breathe, Need, Send, Sleep
from workflows.engine.store import Work
from workflows.models import HistoryEntry, RunStatus, Strand


def _advance(job: Job, reply: Reply | None) -> Next:
    work = store.lock(job.subject_id, job.strand)
    if reply and (work.run.is_finished or reply.ticket.revision != work.strand.revision):
        _keep_late_reply(job, reply)
        return Again(alone=True)
    if work.run.is_finished:
        return Done()

    if heard := work.strand.in_flight:
        _hear(work, reply)
    following: Next = Done()
    if work.run.stopping:
        finishing.cut_short(work, Ending.model_validate(work.run.stopping))
    elif _is_overdue(work):
        finishing.cut_short(work, _past_deadline(work))
    else:
        following = _carry_on(work, has_locked_more=heard)
    store.save([work])
    finishing.tidy([work], withdraw=[store.DEADLINE])
    return following


def _carry_on(work: Work, *, has_locked_more: bool) -> Next:
    was_asked = work.at.cursor.phase is Phase.ASKED
    need = machine.advance(work.at)
    if was_asked and work.at.cursor.phase is not Phase.ASKED:
        mine = incidents.open_for(work.run.subject).filter(strand=work.strand.key)
        for approval in mine.filter(code=Problem.APPROVAL):
            incidents.close(approval, "timed_out")
        has_locked_more = True
    if has_locked_more and isinstance(need, Send):
        # Locking an effect now would break the lock order, so the send takes its own turn.
        work.run.status = RunStatus.RUNNING
        return Again(alone=True)
    return _meet(work, need)


def _advance_together(group: Sequence[Job]) -> Sequence[Next]:
    """Runs the steps that need only their own run's lock, and leaves the rest to single turns."""
    runs = store.lock_runs([job.subject_id for job in group])
    strands = Strand.objects.in_bulk([job.strand for job in group])
    following: list[Next] = []
    works = []
    for job in group:
        work = Work(runs[int(job.subject_id)], strands[int(job.strand)])
        if not _is_plain(work):
            following.append(Again(alone=True))
            continue
        need = machine.advance(work.at)
        alone = isinstance(need, Send | Ask) or (isinstance(need, Ending) and need.escalation)
        following.append(Again(alone=True) if alone else _meet(work, need))
        works.append(work)
    store.save(works)
    finishing.tidy(works, withdraw=[store.DEADLINE])
    return following


def _is_plain(work: Work) -> bool:
    if work.run.is_finished or work.run.stopping or _is_overdue(work):
        return False
    return work.at.cursor.call is None and work.at.cursor.phase is not Phase.ASKED


def _is_overdue(work: Work) -> bool:
    return timezone.now() >= work.run.deadline_at


def believe_the_ledger(work: Work) -> bool:
    """Takes up a success that a stale worker recorded. True if it settled the strand's doubt."""
    progress = work.at.cursor.call
    if not (progress and (progress.in_doubt or work.at.cursor.phase is Phase.SENDING)):
        return False
    # This also takes the effect's lock, which comes before the connection's.
    if effects.lock_in_doubt(work.run.subject, work.strand.key):
        return False
    effect = (
        effects.applied_by(work.run.subject).filter(key=Calling(work.at).last_send().key).first()
    )
    if effect:
        how = "A late answer shows that it went through."
        Calling(work.at).concluded(applied=True, how=how, result=effect.result)
        work.at.cursor.question = None
    return effect is not None


def _hear(work: Work, reply: Reply | None) -> None:
    if believe_the_ledger(work):
        return
    calling = Calling(work.at)
    if reply is None:
        calling.answered(calls.settle_lost(work.sender, writes=calling.writes))
    else:
        calling.answered(
            reply.outcome, spared=calls.settle(work.sender, reply.ticket, reply.outcome)
        )
    record_conclusions(work)


def record_conclusions(work: Work) -> None:
    while work.at.conclusions:
        found = work.at.conclusions.pop(0)
        effects.conclude(
            work.run.subject,
            work.strand.key,
            applied=found.applied,
            how=found.how,
            result=found.result,
        )


def _meet(work: Work, need: Need) -> Next:
    run = work.run
    run.status, run.step = RunStatus.RUNNING, work.at.cursor.step
    match need:
        case Breathe():
            return Again()
        case Sleep():
            run.status = RunStatus.WAITING
            return Later(need.until)
        case Ask():
            machine.asked(work.at)
            asking.put(work, need.question, work.team, run.step)
            run.status = RunStatus.BLOCKED
            return Later(need.until) if need.until else Done()
        case Ending():
            finishing.finish(work, need, work.team if need.escalation else run.version.owner)
            return Done()
        case Send():
            return _send(work, need)


def _send(work: Work, need: Send) -> Next:
    calling = Calling(work.at)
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
            calling.began(begun.sent_at)
            return begun.call
        case Held():
            calling.held(begun.reason)
            work.run.status = RunStatus.WAITING
            return Later(begun.until, begun.by)
        case calls.AlreadyApplied():
            calling.already_applied(
                begun.result, str(begun.by), which=begun.request, vouched=begun.vouched
            )
        case calls.KeyConflict():
            calling.key_conflict(str(begun.by))
        case _:
            calling.answered(begun)
    return Again(alone=True)


def _keep_late_reply(job: Job, reply: Reply) -> None:
    run = store.lock(job.subject_id).run
    calls.settle_late(reply.ticket, reply.outcome, team=run.version.owner)
    said = f"{reply.outcome.verdict}. {reply.outcome.detail}"
    text = f"An answer came late, and is kept as evidence: {said}"
    for doubt in incidents.open_for(run.subject).filter(code=Problem.UNKNOWN_OUTCOME):
        doubt.comments.create(text=text)
    HistoryEntry.objects.create(run=run, strand_id=job.strand, kind="late", text=text)


def _past_deadline(work: Work) -> Ending:
    run = work.run
    last = run.history.values_list("text", flat=True).last() or ""
    allowed = run.deadline_at - run.started_at
    question = questions.deadline(run.version.workflow.name, run.step, allowed, last)
    return Ending(status=RunStatus.FAILED, cause=question.cause, escalation=question)


def _enforce_deadline(job: Job, reply: Reply | None) -> Next:
    work = store.lock(job.subject_id)
    if work.run.is_finished or work.run.stopping:
        return Done()
    if not _is_overdue(work):
        return Later(work.run.deadline_at)
    finishing.stop(work, _past_deadline(work))
    store.save([work])
    finishing.tidy([work], withdraw=[store.ADVANCE])
    return Done()


def wake(work: Work) -> None:
    jobs.enqueue(store.ADVANCE, subject=work.run.subject, strand=work.strand.key)


HANDLERS = [
    Handler(store.ADVANCE, "orchestration", _advance, _advance_together, _keep_late_reply),
    Handler(store.DEADLINE, "orchestration", _enforce_deadline),
]
