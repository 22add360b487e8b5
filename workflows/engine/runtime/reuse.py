"""Gives a restarted run the writes, waits, approvals and events of the runs before it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from django.db.models import CharField, Min, Q, QuerySet, Value
from django.db.models.functions import Cast, Concat

from orchestration.core.inbound import events
from orchestration.core.models import Event, EventKey, Subject
from orchestration.core.outbound import calls
from orchestration.core.util import exact_json
from workflows.engine.runtime import approvals
from workflows.engine.runtime.batch import Work
from workflows.language.definition import renamed_scope
from workflows.language.state.commands import Send
from workflows.language.state.cursor import PROMPTS, Phase
from workflows.language.steps.approve import Approve
from workflows.language.steps.base import Answer
from workflows.language.steps.call import requests
from workflows.language.steps.call.visit import CallVisit
from workflows.language.steps.prompt import Prompt
from workflows.language.steps.wait import Wait, WaitUntil
from workflows.language.templates import paths_in
from workflows.models import ON_ITS_OWN, ReusableResult, Run, Strand

Kind = ReusableResult.Kind
ANYWHERE = "*"  # in place of a lineage, for a step that has moved to another body


def place_of(lineage: str, scope: str, items: Sequence[str], step: str = "", visit: int = 0) -> str:
    """By first names. `items` are digests of the items that it works on, outermost first.

    They take the place of positions in lists, which can differ in the restart.
    """
    return exact_json.fingerprint([lineage, scope, list(items), step, visit])


def applies(work: Work) -> bool:
    return bool(work.batch.root_of(work.run).restart_of_id) and work.strand.fan not in ON_ITS_OWN


class _Whereabouts:
    """Finds the rows of one strand's present step."""

    def __init__(self, work: Work, *kinds: str, visit: int = 0) -> None:
        self.work, self.visit, at = work, visit, work.at
        self.all = work.batch.root_of(work.run).reusable.order_by("pk")
        self.free = self.all.filter(kind__in=kinds, taken_at="")
        self.item_strands = list(_item_strands(work.strand))[::-1]
        self.items = [each.cursor["listed"] for each in self.item_strands]
        self.own = place_of(work.run.lineage, at.cursor.path, (), at.first_name, visit)

    def _place(self, items: Sequence[str]) -> str:
        at = self.work.at
        scope = renamed_scope(at.cursor.scope, at.first_names)
        return place_of(self.work.run.lineage, scope, items, at.first_name, self.visit)

    def made_here(self) -> ReusableResult | None:
        moved = place_of(ANYWHERE, "", (), self.work.at.first_name)
        return self.free.filter(place__in=[self._place(self.items), moved]).first()

    def of_items_now_gone(self) -> list[ReusableResult]:
        """For a new item, the rows of those that have left its list: it may be one, changed."""
        for level, strand in enumerate(self.item_strands):
            known = place_of(self.work.run.lineage, "", self.items[: level + 1])
            if not self.all.filter(place=known).exists():
                siblings = Strand.objects.filter(parent=strand.parent_id, fan=strand.fan)
                listed = {each["listed"] for each in siblings.values_list("cursor", flat=True)}
                return [
                    row
                    for row in self.free.filter(item=self._place(()))
                    if row.data["items"][:level] == self.items[:level]
                    if row.data["items"][level] not in listed and not row.data.get("is_keyed")
                ]
        return []

    def take(self, row: ReusableResult) -> None:
        row.taken_at = self.own
        row.save(update_fields=["taken_at"])


def _item_strands(strand: Strand) -> Iterable[Strand]:
    while strand.parent_id:
        if strand.cursor.get("listed"):
            yield strand
        strand = Strand.objects.only("parent", "fan", "cursor").get(pk=strand.parent_id)


def write(work: Work, send: Send) -> Send | None:
    """Puts the write under the key that it had before, so that the ledger gives its result.

    None if it may have been made with another request, and the strand now asks a person.
    """
    visit = CallVisit(work.at)
    if send.key is None or visit.progress.sent_at or visit.progress.earlier_key:
        return send
    here = _Whereabouts(work, Kind.WRITE, Kind.CHILD, visit=visit.progress.visit)
    row = here.all.filter(taken_at=here.own).first() or here.made_here()
    gone = [] if row or visit.progress.is_known_new else here.of_items_now_gone()
    if row is None or not _fits(row, send):
        row = _same_request(here, send, gone) or row
    if row and _fits(row, send):
        here.take(row)
        visit.progress.earlier_key = row.data["key"]
        return visit.next_send()
    if row or gone:
        _ask(visit, row or gone[0], is_sure=bool(row))
        return None
    return send


def _fits(row: ReusableResult, send: Send) -> bool:
    return row.kind == Kind.CHILD or any(
        exact_json.matches(row.fingerprint, [each.action, each.arguments])
        for each in send.alternatives
        if row.fingerprint
    )


def _same_request(
    here: _Whereabouts, send: Send, gone: Sequence[ReusableResult]
) -> ReusableResult | None:
    """One made at another step, or for an item that has changed only in what is not sent."""
    read = paths_in(dict(CallVisit(here.work.at).asking.arguments))
    tells_items_apart = any(not path.startswith(("input", "env", "run")) for path in read)
    same = here.free.filter(fingerprint__in=[calls.fingerprint(e) for e in send.alternatives])
    for row in same.iterator(50):
        is_other_item = row.step == here.work.at.first_name and row.data["items"] != here.items
        if not is_other_item or (tells_items_apart and row in gone):
            return row
    return None


def _ask(visit: CallVisit, row: ReusableResult, *, is_sure: bool) -> None:
    by = f"Run {row.data['run']}"
    cause = f"{by} already made this write, with another request. Nothing was sent."
    if not is_sure:
        visit.progress.is_known_new = True  # once a person resumes it
        cause = (
            f"{by} made this write for an item that has left the list, and this new item may be "
            "that one, changed. Nothing was sent. Resuming sends it."
        )
    question = requests.key_conflict(visit.at, visit.asking, row.data["key"], by.lower())
    visit.at.ask(question.model_copy(update={"cause": cause, "needs_change": is_sure}))


def wait(work: Work) -> bool:
    """Counts a wait that has just begun from when the earlier run began it. True if it did."""
    at, step = work.at, work.at.step
    is_from_now = isinstance(step, WaitUntil) and ("now(" in step.time or "run." in step.time)
    has_begun = at.cursor.phase is Phase.SLEEP and at.notes and at.notes[-1].kind == "waiting"
    if not (has_begun and at.cursor.wake_at and (isinstance(step, Wait) or is_from_now)):
        return False
    if (row := (here := _Whereabouts(work, Kind.WAIT)).made_here()) is None:
        return False
    here.take(row)
    since = row.data["since"]
    at.move(Phase.SLEEP, datetime.fromisoformat(since) + (at.cursor.wake_at - at.now))
    text = f"The wait counts from when run {row.data['run']} began it."
    at.note("reused", text, {"since": since})
    return True


def approval(work: Work) -> bool:
    """Answers an approval or a question that has just come up, if its data is as it was."""
    at, step = work.at, work.at.step
    question = at.cursor.question
    is_new = question and question.problem in PROMPTS and at.notes
    if not (is_new and isinstance(step, Prompt) and at.notes[-1].kind == "asked"):
        return False
    row = (here := _Whereabouts(work, Kind.APPROVAL)).made_here()
    given = row.data["approval"] if row else {}
    people = {given.get("user"), *given.get("users", ())}
    is_barred = (
        isinstance(step, Approve) and step.four_eyes and people & {None, *approvals.barred(work)}
    )
    if not row or is_barred or not approvals.is_unchanged(work, given["data"]):
        return False
    here.take(row)
    what, action = ("approval", "approve") if isinstance(step, Approve) else ("answer", "answer")
    at.note("reused", f"Its {what} in run {row.data['run']} stands, as the data is unchanged.")
    answer = Answer(step.problem, action, given["by"], given["note"], ())
    step.decide(
        at, answer._replace(values=given.get("values", {}), approvers=given.get("approvers", ()))
    )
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


def is_earlier(work: Work, sender: Subject) -> bool:
    """Whether it is one of the runs that this one restarts, and not some other with its key."""
    earlier = families(forerunners(work.batch.root_of(work.run)))
    return sender.type == "run" and earlier.filter(pk=sender.id).exists()


def event(work: Work, slot: EventKey) -> tuple[Event | None, datetime]:
    """One that an earlier run consumed, and the time from which broadcasts count."""
    earlier = families(forerunners(work.batch.root_of(work.run)))
    name = Concat(Value("run "), Cast("pk", CharField()), output_field=CharField())
    same = earlier.filter(lineage=work.run.lineage).aggregate(at=Min("started_at"))
    found = events.pass_on(slot, earlier.values_list(name), to=work.run.subject)
    return found, same["at"] or work.run.started_at
