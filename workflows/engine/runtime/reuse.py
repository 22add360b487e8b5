"""Gives a restarted run the writes, waits, approvals and events of the runs before it."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db.models import CharField, Min, Q, QuerySet, Value
from django.db.models.functions import Cast, Concat

from orchestration.core.inbound import events
from orchestration.core.models import Event, EventKey
from orchestration.core.outbound import calls
from orchestration.core.util import exact_json
from workflows.engine.runtime import approvals
from workflows.engine.runtime.batch import Work
from workflows.language.state.commands import Send
from workflows.language.state.cursor import Phase, Problem, Question
from workflows.language.steps.approve import Approve
from workflows.language.steps.base import Answer
from workflows.language.steps.call import requests
from workflows.language.steps.call.visit import CallVisit
from workflows.language.steps.wait import Wait, WaitUntil
from workflows.models import ON_ITS_OWN, ReusableResult, Run, Strand

Kind = ReusableResult.Kind


def place_of(lineage: str, path: str, step: str, visit: int = 0) -> str:
    """`step` is its name before any move renamed it. A root run has no `lineage`."""
    return exact_json.fingerprint([lineage, path, step, visit])


def item_of(lineage: str, parent_path: str, listed: str, step: str, visit: int = 0) -> str:
    """Stays the same when an item comes at another position of its list."""
    return place_of(lineage, f"{parent_path} {listed}", step, visit) if listed else ""


def applies(work: Work) -> bool:
    return bool(work.batch.root_of(work.run).restart_of_id) and work.strand.fan not in ON_ITS_OWN


def _rows(work: Work, *kinds: str) -> QuerySet[ReusableResult]:
    return work.batch.root_of(work.run).reusable.filter(kind__in=kinds).order_by("pk")


def _places(work: Work, visit: int = 0) -> tuple[str, str]:
    cursor, lineage, step = work.at.cursor, work.run.lineage, work.at.first_name
    parent_path = ""
    if cursor.listed:
        parent = Strand.objects.filter(pk=work.strand.parent_id or 0)
        parent_path = parent.values_list("cursor", flat=True).get().get("path", "")
    item = item_of(lineage, parent_path, cursor.listed, step, visit)
    return place_of(lineage, cursor.path, step, visit), item


def _made_here(work: Work, free: QuerySet[ReusableResult], place: str, item: str) -> Any:
    """The row of this item, or else of this position, unless that one's item has only moved."""
    if item and (row := free.filter(item=item).first()):
        return row
    row = free.filter(place=place).first()
    siblings = Strand.objects.filter(parent=work.strand.parent_id, fan=work.strand.fan)
    listed = row.data.get("listed") if row and item else None
    has_moved = listed and any(
        each.get("listed") == listed for each in siblings.values_list("cursor", flat=True)
    )
    return None if has_moved else row


def _take(row: ReusableResult, place: str) -> None:
    row.taken_at = place
    row.save(update_fields=["taken_at"])


def write(work: Work, send: Send) -> Send | None:
    """Puts the write under the key that it had before, so that the ledger gives its result.

    None if it was made with another request, and the strand now asks a person.
    """
    visit = CallVisit(work.at)
    if send.key is None or visit.progress.sent_at or visit.progress.earlier_key:
        return send
    rows, (place, item) = _rows(work, Kind.WRITE, Kind.CHILD), _places(work, visit.progress.visit)
    free = rows.filter(taken_at="")
    row = rows.filter(taken_at=place).first() or _made_here(work, free, place, item)
    if row is None or not _fits(row, send):
        # Its step may have been renamed, or its item may have changed in a way that is not sent.
        same = free.filter(fingerprint__in=[calls.fingerprint(each) for each in send.alternatives])
        row = same.first() or row
    if row is None:
        return send
    if not _fits(row, send):
        work.at.ask(_differs(work, row))
        return None
    _take(row, place)
    visit.progress.earlier_key = row.data["key"]
    return visit.next_send()


def _fits(row: ReusableResult, send: Send) -> bool:
    return row.kind == Kind.CHILD or any(
        exact_json.matches(row.fingerprint, [each.action, each.arguments])
        for each in send.alternatives
        if row.fingerprint
    )


def _differs(work: Work, row: ReusableResult) -> Question:
    by, visit = f"run {row.data['run']}", CallVisit(work.at)
    question = requests.key_conflict(work.at, visit.asking, row.data["key"], by)
    cause = f"{by.capitalize()} already made this write, with another request. Nothing was sent."
    return question.model_copy(update={"cause": cause})


def wait(work: Work) -> bool:
    """Counts a wait that has just begun from when the earlier run began it. True if it did."""
    at, step = work.at, work.at.step
    is_from_now = isinstance(step, WaitUntil) and ("now(" in step.time or "run." in step.time)
    has_begun = at.cursor.phase is Phase.SLEEP and at.notes and at.notes[-1].kind == "waiting"
    if not (has_begun and at.cursor.wake_at and (isinstance(step, Wait) or is_from_now)):
        return False
    place, item = _places(work)
    if (row := _made_here(work, _rows(work, Kind.WAIT).filter(taken_at=""), place, item)) is None:
        return False
    _take(row, place)
    since = row.data["since"]
    at.move(Phase.SLEEP, datetime.fromisoformat(since) + (at.cursor.wake_at - at.now))
    at.note(
        "reused", f"The wait counts from when run {row.data['run']} began it.", {"since": since}
    )
    return True


def approval(work: Work) -> bool:
    """Approves a question that has just come up, if it was approved for the same data."""
    at, step = work.at, work.at.step
    question = at.cursor.question
    is_new = question and question.problem is Problem.APPROVAL and at.notes
    if not (is_new and isinstance(step, Approve) and at.notes[-1].kind == "asked"):
        return False
    place, item = _places(work)
    row = _made_here(work, _rows(work, Kind.APPROVAL).filter(taken_at=""), place, item)
    given = row.data["approval"] if row else {}
    is_barred = step.four_eyes and given.get("user") in (None, *approvals.barred(work))
    if not row or is_barred or not approvals.is_unchanged(work, given["data"]):
        return False
    _take(row, place)
    at.note("reused", f"Its approval in run {row.data['run']} stands, as the data is unchanged.")
    step.decide(at, Answer(Problem.APPROVAL, "approve", given["by"], given["note"], ()))
    at.notes[-1] = replace(at.notes[-1], detail={"approval": given})
    return True


def forerunners(root: Run) -> list[int]:
    """The ids of the runs of which it is a restart, newest first."""
    found, earlier = [], root.restart_of_id
    while earlier:
        found.append(earlier)
        earlier = Run.objects.values_list("restart_of", flat=True).get(pk=earlier)
    return found


def families(root_ids: Iterable[int]) -> QuerySet[Run]:
    ids = list(root_ids)
    return Run.objects.filter(Q(pk__anyof=ids) | Q(root__id__anyof=ids))


def event(work: Work, slot: EventKey) -> tuple[Event | None, datetime]:
    """One that an earlier run consumed, and the time from which broadcasts count."""
    earlier = families(forerunners(work.batch.root_of(work.run)))
    names = earlier.values_list(
        Concat(Value("run "), Cast("pk", CharField()), output_field=CharField())
    )
    same = earlier.filter(lineage=work.run.lineage).aggregate(at=Min("started_at"))
    return events.pass_on(slot, names, to=work.run.subject), same["at"] or work.run.started_at
