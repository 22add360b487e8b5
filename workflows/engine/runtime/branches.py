"""Gives a `parallel` or `for_each` step its strands, and tells it how they ended."""

from itertools import islice

from django.db.models import Q, QuerySet

from orchestration.core.db import bulk
from workflows.engine.runtime import run_incidents, saving
from workflows.engine.runtime.batch import Work
from workflows.language.state.cursor import Cursor, Ending, Phase
from workflows.language.steps import fan_out
from workflows.language.steps.for_each import ForEach
from workflows.models import ACTIVE, Run, Strand, StrandState

_CHUNK = 500
_BAD_ENDS = (StrandState.FAILED, StrandState.CANCELLED)


def _branches(work: Work) -> QuerySet[Strand]:
    return Strand.objects.filter(parent=work.strand, fan=fan_out.visit_name(work.at.cursor))


def fork(work: Work) -> None:
    at, run, branches = work.at, work.run, _branches(work)
    run.forked = True
    earlier, rows = _earlier(work)
    visit = fan_out.visit_name(at.cursor)
    # A rerun has new strands, so that a write which an old one left in doubt holds it up.
    branches.update(fan="")
    planned = fan_out.fan_of(at).plan(at, earlier)
    while chunk := list(islice(planned, _CHUNK)):
        kept = [
            Strand(pk=rows[each.slot], fan=visit, position=each.position)
            for each in chunk
            if each.cursor is None
        ]
        Strand.objects.bulk_update(kept, ["fan", "position"])
        new = (
            Strand(
                run_id=run.pk,
                parent_id=work.strand.pk,
                fan=visit,
                position=each.position,
                slot=each.slot,
                name=each.name,
                given=each.given,
                step=each.cursor.step,
                cursor=each.cursor.model_dump(exclude_defaults=True),
                state=StrandState.PENDING,
                active=False,
            )
            for each in chunk
            if each.cursor
        )
        bulk.insert(list(new))


def _earlier(work: Work) -> tuple[list[fan_out.Earlier], dict[int, int]]:
    """This visit's branches so far, and by slot the strands of those that can be kept."""
    at, strand = work.at, work.strand
    is_loop = isinstance(at.step, ForEach)
    parents = [strand.pk, *(_forerunners(strand) if is_loop else [])]
    found = Strand.objects.filter(parent__in=parents, fan__in=[fan_out.visit_name(at.cursor), ""])
    columns = ("pk", "parent", "slot", "given", "state", "cursor__path", "cursor__listed")
    earlier, rows = [], {}
    for pk, parent, slot, given, state, path, listed in found.order_by("pk").values_list(*columns):
        if path == fan_out.path_of(at, slot):
            succeeded = state == StrandState.SUCCEEDED
            if kept := succeeded and parent == strand.pk:
                rows[slot] = pk
            earlier.append(fan_out.Earlier(slot, str(listed), given, succeeded, kept))
    return earlier, rows


def _forerunners(strand: Strand) -> list[int]:
    """The strands that did its work before something around it was rerun. It shares their keys."""
    if strand.parent_id:
        parents = [strand.parent_id, *_forerunners(_placed(strand.parent_id))]
        ended = (*_BAD_ENDS, StrandState.STOPPED)
        same = Strand.objects.filter(
            # Naming the states spares a first run from reading every sibling.
            Q(parent=parents[0], state__in=ended) | Q(parent__in=parents[1:]),
            slot=strand.slot,
            cursor__path=strand.cursor["path"],
        )
        return list(same.values_list("pk", flat=True))
    caller, lineage = Run.objects.values_list("parent", "lineage").get(pk=strand.run_id)
    if caller is None:
        return []
    callers = [caller, *_forerunners(_placed(caller))]
    trunks = Strand.objects.filter(run__parent__in=callers, run__lineage=lineage, parent=None)
    return list(trunks.exclude(pk=strand.pk).values_list("pk", flat=True))


def _placed(pk: int) -> Strand:
    return Strand.objects.only("run", "parent", "slot", "cursor").get(pk=pk)


def join(work: Work) -> bool:
    """False while any of its strands has yet to end."""
    at, branches = work.at, _branches(work)
    step = fan_out.fan_of(at)
    running = Strand.objects.filter(parent=work.strand, state__in=ACTIVE).count()
    if saving.start_pending(work.run, work.strand.pk, step.concurrency - running) or running:
        return False
    heard = branches.filter(cursor__has_key="broadcasts")
    for theirs in heard.values_list("cursor__broadcasts", flat=True):
        for key, event_id in theirs.items():  # so that the run does not hear them a second time
            at.cursor.broadcasts[key] = max(event_id, at.cursor.broadcasts.get(key, 0))
    if culprits := work.batch.load(branches.filter(state__in=_BAD_ENDS).order_by("pk")[:1]):
        culprit = culprits[0]
        ending = Ending.model_validate(culprit.strand.cursor["ending"])
        if ending.status == "failed" and not ending.escalation and (lost := _cut_off(branches)):
            (culprit,), ending = work.batch.load(branches.filter(pk=lost[0])), lost[1]
        strand = culprit.strand
        if escalation := step.failed(at, strand.name, strand.position, ending):
            run_incidents.put(culprit, escalation)
    else:
        # An item's results stay with it, and would only fill memory here.
        wanted = ["name", "output", *([] if isinstance(step, ForEach) else ["results", "failures"])]
        rows = branches.order_by("position").values_list(*wanted).iterator(_CHUNK // 10)
        step.succeeded(at, (fan_out.Finished(*row) for row in rows))
    return True


def _cut_off(branches: QuerySet[Strand]) -> tuple[int, Ending] | None:
    """A branch that was stopped before it could pass on an escalation, which must not be lost."""
    ended = branches.filter(state__in=[StrandState.STOPPED, StrandState.FAILED])
    telling = Q(cursor__ending__has_key="escalation") | Q(cursor__phase=Phase.JOIN.value)
    for pk, stored in ended.filter(telling).order_by("pk").values_list("pk", "cursor"):
        cursor = Cursor.model_validate(stored)
        if cursor.ending:
            return pk, cursor.ending
        inner = Strand.objects.filter(parent=pk, fan=fan_out.visit_name(cursor))
        if found := _cut_off(inner):
            return pk, found[1]
    return None
