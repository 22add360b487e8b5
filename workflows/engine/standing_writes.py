"""Keeps track of the writes that cancelled runs leave, so that a run which fails can list them.

A cancelled run runs no undo, and a run that reuses its write has none to run. Each such write is
marked by a stopped strand, whose `output` is the write's connection and key.
"""

from collections.abc import Iterator

from django.db.models import QuerySet

from orchestration.core.models import Effect, EffectState
from orchestration.core.outbound.calls import AlreadyApplied
from workflows.engine.cursor import Ending
from workflows.engine.needs import Send
from workflows.engine.store import Work
from workflows.language.definition import Call
from workflows.models import STANDING, Run, RunStatus, Strand, StrandState

_OWN_ENDS = (RunStatus.SUCCEEDED, RunStatus.FAILED)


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
