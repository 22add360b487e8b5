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
        involved = work.run.is_finished or work.run.stopping or work.strand.in_flight
        if involved or work.at.cursor.phase is Phase.ASKED:
            following.append(Again(alone=True))
            continue
        need = machine.advance(work.at)
        alone = isinstance(need, Send | Ask) or (isinstance(need, Ending) and need.escalation)
        following.append(Again(alone=True) if alone else _meet(work, need))
        works.append(work)
    store.save(works)
    finishing.tidy(works, withdraw=[store.DEADLINE])
    return following


def _hear(work: Work, reply: Reply | None) -> None:
    calling = Calling(work.at)
    # A look-up may settle the effect, whose lock comes before the connection's.
    effects.lock_in_doubt(work.run.subject, work.strand.key)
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
    if timezone.now() >= work.run.deadline_at:
        finishing.cut_short(work, _past_deadline(work))
        return Done()
    calling = Calling(work.at)
    begun = calls.begin(
        work.sender, need.action, need.arguments, timeout=need.timeout, key=need.key
    )
    match begun:
        case calls.Started():
            calling.began(begun.delay)
            return begun.call
        case Held():
            calling.held(begun.reason)
            work.run.status = RunStatus.WAITING
            return Later(begun.until, begun.by)
        case calls.AlreadyApplied():
            calling.already_applied(begun.result, str(begun.by), vouched=begun.vouched)
        case calls.KeyConflict():
            calling.key_conflict(str(begun.by))
        case _:
            calling.answered(begun)
    return Again(alone=True)


def _keep_late_reply(job: Job, reply: Reply) -> None:
    store.lock_runs([job.subject_id])
    calls.settle_late(reply.ticket, reply.outcome)
    HistoryEntry.objects.create(
        run_id=job.subject_id,
        strand_id=job.strand,
        kind="late",
        text="An answer came after its worker had lost the job, and is kept as evidence: "
        f"{reply.outcome.verdict}. {reply.outcome.detail}",
    )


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
    if timezone.now() < work.run.deadline_at:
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
