"""Locks and loads the runs and strands of one transaction, and writes them back together."""

import random
import threading
import uuid
from collections import Counter, OrderedDict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from django.db.models import Case, QuerySet, When
from django.db.models.functions import Coalesce
from django.dispatch import Signal
from django.utils import timezone

from orchestration.core.actors import ENGINE, Actor
from orchestration.core.db import bulk
from orchestration.core.db.fields import InKeyOrder, OrderedJSONField
from orchestration.core.errors import NotFound
from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, IncidentKind, Job, Subject, Team, User
from orchestration.core.outbound.calls import Sender
from orchestration.core.people import audit, teams
from orchestration.core.queue import jobs
from workflows.language.state.commands import Note
from workflows.language.state.cursor import Cursor, Phase
from workflows.language.state.position import Position
from workflows.models import (
    ACTIVE,
    UNDO,
    HistoryEntry,
    Run,
    RunStatus,
    Strand,
    StrandState,
    Version,
)
from workflows.selectors import foremost

ADVANCE, DEADLINE = "run.advance", "run.deadline"
_MOST_INHERITANCES = 16

# What branches inherit. Reading a long list again for each of its items would be quadratic.
_inheritances: OrderedDict[tuple[Any, ...], dict[str, Any]] = OrderedDict()
_inheritances_lock = threading.Lock()
# These outlive their strand: someone must still deal with them.
LASTING = (IncidentKind.UNKNOWN_OUTCOME, IncidentKind.ESCALATION)
# Sent with the `runs` that have just finished, in their transaction and under their locks.
runs_finished = Signal()


@dataclass(eq=False)
class Work:
    """A strand of a locked run, with what is waiting to be written."""

    batch: "Batch"
    run: Run
    strand: Strand
    history: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.state_before, self._cursor_before = self.strand.state, self.strand.cursor

    @property
    def is_trunk(self) -> bool:
        return self.strand.parent_id is None

    @cached_property
    def at(self) -> Position:
        """Read on first use, so that a run whose cursor is damaged can still be ended."""
        run, strand = self.run, self.strand
        inherited: dict[str, Any] = {}
        if self.is_trunk:
            data = {"input": run.input, **_own_data(strand)}
        elif strand.fan == UNDO:
            data = dict(strand.given)
        else:
            inherited = _inheritance(run, strand)
            data = _laid_over(inherited, strand)
        self.input_before = data["input"]
        return Position(
            run.version.definition,
            Cursor.model_validate(strand.cursor),
            data | {"run": run.facts()},
            timezone.now(),
            random.random,
            lineage=run.lineage if run.lineage and strand.fan != UNDO else f"run {run.pk}",
            inherited=inherited,
            deadline_at=run.deadline_at,
        )

    @property
    def has_position(self) -> bool:
        return "at" in self.__dict__

    @property
    def steps_entered(self) -> int:
        """In this transaction."""
        if not self.has_position:
            return 0
        return self.at.cursor.entered - int(self._cursor_before.get("entered", 0))

    @property
    def in_flight(self) -> bool:
        return self.at.cursor.in_flight if self.has_position else self.strand.in_flight

    @property
    def team(self) -> Team:
        owner = self.run.version.owner
        return owner if self.at.owner == owner.slug else self.batch.find_team(self.at.owner)

    @property
    def sender(self) -> Sender:
        return Sender(
            subject=self.run.subject,
            strand=self.strand.key,
            team=self.team,
            actor=self.run.actor,
            scopes=[f"workflow:{self.run.version.workflow.name}"],
            revision=self.strand.revision,
        )

    def note(self, kind: str, text: str) -> None:
        self.history.append(self.entry(Note(kind, self.strand.step, text), timezone.now()))

    def entry(self, note: Note, at: datetime) -> dict[str, Any]:
        """The columns of a row of history."""
        return {"run_id": self.run.pk, "strand_id": self.strand.pk, "at": at, **vars(note)}

    def wake(self) -> None:
        jobs.enqueue(ADVANCE, subject=self.run.subject, strand=self.strand.key)


class Batch:
    """Holds each run and strand once, however many ways lead to it."""

    def __init__(self, actor: Actor = ENGINE, own_jobs: Collection[Job] = ()) -> None:
        self.actor, self.own_jobs = actor, own_jobs
        self.runs: dict[int, Run] = {}
        self.statuses_before: dict[int, str] = {}
        self.works: dict[int, Work] = {}
        self._versions: dict[int, Version] = {}
        self._users: dict[int, User] = {}
        self._teams: dict[str, Team] = {}

    def lock(self, run_id: int | str, strand_key: str = "") -> Work:
        """The named strand, or else the run's trunk."""
        return self.lock_strands([(run_id, strand_key)])[0]

    def lock_strands(self, named: Sequence[tuple[int | str, str]]) -> list[Work]:
        """As `lock`, for each run id and strand key."""
        run_ids = {int(run_id) for run_id, _ in named}
        self.lock_runs(run_ids)
        if unknown := run_ids - self.runs.keys():
            raise NotFound("unknown_run", f"There is no run {min(unknown)}.")
        if ids := [int(key) for _, key in named if key]:
            self.load(Strand.objects.filter(pk__anyof=ids, run__id__anyof=run_ids))
        return [self.works[int(key)] if key else self.trunk_of(int(run)) for run, key in named]

    def lock_runs(self, run_ids: Collection[int]) -> None:
        """A root's lock covers all its descendants."""
        self._keep(_locked_roots(run_ids))
        self._read_runs(run_ids)

    def trunk_of(self, run_id: int) -> Work:
        return self.load(Strand.objects.filter(run=run_id, parent=None))[0]

    def root_of(self, run: Run) -> Run:
        return self.runs[run.root_id or run.pk]

    def find_team(self, slug: str) -> Team:
        if slug not in self._teams:
            self._teams[slug] = teams.find_team(slug)
        return self._teams[slug]

    def load(self, strands: QuerySet[Strand]) -> list[Work]:
        """For strands under a root that is locked. Only a trunk brings its run's input along."""
        return self._adopt(list(_with_input(strands)))

    def _adopt(self, found: list[Any]) -> list[Work]:
        self._read_runs({strand.run_id for strand in found})
        for strand in found:
            run = self.runs[strand.run_id]
            if strand.parent_id is None and "input" not in vars(run):
                run.input = strand.run_input
            if strand.pk not in self.works:
                self.works[strand.pk] = Work(self, run, strand)
        return [self.works[strand.pk] for strand in found]

    def _read_runs(self, run_ids: Collection[int]) -> None:
        if unread := [each for each in run_ids if each not in self.runs]:
            self._keep(_runs().filter(pk__in=unread))

    def _keep(self, runs: Iterable[Run]) -> None:
        """They share their versions and users, so a user's permissions are read once a batch."""
        new = [run for run in runs if run.pk not in self.runs]
        if not new:
            return
        if unread := {run.version_id for run in new} - self._versions.keys():
            self._versions |= {version.pk: version for version in _versions(unread)}
        if unread := {run.started_by_id for run in new if run.started_by_id} - self._users.keys():
            self._users |= {user.pk: user for user in User.objects.filter(pk__anyof=unread)}
        for run in new:
            run.version = self._versions[run.version_id]
            run.started_by = self._users[run.started_by_id] if run.started_by_id else None
            self.runs[run.pk], self.statuses_before[run.pk] = run, run.status


def _runs() -> QuerySet[Run]:
    return Run.objects.defer("input")


def _with_input(strands: QuerySet[Strand]) -> QuerySet[Strand]:
    its_input = Case(
        When(parent=None, then=InKeyOrder("run__input")), output_field=OrderedJSONField()
    )
    return strands.annotate(run_input=its_input)


def _locked_roots(run_ids: Collection[int]) -> QuerySet[Run]:
    roots = Run.objects.filter(pk__anyof=run_ids).values(root_or_self=Coalesce("root", "pk"))
    return _runs().select_for_update(of=["self"]).filter(pk__in=roots).order_by("pk")


def _versions(ids: Collection[int]) -> QuerySet[Version]:
    return Version.objects.filter(pk__anyof=ids).select_related("owner", "workflow").defer("source")


def _inheritance(run: Run, strand: Strand) -> dict[str, Any]:
    """A parent's data cannot change while its branches run, apart from the input."""
    key = (run.input_token, strand.parent_id, strand.fan, strand.cursor.get("round"))
    with _inheritances_lock:
        if key in _inheritances:
            _inheritances.move_to_end(key)
            return _inheritances[key]
    parent = Strand.objects.get(pk=strand.parent_id or 0)
    above = _inheritance(run, parent) if parent.parent_id else {"input": run.input}
    data = _laid_over(above, parent)
    with _inheritances_lock:
        _inheritances[key] = data
        if len(_inheritances) > _MOST_INHERITANCES:
            _inheritances.popitem(last=False)
    return data


def _own_data(strand: Strand) -> dict[str, Any]:
    return {"vars": strand.vars, "steps": strand.results, "failures": strand.failures}


def _laid_over(above: dict[str, Any], strand: Strand) -> dict[str, Any]:
    own = _own_data(strand)
    return {**above, **strand.given} | {root: above.get(root, {}) | own[root] for root in own}


def save(batch: Batch) -> None:
    """Call it once, last."""
    works = list(batch.works.values())
    history = [entry for work in works for entry in (*_absorb(work), *work.history)]
    bulk.update([work.strand for work in works], _saved_columns(Strand))
    bulk.insert_values(HistoryEntry, history)
    ended = [work for work in works if work.state_before in ACTIVE and not work.strand.active]
    _pass_on(ended)

    trunks = {work.run.pk: work.strand for work in works if work.is_trunk}
    moved = {work.run.pk: work.run for work in works}
    for run in moved.values():
        _sum_up(run, trunks.get(run.pk))
    bulk.update(list(batch.runs.values()), _saved_columns(Run))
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


@cache
def _saved_columns(model: type[Run | Strand]) -> list[str]:
    columns = (each for each in model._meta.concrete_fields if not each.is_relation)
    return [each.name for each in columns if each.name not in ("id", *model.NOT_SAVED_BY_TURNS)]


def start_pending(run: Run, parent_id: int, places: int) -> int:
    """Gives free places to the children that are next in line. Returns how many started."""
    line = Strand.objects.filter(parent=parent_id, state=StrandState.PENDING).order_by("position")
    first = list(line.values_list("pk", flat=True)[: max(places, 0)])
    if first:
        Strand.objects.filter(pk__in=first).update(state=StrandState.RUNNING, active=True)
    for pk in first:
        jobs.enqueue(ADVANCE, subject=run.subject, strand=str(pk))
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
                jobs.enqueue(ADVANCE, subject=run.subject, strand=str(parent_id))
    callers = [work.run.parent_id for work in ended if work.is_trunk and work.run.parent_id]
    if not callers:
        return
    for run_id, pk in Strand.objects.filter(pk__in=callers, active=True).values_list("run", "pk"):
        jobs.enqueue(ADVANCE, subject=Subject("run", str(run_id)), strand=str(pk))


def _sum_up(run: Run, trunk: Strand | None) -> None:
    strand = foremost(run) if run.forked and not run.is_finished else trunk
    if strand is None:
        return
    run.step, run.attempts, run.last_error = strand.step, strand.attempts, strand.last_error
    if not run.is_finished:
        run.status = RunStatus.WAITING if strand.state == StrandState.JOINING else strand.state
    run.retrying = bool(run.last_error) and run.status in (RunStatus.RUNNING, RunStatus.WAITING)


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
    jobs.withdraw(ADVANCE, subjects, strands=keys, sparing=batch.own_jobs)
