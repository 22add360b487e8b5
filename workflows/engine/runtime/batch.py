"""Locks and loads the runs and strands of one transaction."""

import random
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, cast

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.functional import cached_property

from orchestration.core import tracing
from orchestration.core.actors import ENGINE, Actor
from orchestration.core.db import bulk, sql
from orchestration.core.errors import NotFound
from orchestration.core.models import Job, Subject, Team, User
from orchestration.core.outbound.calls import Sender
from orchestration.core.people import teams
from orchestration.core.queue import jobs
from orchestration.core.util import exact_json
from workflows.engine.runtime import overflow
from workflows.engine.runtime.data_cache import INHERITANCES, INPUTS
from workflows.language.definition import ON_END
from workflows.language.state.commands import Note
from workflows.language.state.cursor import Cursor
from workflows.language.state.position import MAX_DATA_BYTES, Position
from workflows.models import (
    ON_ITS_OWN,
    OVERFLOWING,
    UNDO,
    Run,
    Strand,
    Version,
)
from workflows.selectors import versions_by_id

ADVANCE, DEADLINE = "run.advance", "run.deadline"
_SMALL_INPUT = 500  # characters, which are parsed sooner than they are kept
_MOST_FACT_BYTES = 500_000  # of what a workflow reads as `run`, with a webhook's headers


@dataclass(eq=False)
class Work:
    """A strand of a locked run, with what is waiting to be written."""

    batch: "Batch"
    run: Run
    strand: Strand
    history: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.state_before, self._cursor_before = self.strand.state, self.strand.cursor
        self.data_before = {column: getattr(self.strand, column) for column in OVERFLOWING}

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
        data["run"], data["env"] = run.facts(), run.env
        if strand.fan == ON_END:
            data["run"] |= {"status": run.status, "reason": run.ending, "output": run.output}
        # A rerun of a child shares its writes, but not its undos or the news of its end.
        is_shared = run.lineage and strand.fan not in ON_ITS_OWN
        return Position(
            run.version.definition,
            Cursor.model_validate(strand.cursor),
            data,
            timezone.now(),
            random.random,
            lineage=run.lineage if is_shared else f"run {run.pk}",
            first_names=run.first_names,
            inherited=inherited,
            deadline_at=run.deadline_at,
            is_traced=bool(run.trace and run.trace["span"]),
            weighed=(dict(data), self._stored_size() if self.is_trunk else MAX_DATA_BYTES),
        )

    @property
    def trunk_data(self) -> dict[str, Any]:
        """For a trunk, without reading its cursor."""
        run = self.run
        return {"input": run.input, **_own_data(self.strand), "run": run.facts(), "env": run.env}

    def _stored_size(self) -> int:
        """At least the bytes of a trunk's data, of which a character can take four."""
        run, strand = self.run, self.strand
        if strand.has_overflow or run.pk not in self.batch.input_lengths:
            return MAX_DATA_BYTES
        own = sum(bulk.stored_length(strand, name) for name in ("vars", "results", "failures"))
        return 4 * (own + self.batch.input_lengths[run.pk]) + _MOST_FACT_BYTES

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
        return self.batch.find_team(self.at.owner)

    @property
    def sender(self) -> Sender:
        subject, key, actor, scopes = self._identity
        return Sender(
            subject=subject,
            strand=key,
            team=self.team,
            actor=actor,
            scopes=scopes,
            revision=self.strand.revision,
            traceparent=self.traceparent,
            step=f"“{self.strand.step}” in {self.run.version.workflow.name}",
            is_personal=self.run.unlisted,
        )

    @cached_property
    def _identity(self) -> tuple[Subject, str, Actor, list[str]]:
        run = self.run
        return run.subject, self.strand.key, run.actor, [f"workflow:{run.version.workflow.name}"]

    @property
    def traceparent(self) -> str:
        """Names the present step's span."""
        trace = self.run.trace
        return tracing.traceparent(trace, self.strand.pk, self.at.cursor.entered) if trace else ""

    def note(self, kind: str, text: str, detail: dict[str, Any] | None = None) -> None:
        note = Note(kind, self.strand.step, text, detail or {})
        self.history.append(history_row(self.strand, note, timezone.now()))

    def wake(self) -> None:
        jobs.enqueue_all([turn_of(self.run, self.strand.pk)])


def history_row(strand: Strand, note: Note, at: datetime) -> dict[str, Any]:
    return {"run_id": strand.run_id, "strand_id": strand.pk, "at": at, **vars(note)}


def turn_of(run: Run, strand_id: int) -> jobs.Wanted:
    return jobs.Wanted(ADVANCE, run.subject, str(strand_id), share=run.share)


class Batch:
    """Holds each run and strand once, however many ways lead to it."""

    def __init__(self, actor: Actor = ENGINE, own_jobs: Collection[Job] = ()) -> None:
        self.actor, self.own_jobs = actor, own_jobs
        self.runs: dict[int, Run] = {}
        self.statuses_before: dict[int, str] = {}
        self.works: dict[int, Work] = {}
        self.input_lengths: dict[int, int] = {}  # as stored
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
            self._read_strands("id IN %s AND run_id IN %s", ids, run_ids)
        return [self.works[int(key)] if key else self.trunk_of(int(run)) for run, key in named]

    def lock_runs(self, run_ids: Collection[int]) -> None:
        """A root's lock covers all its descendants."""
        roots = "SELECT COALESCE(root_id, id) AS id FROM workflows_run WHERE id IN %s"
        statement = (
            f"WITH chosen AS ({roots}) "
            "SELECT {columns} FROM workflows_run WHERE id IN chosen ORDER BY id FOR UPDATE"
        )
        self._keep(bulk.select(Run, statement, set(run_ids), without=("input",)))
        self.read_runs(run_ids)

    def trunk_of(self, run_id: int) -> Work:
        return self._read_strands("run_id = %s AND parent_id IS NULL", run_id)[0]

    def root_of(self, run: Run) -> Run:
        return self.runs[run.root_id or run.pk]

    def find_team(self, slug: str) -> Team:
        if slug not in self._teams:
            self._teams[slug] = teams.find_team(slug)
        return self._teams[slug]

    def load(self, strands: QuerySet[Strand]) -> list[Work]:
        """For strands under a root that is locked."""
        ids = list(strands.values_list("pk", flat=True))
        if unread := [pk for pk in ids if pk not in self.works]:
            self._read_strands("id IN %s", unread)
        return [self.works[pk] for pk in ids]

    def read_runs(self, run_ids: Collection[int]) -> None:
        """For runs under a root that is locked."""
        unread = (each for each in run_ids if each not in self.runs)
        self._keep(bulk.by_id(Run, unread, without=("input",)).values())

    def _read_strands(self, condition: str, *values: Any) -> list[Work]:
        statement = f"SELECT {{columns}} FROM workflows_strand WHERE {condition}"
        found = bulk.select(Strand, statement, *values)
        new = [strand for strand in found if strand.pk not in self.works]
        self.read_runs({strand.run_id for strand in new})
        self._read_inputs([self.runs[each.run_id] for each in new if each.parent_id is None])
        overflow.load(new)
        for strand in new:
            self.works[strand.pk] = Work(self, self.runs[strand.run_id], strand)
        return [self.works[strand.pk] for strand in found]

    def _read_inputs(self, runs: Sequence[Run]) -> None:
        """Only a trunk needs its run's input. Branches inherit it."""
        unread = []
        for run in (run for run in runs if "input" not in vars(run)):
            # Pruning empties a finished run's input, and leaves its token.
            if not run.is_finished and (kept := INPUTS.get((run.pk, run.input_token))):
                run.input, self.input_lengths[run.pk] = kept
            else:
                unread.append(run.pk)
        statement = "SELECT id, CAST(input AS text) FROM workflows_run WHERE id IN %s"
        for pk, text in sql.run(statement, unread) if unread else ():
            run = self.runs[pk]
            run.input, self.input_lengths[pk] = kept = exact_json.loads(text), len(text)
            if len(text) > _SMALL_INPUT and not run.is_finished:
                INPUTS.put((pk, run.input_token), kept, len(text))

    def _keep(self, runs: Iterable[Run]) -> None:
        """They share their versions and users, so a user's permissions are read once a batch."""
        if not (new := [run for run in runs if run.pk not in self.runs]):
            return
        self._versions |= versions_by_id({run.version_id for run in new} - self._versions.keys())
        self._teams |= {each.owner.slug: each.owner for each in self._versions.values()}
        users = {pk for run in new for pk in (run.started_by_id, run.acts_as_id) if pk}
        self._users |= bulk.by_id(User, users - self._users.keys())
        for run in new:
            run.version = self._versions[run.version_id]
            run.started_by = self._users[run.started_by_id] if run.started_by_id else None
            if run.acts_as_id:
                run.acts_as = self._users[run.acts_as_id]
            self.runs[run.pk], self.statuses_before[run.pk] = run, run.status


def _inheritance(run: Run, strand: Strand) -> dict[str, Any]:
    """A parent's data cannot change while its branches run, apart from the input."""
    key = (run.input_token, strand.parent_id, strand.fan, strand.cursor.get("round"))
    if (kept := INHERITANCES.get(key)) is not None:
        return cast(dict[str, Any], kept)
    parent = Strand.objects.get(pk=strand.parent_id or 0)
    above = _inheritance(run, parent) if parent.parent_id else {"input": run.input}
    data = _laid_over(above, parent)
    INHERITANCES.put(key, data)
    return data


def _own_data(strand: Strand) -> dict[str, Any]:
    return {"vars": strand.vars, "steps": strand.results, "failures": strand.failures}


def _laid_over(above: dict[str, Any], strand: Strand) -> dict[str, Any]:
    own = _own_data(strand)
    return {**above, **strand.given} | {root: above.get(root, {}) | own[root] for root in own}
