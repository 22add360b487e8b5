"""Ends strands and runs, and leaves nothing of them unaccounted for."""

from django.db.models import F
from django.utils import timezone

from orchestration.core.inbox import incidents
from orchestration.core.models import Job
from orchestration.core.outbound import effects
from orchestration.core.queue import jobs
from workflows.engine import asking, children, saving, store, undoing
from workflows.engine.cursor import Ending, Phase, Problem, Question
from workflows.engine.store import Work
from workflows.language.definition import UNDO_DEADLINE
from workflows.models import ACTIVE, UNDO, Run, Strand, StrandState


def end(work: Work, ending: Ending) -> None:
    """For a strand that has come to its end by its own steps."""
    strand = work.strand
    if work.is_trunk:
        _conclude(work, ending)
        return
    strand.enter(ending.status)
    if strand.fan == UNDO:
        if strand.state == StrandState.SUCCEEDED and strand.output:
            effects.record_undone(*strand.output, sender=work.run.subject)
    elif strand.state == StrandState.SUCCEEDED:
        strand.output = ending.output
    else:
        who = strand.name if strand.given else f"The branch “{strand.name}”"
        why = _cut_short(f"{who} ended as {ending.status}.", ending)
        _halt_children(work, strand.parent_id or 0, why)


def stop(trunk: Work, ending: Ending) -> None:
    """Ends a run from outside. It sends nothing new, but lets calls in flight settle first."""
    run = trunk.run
    # The first reason stands, since it may carry an escalation.
    is_first, run.stopping = not run.stopping, run.stopping or ending.model_dump(mode="json")
    if run.undo_by:
        trunk.note("stopping", f"{ending.cause} The undos that are left are not run.")
        _halt_children(trunk, trunk.strand.pk, _cut_short(ending.cause, None))
    elif is_first:
        trunk.note(ending.status, ending.cause)
    wind_down(trunk)


def wind_down(work: Work) -> None:
    """Takes a strand that is being stopped as far towards its end as it can go now."""
    run = work.run
    ending = Ending.model_validate(run.stopping or {"status": "cancelled", "cause": "Stopped."})
    if work.is_trunk and run.undo_by:
        _finish_once_undone(work, ending)
    elif _halt(work, _cut_short(ending.cause, ending)) and work.is_trunk:
        _conclude(work, ending)


def _cut_short(cause: str, because_of: Ending | None) -> Ending:
    undoes = bool(because_of and because_of.undoes)
    return Ending(status="cancelled", cause=cause, part_of_failure=undoes, reported=True)


def _halt(work: Work, why: Ending) -> bool:
    """True once the strand, and all that it started, has stopped."""
    strand, run = work.strand, work.run
    strand.stopping = True
    if run.forked and not all([_halt_children(work, strand.pk, why), _halt_child_runs(work, why)]):
        strand.enter(StrandState.JOINING)
        return False
    its_job = Job.objects.filter(kind=store.ADVANCE, strand=strand.key, **run.subject.columns)
    if work.in_flight and its_job.exists():
        work.note("stopping", "It stops once its call in flight has settled.")
        return False
    if effect := effects.abandon(run.subject, strand.key):
        question = Question(
            problem=Problem.UNKNOWN_OUTCOME,
            cause=f"{why.cause} But its write to {effect.connection} may have gone through.",
            evidence={"attempts": effects.attempts_as_evidence(effect)},
            group_title=f"Writes to {effect.connection} may have gone through",
            step=strand.step,
        )
        facts = {"For": strand.name} if strand.name else {}
        facts |= (
            {"Undo": "None is run for this write. Undo it by hand if need be."}
            if why.undoes
            else {}
        )
        asking.put(work, question.with_facts(facts))
    its_own = incidents.open_for(run.subject).filter(strand=strand.key)
    for incident in its_own.exclude(kind__in=saving.LASTING):
        incidents.close(incident, "run_ended", actor=work.batch.actor)
    if not work.is_trunk:
        work.note("stopped", f"Stopped. {why.cause}")
        strand.enter(StrandState.STOPPED)
    return True


def _halt_children(work: Work, parent_id: int, why: Ending) -> bool:
    below = Strand.objects.filter(parent=parent_id)
    below.filter(state=StrandState.PENDING).update(state=StrandState.STOPPED)
    active = work.batch.load(below.filter(state__in=ACTIVE).order_by("pk"))
    return all([_halt(child, why) for child in active if child.strand.active])  # noqa: C419


def _halt_child_runs(work: Work, why: Ending) -> bool:
    unfinished = Run.objects.filter(parent=work.strand, finished_at=None)
    trunks = work.batch.load(Strand.objects.filter(run__in=unfinished, parent=None))
    for trunk in trunks:
        # One that is undoing its writes is left to finish that.
        if not (trunk.run.is_finished or trunk.run.undo_by):
            stop(trunk, why.model_copy(update={"cause": f"{work.run} stopped it. {why.cause}"}))
    if not all(trunk.run.is_finished for trunk in trunks):
        return False
    awaited = work.strand.cursor.get("phase") == Phase.CHILD
    if awaited and work.at.cursor.phase is Phase.CHILD and work.at.cursor.call:
        # If it succeeded just now, that must be recorded, and may need undoing.
        quiet = len(work.at.notes)
        children.hear(work, work.at.cursor.call.child or 0)
        del work.at.notes[quiet + 1 :]
    return True


def _conclude(trunk: Work, ending: Ending) -> None:
    run = trunk.run
    spare = Strand.objects.filter(parent=trunk.strand, state=StrandState.SPARE)
    newest_first = {"state": StrandState.PENDING, "position": -F("pk")}
    if run.forked and ending.undoes and (count := spare.update(**newest_first)):
        run.stopping = ending.model_dump(mode="json")
        run.undo_by = timezone.now() + UNDO_DEADLINE
        trunk.strand.stopping = True
        trunk.note("undoing", f"Undos to run, newest first: {count:,}.")
        jobs.enqueue(store.DEADLINE, subject=run.subject, at=run.undo_by)
        _finish_once_undone(trunk, ending)
        return
    if run.forked:
        spare.delete()
    _finish(trunk, ending)


def _finish_once_undone(trunk: Work, ending: Ending) -> None:
    undos = Strand.objects.filter(parent=trunk.strand, fan=UNDO)
    running = trunk.batch.load(undos.filter(state__in=ACTIVE))
    if any(each.strand.active for each in running) or saving.start_pending(
        trunk.run, trunk.strand.pk, 1
    ):
        trunk.strand.enter(StrandState.JOINING)
        return
    left = undos.exclude(state=StrandState.SUCCEEDED).order_by("position")
    reasons = [
        (undo.name, undo.cursor.get("ending", {}).get("cause", undoing.NOT_RUN))
        for undo in left[: undoing.MOST_LISTED]
    ]
    count, name = left.count(), trunk.run.version.definition.name
    ending = undoing.concluded(
        ending, name, undone=undos.count() - count, left=count, reasons=reasons
    )
    trunk.note(ending.status, ending.cause)
    _finish(trunk, ending)


def _finish(trunk: Work, ending: Ending) -> None:
    run = trunk.run
    run.status, run.output, run.ending = ending.status, ending.output, ending.cause
    run.finished_at, run.stopping = timezone.now(), None
    run.reported = ending.reported or ending.escalation is not None
    trunk.strand.enter(ending.status)
    if ending.escalation:
        # Whoever finishes the work by hand must know what not to do again.
        applied = effects.applied_by(run.subject)
        shown = [
            f"{key} on {target}" for key, target in applied.values_list("key", "connection")[:50]
        ]
        more = applied.count() - len(shown)
        done = "; ".join(shown) + f"; and {more:,} more" * bool(more)
        asking.put(
            trunk, ending.escalation.with_facts({"Writes that went through": done or "None"})
        )
