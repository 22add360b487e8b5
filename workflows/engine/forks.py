"""Gives a `parallel` or `for_each` step its strands, and tells it how they ended."""

from itertools import islice

from django.db.models import QuerySet

from workflows.engine import asking, fanning, saving
from workflows.engine.cursor import Ending
from workflows.engine.store import Work
from workflows.language.definition import ForEach
from workflows.models import ACTIVE, Strand, StrandState

_CHUNK = 500
_BAD_ENDS = (StrandState.FAILED, StrandState.CANCELLED)


def _branches(work: Work) -> QuerySet[Strand]:
    return Strand.objects.filter(parent=work.strand, fan=fanning.visit_name(work.at))


def fork(work: Work) -> None:
    at, run, branches = work.at, work.run, _branches(work)
    run.forked = True
    before = list(branches.values_list("pk", "slot", "given", "state"))
    earlier = [
        fanning.Earlier(slot, given, state == "succeeded") for _, slot, given, state in before
    ]
    rows = {slot: pk for pk, slot, _, _ in before}
    visit = fanning.visit_name(at)
    # A rerun has new strands, so that a write which an old one left in doubt holds it up.
    branches.update(fan="")
    planned = fanning.plan(at, earlier)
    while chunk := list(islice(planned, _CHUNK)):
        kept = [
            Strand(pk=rows[each.slot], fan=visit, position=each.position)
            for each in chunk
            if each.cursor is None
        ]
        Strand.objects.bulk_update(kept, ["fan", "position"])
        Strand.objects.bulk_create(
            Strand(
                run=run,
                parent=work.strand,
                fan=visit,
                position=each.position,
                slot=each.slot,
                name=each.name,
                given=each.given,
                step=each.cursor.step,
                cursor=each.cursor.model_dump(mode="json", exclude_defaults=True),
                state=StrandState.PENDING,
                active=False,
            )
            for each in chunk
            if each.cursor
        )


def join(work: Work) -> bool:
    """False while any of its strands has yet to end."""
    at, branches = work.at, _branches(work)
    step, _ = fanning.fan_of(at)
    running = Strand.objects.filter(parent=work.strand, state__in=ACTIVE).count()
    if saving.start_pending(work.run, work.strand.pk, step.concurrency - running) or running:
        return False
    if culprits := work.batch.load(branches.filter(state__in=_BAD_ENDS).order_by("pk")[:1]):
        strand = culprits[0].strand
        ending = Ending.model_validate(strand.cursor["ending"])
        if escalation := fanning.failed(at, strand.name, strand.position, ending):
            asking.put(culprits[0], escalation)
    else:
        # An item's results stay with it, and would only fill memory here.
        wanted = ["name", "output", *([] if isinstance(step, ForEach) else ["results"])]
        rows = branches.order_by("position").values_list(*wanted).iterator(_CHUNK // 10)
        fanning.succeeded(at, (fanning.Finished(*row) for row in rows))
    return True
