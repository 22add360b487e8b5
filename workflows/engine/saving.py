"""Writes a batch back, and passes the turn on from the strands and runs that ended in it."""

import uuid
from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.db.models import Case, QuerySet, Value, When
from django.dispatch import Signal

from orchestration.core.db import bulk
from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, IncidentKind, Subject
from orchestration.core.people import audit
from orchestration.core.prebuilt import prebuilt
from orchestration.core.queue import jobs
from workflows.engine import store
from workflows.engine.cursor import Phase
from workflows.engine.store import Batch, Work
from workflows.models import ACTIVE, UNDO, HistoryEntry, Run, RunStatus, Strand, StrandState

# These outlive their strand: someone must still deal with them.
LASTING = (IncidentKind.UNKNOWN_OUTCOME, IncidentKind.ESCALATION)

# Sent with the `runs` that have just finished, in their transaction and under their locks.
runs_finished = Signal()

_RUN_FIELDS = [
    *("status", "steps_used", "step", "retrying", "attempts", "last_error", "defaulted", "forked"),
    *("output", "finished_at", "ending", "stopping", "undo_by", "reported", "changed_by"),
]
_STRAND_FIELDS = [
    *("cursor", "vars", "results", "failures", "given", "output", "revision", "in_flight"),
    *("state", "active", "stopping", "step", "attempts", "last_error"),
]


def save(batch: Batch) -> None:
    """Call it once, last."""
    works = list(batch.works.values())
    history = [entry for work in works for entry in (*_absorb(work), *work.history)]
    bulk.update([work.strand for work in works], _STRAND_FIELDS)
    bulk.insert_values(HistoryEntry, history)
    ended = [work for work in works if work.state_before in ACTIVE and not work.strand.active]
    _pass_on(ended)

    trunks = {work.run.pk: work.strand for work in works if work.is_trunk}
    moved = {work.run.pk: work.run for work in works}
    for run in moved.values():
        _sum_up(run, trunks.get(run.pk))
    bulk.update(list(batch.runs.values()), _RUN_FIELDS)
    bulk.insert(
        [
            audit.entry(
                f"run.{run.status}",
                subject=run.subject,
                actor=batch.actor,
                before=batch.statuses_before[run.pk],
                after=run.status,
                reason=f"At {run.step}.",
            )
            for run in moved.values()
            if run.status != batch.statuses_before[run.pk]
        ]
    )
    _tidy(batch, ended)
    batch.works.clear()  # they point back at it, and a cycle would wait for the garbage collector


def start_pending(run: Run, parent_id: int, places: int) -> int:
    """Gives free places to the children that are next in line. Returns how many started."""
    line = Strand.objects.filter(parent=parent_id, state=StrandState.PENDING).order_by("position")
    first = list(line.values_list("pk", flat=True)[: max(places, 0)])
    if first:
        Strand.objects.filter(pk__in=first).update(state=StrandState.RUNNING, active=True)
    for pk in first:
        jobs.enqueue(store.ADVANCE, subject=run.subject, strand=str(pk))
    return len(first)


def _absorb(work: Work) -> list[dict[str, Any]]:
    """Copies the position onto its rows, and returns its notes as history."""
    run, strand = work.run, work.strand
    strand.in_flight = strand.active and work.in_flight
    if not work.has_position:
        return []
    at = work.at
    cursor, call = at.cursor, at.cursor.call
    work.batch.root_of(run).steps_used += work.steps_entered
    without = {"ending": {"output"}} if not strand.active else None
    strand.cursor = cursor.model_dump(exclude_defaults=True, exclude=without)
    if not (strand.stopping and cursor.phase is Phase.ARRIVE):  # it will never get there
        strand.step = cursor.step
    strand.attempts, strand.last_error = (call.sends.used, call.last_error) if call else (0, "")
    if strand.fan == UNDO:
        strand.given = {root: value for root, value in at.data.items() if root != "run"}
    else:
        strand.vars, strand.results = at.own("vars"), at.own("steps")
        strand.failures = at.own("failures")
        if at.data.get("item") is not at.inherited.get("item"):
            strand.given = {"item": at.data["item"]}
        if at.data["input"] is not work.input_before:
            run.input, run.input_token = at.data["input"], uuid.uuid4()
            run.save(update_fields=["input", "input_token"])
    defaulted = [note.detail["path"] for note in at.notes if note.kind == "defaulted"]
    run.defaulted = list(dict.fromkeys([*run.defaulted, *defaulted]))
    return [work.entry(note, at.now) for note in at.notes]


def _pass_on(ended: Sequence[Work]) -> None:
    """A child's place goes to a sibling, and the last child to end wakes its parent."""
    freed = Counter((work.run, work.strand.parent_id) for work in ended if work.strand.parent_id)
    for (run, parent_id), places in freed.items():
        siblings = Strand.objects.filter(parent=parent_id, state__in=ACTIVE)
        if not (start_pending(run, parent_id, places) or siblings.exists()):
            parent = Strand.objects.filter(pk=parent_id, active=True)
            parent.filter(state=StrandState.JOINING).update(state=StrandState.RUNNING)
            if parent.exists():
                jobs.enqueue(store.ADVANCE, subject=run.subject, strand=str(parent_id))
    callers = [work.run.parent_id for work in ended if work.is_trunk and work.run.parent_id]
    if not callers:
        return
    for run_id, pk in Strand.objects.filter(pk__in=callers, active=True).values_list("run", "pk"):
        jobs.enqueue(store.ADVANCE, subject=Subject("run", str(run_id)), strand=str(pk))


def foremost(run: Run) -> Strand | None:
    """The active strand that most needs attention."""
    urgency = Case(
        When(state=StrandState.BLOCKED, then=Value(0)),
        When(state=StrandState.JOINING, then=Value(4)),
        When(last_error__gt="", then=Value(1)),
        When(state=StrandState.RUNNING, then=Value(2)),
        default=Value(3),
    )
    active = Strand.objects.filter(run=run, active=True).defer(
        "vars", "results", "failures", "given", "cursor"
    )
    # Of those that wait for children, the latest is the innermost.
    innermost = Case(When(state=StrandState.JOINING, then="pk"), default=Value(0))
    return active.order_by(urgency, innermost.desc(), "pk").first()


def _sum_up(run: Run, trunk: Strand | None) -> None:
    strand = foremost(run) if run.forked and not run.is_finished else trunk
    if strand is None:
        return
    run.step, run.attempts, run.last_error = strand.step, strand.attempts, strand.last_error
    if not run.is_finished:
        run.status = RunStatus.WAITING if strand.state == StrandState.JOINING else strand.state
    run.retrying = bool(run.last_error) and run.status in (RunStatus.RUNNING, RunStatus.WAITING)


@prebuilt
def _left_open(run_ids: Sequence[str]) -> QuerySet[Incident]:
    theirs = incidents.all_open().filter(subject_type="run", subject_id__anyof=run_ids)
    return theirs.exclude(kind__in=LASTING).order_by("pk")


def _tidy(batch: Batch, ended: Sequence[Work]) -> None:
    finished = [work.run.subject for work in ended if work.is_trunk]
    stopped = [work for work in ended if work.strand.state == StrandState.STOPPED]
    if finished:
        for incident in _left_open([subject.id for subject in finished]):
            incidents.close(incident, "run_ended", actor=batch.actor)
        runs_finished.send(Run, runs=[work.run for work in ended if work.is_trunk])
    jobs.withdraw(None, finished, sparing=batch.own_jobs)
    subjects, keys = [work.run.subject for work in stopped], [work.strand.key for work in stopped]
    jobs.withdraw(store.ADVANCE, subjects, strands=keys, sparing=batch.own_jobs)
