"""Applies the reply of an outside call to its run, and records the outcome of a write."""

from collections.abc import Mapping

from orchestration.core.models import Effect
from orchestration.core.outbound import calls, ledger
from orchestration.core.queue.handlers import Reply
from workflows.engine.runtime.batch import Work
from workflows.language.state import questions
from workflows.language.state.cursor import Phase
from workflows.language.steps.call import Call, requests
from workflows.language.steps.call.visit import CallVisit
from workflows.models import UNDO, Strand, StrandState


def apply_replies(replies: Mapping[Work, Reply | None]) -> bool:
    """Takes replies in the order that they came. None stands for an answer that is lost.

    True if that locked a pause or a connection, after which no call may begin.
    """
    believed = set()
    for work, reply in replies.items():
        visit = CallVisit(work.at)
        if (reply is None or visit.progress.in_doubt) and apply_recorded_success(work):
            believed.add(work)
        elif reply is None:
            visit.answered(calls.settle_lost(work.sender, writes=visit.writes))
            record_findings(work)
    answers = {
        work: calls.Answer(work.sender, reply.ticket, reply.outcome)
        for work, reply in replies.items()
        if reply
    }
    settled = calls.settle_all(list(answers.values()))
    for (work, answer), each in zip(answers.items(), settled, strict=True):
        if not (work in believed or (each.came_second and apply_recorded_success(work))):
            CallVisit(work.at).answered(answer.outcome, spared=each.spared)
            record_findings(work)
    return any(each.has_locked_limits for each in settled)


def apply_recorded_success(work: Work) -> bool:
    """Takes up a success that a stale worker recorded. True if it settled the strand's doubt."""
    progress = work.at.cursor.call
    if not (progress and (progress.in_doubt or work.at.cursor.phase is Phase.SENDING)):
        return False
    # This also takes the effect's lock, which comes before the connection's.
    if ledger.lock_in_doubt(work.run.subject, work.strand.key):
        return False
    sent = CallVisit(work.at).last_send()
    if sent.key is None:
        return False
    effect = (
        ledger.applied_by(work.run.subject)
        .filter(connection=sent.request.target, key=sent.key)
        .first()
    )
    if effect:
        CallVisit(work.at).answered_late(effect.result)
        record_findings(work)
    return effect is not None


def keep_undo_in_case(work: Work, effect: Effect) -> bool:
    """For a strand that stops with a write in doubt. False if that write has no undo."""
    step, progress = work.at.step, work.at.cursor.call
    if not (isinstance(step, Call) and step.undo and progress and not progress.candidate):
        return False
    requests.prepare_undo(work.at, step, (effect.connection, effect.key), in_case=True)
    record_findings(work)
    return True


def record_findings(work: Work) -> None:
    """Settles the writes that are no longer in doubt, and keeps the undos of those that stand."""
    at, run = work.at, work.run
    while at.conclusions:
        found = at.conclusions.pop(0)
        ledger.conclude(
            run.subject, work.strand.key, applied=found.applied, how=found.how, result=found.result
        )
    while at.undos:
        undo = at.undos.pop(0)
        run.forked = True
        Strand.objects.create(
            run=run,
            parent_id=run.strands.values_list("pk", flat=True).get(parent=None),
            fan=UNDO,
            name=questions.name_of_undo(undo.cursor)[:200],
            given=undo.data,
            output=undo.write,
            step=undo.cursor.step,
            cursor=undo.cursor.model_dump(exclude_defaults=True),
            state=StrandState.SPARE,
            active=False,
        )
