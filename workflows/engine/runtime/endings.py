"""Ends and cancels strands and runs, starts their undos, and lists the writes that stand.

A cancelled run runs no undo, and a run that reuses its write has none to run. Each such write is
marked by a stopped strand, whose `output` is the write's connection and key.
"""

from collections import Counter
from collections.abc import Iterator

from django.db.models import F, QuerySet
from django.utils import timezone

from orchestration.core.inbox import incidents
from orchestration.core.models import Effect, EffectState, Job
from orchestration.core.outbound import ledger
from orchestration.core.outbound.calls import AlreadyApplied
from orchestration.core.queue import jobs
from workflows.engine.runtime import batch, child_runs, replies, run_incidents, saving
from workflows.engine.runtime.batch import Work
from workflows.language.definition import ON_END, UNDO_DEADLINE
from workflows.language.state import questions
from workflows.language.state.commands import Send
from workflows.language.state.cursor import Ending, Phase, Problem, Question, with_facts
from workflows.language.state.questions import doubt_title
from workflows.language.steps.call import Call
from workflows.models import ACTIVE, STANDING, UNDO, Run, RunStatus, Strand, StrandState

_OWN_ENDS = (RunStatus.SUCCEEDED, RunStatus.FAILED)
_UNDO_IN_DOUBT = (
    "If the run has failed or begun its undos by the time this is settled, none is run for this "
    "write. Undo it by hand if need be."
)


def note_reuse(work: Work, send: Send, found: AlreadyApplied) -> None:
    """Marks a stored result that the step would have undone, had it made the write itself."""
    step, run = work.at.step, work.run
    assert isinstance(step, Call)
    if not (step.undo and step.request.writes and found.request == 0 and found.by.type == "run"):
        return
    if Run.objects.filter(pk=found.by.id, status=RunStatus.CANCELLED).exists():
        run.forked = True
        Strand.objects.create(
            run=run,
            parent=run.trunk,
            fan=STANDING,
            name=", ".join(filter(None, [step.undo.start, work.at.cursor.label]))[:200],
            output=[send.alternatives[0].target, send.key],
            step=step.id,
            cursor={},
            state=StrandState.STOPPED,
            active=False,
        )


def drop_undos(trunk: Work, ending: Ending) -> None:
    """For a run that ends with no undoing. A cancelled child's caller may yet fail."""
    below = Strand.objects.filter(parent=trunk.strand)
    if trunk.run.parent_id and ending.status == RunStatus.CANCELLED:
        below.filter(state=StrandState.SPARE).update(
            fan=STANDING, state=StrandState.STOPPED, given={}
        )
    else:
        below.filter(state=StrandState.SPARE).delete()


def collect(run: Run) -> list[tuple[str, str]]:
    """The name of each undo that a failing run cannot run, and why. Each is given out once."""
    marks = _marks().filter(run__id__anyof=[run.pk, *_cancelled_below(run)]).order_by("-pk")
    names = {tuple(write): name for write, name in marks.values_list("output", "name") if write}
    if not names:
        return []
    family = _marks().filter(run__root=run.root_id or run.pk).values_list("pk", "output")
    told = [pk for pk, write in family if tuple(write or ()) in names]
    Strand.objects.filter(pk__anyof=told).delete()
    applied = Effect.objects.filter(
        connection__anyof={target for target, _ in names},
        key__anyof={key for _, key in names},
        state=EffectState.APPLIED,
    )
    writes = list(applied.order_by("-pk").values_list("connection", "key", "subject_id"))
    # One that was sent again since, by a run that went on to an end, is that run's concern.
    makers = Run.objects.filter(pk__anyof={int(maker) for *_, maker in writes if maker.isdigit()})
    cancelled = {
        str(pk) for pk in makers.exclude(status__in=_OWN_ENDS).values_list("pk", flat=True)
    }
    return [
        (names[target, key], f"Run {maker} wrote “{key}” to {target}, and was cancelled.")
        for target, key, maker in writes
        if (target, key) in names and maker in cancelled
    ]


def _marks() -> QuerySet[Strand]:
    return Strand.objects.filter(fan=STANDING, active=False)


def _cancelled_below(run: Run) -> Iterator[int]:
    """Its cancelled descendants, except those whose work a rerun has completed."""
    level = [run.pk]
    while level:
        children = Run.objects.filter(parent__run__id__anyof=level)
        found = list(children.values_list("pk", "status", "lineage"))
        completed = {lineage for _, status, lineage in found if status == RunStatus.SUCCEEDED}
        # One that ends in this very transaction is not stored as cancelled yet.
        level = [
            pk
            for pk, status, lineage in found
            if status != RunStatus.FAILED and lineage not in completed
        ]
        yield from level


def end(work: Work, ending: Ending) -> None:
    """For a strand that has come to its end by its own steps."""
    strand = work.strand
    if work.is_trunk:
        _conclude(work, ending)
        return
    strand.enter(ending.status)
    if strand.fan == UNDO:
        if strand.state == StrandState.SUCCEEDED and strand.output:
            ledger.record_undone(*strand.output, sender=work.run.subject)
    elif strand.fan == ON_END:
        if ending.escalation:
            run_incidents.put(work, ending.escalation)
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
    is_first, run.stopping = not run.stopping, run.stopping or ending.model_dump()
    if run.undo_by:
        trunk.note("stopping", f"{ending.cause} The undos that are left are not run.")
        _halt_children(trunk, trunk.strand.pk, _cut_short(ending.cause, None))
    elif is_first:
        trunk.note(ending.status, ending.cause)
    wind_down(trunk)


def wind_down(work: Work) -> None:
    """Takes a strand that is being stopped as far towards its end as it can go now."""
    run = work.run
    ending = Ending.model_validate(
        run.stopping or {"status": "cancelled", "cause": "It was given up."}
    )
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
    its_job = Job.objects.filter(kind=batch.ADVANCE, strand=strand.key, **run.subject.columns)
    if work.in_flight and its_job.exists():
        work.note("stopping", "It stops once its call in flight has settled.")
        return False
    if _may_have_doubts(work):
        replies.apply_recorded_success(work)
    if strand.fan == UNDO and (ending := _own_ending(work)) and ending.status == "succeeded":
        end(work, ending)  # or a person would be asked to undo it again
        return True
    if effect := ledger.abandon(run.subject, strand.key):
        question = Question(
            problem=Problem.UNKNOWN_OUTCOME,
            cause=f"{why.cause} But its write to {effect.connection} may have gone through.",
            evidence={"attempts": ledger.attempts_as_evidence(effect)},
            group_title=doubt_title(effect.connection),
            step=strand.step,
        )
        facts = {"For": strand.name} if strand.name else {}
        has_undo = _may_have_doubts(work) and replies.keep_undo_in_case(work, effect)
        if has_undo and (why.undoes or not run.stopping):
            facts["Undo"] = _UNDO_IN_DOUBT
            doubts = incidents.open_for(run.subject).filter(code=question.problem)
            if asked := doubts.filter(strand=strand.key).first():
                asked.evidence = with_facts(asked.evidence, facts)
                asked.save(update_fields=["evidence"])
        run_incidents.put(work, question.with_facts(facts))
    its_own = incidents.open_for(run.subject).filter(strand=strand.key)
    for incident in its_own.exclude(kind__in=saving.LASTING):
        incidents.close(incident, "run_ended", actor=work.batch.actor)
    if not work.is_trunk:
        work.note("stopped", f"Stopped. {why.cause}")
        strand.enter(StrandState.STOPPED)
    return True


def _may_have_doubts(work: Work) -> bool:
    """Does not read the position, so that a strand whose cursor is damaged can be stopped."""
    cursor = work.strand.cursor
    call = cursor.get("call")
    in_doubt = isinstance(call, dict) and bool(call.get("in_doubt"))
    return work.has_position or in_doubt or cursor.get("phase") == Phase.SENDING


def _own_ending(work: Work) -> Ending | None:
    return work.at.cursor.ending if work.has_position or "ending" in work.strand.cursor else None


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
        child_runs.apply_results([work])
        del work.at.notes[quiet + 1 :]
    return True


def _conclude(trunk: Work, ending: Ending) -> None:
    run = trunk.run
    if not run.forked:
        _finish(trunk, ending)
        return
    spare = Strand.objects.filter(parent=trunk.strand, state=StrandState.SPARE)
    newest_first = {"state": StrandState.PENDING, "position": -F("pk")}
    if not ending.undoes:
        drop_undos(trunk, ending)
        _finish(trunk, ending)
        return
    _drop_needless(run, spare)
    if count := spare.update(**newest_first):
        run.stopping = ending.model_dump()
        run.undo_by = timezone.now() + UNDO_DEADLINE
        trunk.strand.stopping = True
        trunk.note("undoing", f"Undos to run, newest first: {count:,}.")
        jobs.enqueue(batch.DEADLINE, subject=run.subject, at=run.undo_by)
    _finish_once_undone(trunk, ending)


def _drop_needless(run: Run, spare: QuerySet[Strand]) -> None:
    """An undo that was kept in case stays if its write went through, and has no other undo."""
    in_case = list(spare.filter(cursor__in_case=True).order_by("pk").values_list("pk", "output"))
    if not in_case:
        return
    writes = Counter(tuple(each or ()) for each in spare.values_list("output", flat=True))
    for pk, write in in_case:
        target, key = write or ("", "")
        stands = ledger.applied_by(run.subject).filter(connection=target, key=key).exists()
        if not stands or writes[target, key] > 1:
            writes[target, key] -= 1
            spare.filter(pk=pk).delete()


def _finish_once_undone(trunk: Work, ending: Ending) -> None:
    undos = Strand.objects.filter(parent=trunk.strand, fan=UNDO)
    running = trunk.batch.load(undos.filter(state__in=ACTIVE))
    if any(each.strand.active for each in running) or saving.start_pending(
        trunk.run, trunk.strand.pk, 1
    ):
        trunk.strand.enter(StrandState.JOINING)
        return
    just_now = [each.strand.pk for each in running if each.strand.state == StrandState.SUCCEEDED]
    left = undos.exclude(state=StrandState.SUCCEEDED).exclude(pk__in=just_now).order_by("position")
    reasons = [
        (undo.name, undo.cursor.get("ending", {}).get("cause", questions.UNDO_NOT_RUN))
        for undo in left[: questions.MOST_UNDOS_LISTED]
    ]
    count, total, standing = left.count(), undos.count(), collect(trunk.run)
    if total or standing:
        ending = questions.ending_after_undos(
            ending,
            trunk.run.version.definition.name,
            undone=total - count,
            left=count + len(standing),
            reasons=[*reasons, *standing][: questions.MOST_UNDOS_LISTED],
        )
        trunk.note(ending.status, ending.cause)
    _finish(trunk, ending)


def _finish(trunk: Work, ending: Ending) -> None:
    run = trunk.run
    run.status, run.output, run.ending = ending.status, ending.output, ending.cause
    run.finished_at, run.stopping = timezone.now(), None
    run.reported = ending.reported or ending.escalation is not None
    run.forked |= run.version.definition.on_end is not None
    trunk.strand.enter(ending.status)
    if ending.escalation:
        # Whoever finishes the work by hand must know what not to do again.
        applied = ledger.applied_by(run.subject)
        shown = [
            f"{key} on {target}" for key, target in applied.values_list("key", "connection")[:50]
        ]
        more = applied.count() - len(shown)
        done = "; ".join(shown) + (f"; and {more:,} more" if more else "")
        run_incidents.put(
            trunk,
            ending.escalation.with_facts({"Writes that went through": done or "None of its own"}),
        )
    elif ending.alert and not run.unlisted:  # the work that it was made for tells its own failures
        run_incidents.alert(trunk, ending.alert)
