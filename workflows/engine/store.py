"""Locks and loads strands for the machine, and writes back what it decided."""

import random
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from django.db.models import Model
from django.utils import timezone

from orchestration.core import audit, teams
from orchestration.core.actors import ENGINE, Actor
from orchestration.core.errors import NotFound
from orchestration.core.models import AuditEntry, Team
from orchestration.core.outbound.calls import Sender
from workflows.engine.cursor import Cursor, Phase
from workflows.engine.position import Position
from workflows.models import HistoryEntry, Run, Strand

ADVANCE, DEADLINE = "run.advance", "run.deadline"

_RUN_FIELDS = ["status", "input", "steps_used", "step", "retrying", "attempts", "last_error"]
_RUN_FIELDS += ["output", "finished_at", "ending", "stopping"]
_STRAND_FIELDS = ["cursor", "vars", "results", "revision", "in_flight", "finished"]


@dataclass
class Work:
    """A locked run and one of its strands, with what is waiting to be written."""

    run: Run
    strand: Strand
    actor: Actor = ENGINE
    history: list[HistoryEntry] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.status_before = self.run.status

    @cached_property
    def at(self) -> Position:
        """Read on first use, so that a run whose cursor is damaged can still be ended."""
        run, strand = self.run, self.strand
        data = {
            "input": run.input,
            "vars": strand.vars,
            "steps": strand.results,
            "run": run.facts(),
        }
        cursor = Cursor.model_validate(strand.cursor)
        workflow = run.version.definition
        return Position(workflow, cursor, data, timezone.now(), random.random, strand.key)

    @property
    def has_position(self) -> bool:
        return "at" in self.__dict__

    @property
    def team(self) -> Team:
        owner = self.at.step.owner
        return teams.find_team(owner) if owner else self.run.version.owner

    @property
    def sender(self) -> Sender:
        return Sender(
            subject=self.run.subject,
            strand=self.strand.key,
            team=self.team,
            actor=self.run.actor,
            scopes=[f"workflow:{self.at.workflow.name}"],
            revision=self.strand.revision + 1,  # as it will be once this turn is saved
        )

    def note(self, kind: str, text: str) -> None:
        entry = HistoryEntry(
            run=self.run, strand=self.strand, kind=kind, step=self.run.step, text=text
        )
        self.history.append(entry)


def lock_runs(run_ids: Collection[Any]) -> dict[int, Run]:
    runs = Run.objects.select_related("version__owner", "started_by").defer("version__source")
    locked = runs.select_for_update(of=["self"]).filter(pk__in=run_ids).order_by("pk")
    return {run.pk: run for run in locked}


def lock(run_id: int | str, strand_key: str = "", actor: Actor = ENGINE) -> Work:
    """The named strand, or else the run's trunk."""
    run = lock_runs([run_id]).get(int(run_id))
    if run is None:
        raise NotFound("unknown_run", f"There is no run {run_id}.")
    strand = run.strands.get(pk=strand_key) if strand_key else run.trunk
    return Work(run, strand, actor)


def save(works: Sequence[Work]) -> None:
    history: list[HistoryEntry] = []
    transitions: list[AuditEntry] = []
    for work in works:
        run = work.run
        if work.has_position:
            history += _absorb(work)
        history += work.history
        if run.is_finished:
            run.retrying, work.strand.in_flight, work.strand.finished = False, False, True
        if run.status != work.status_before:
            transitions.append(
                audit.entry(
                    f"run.{run.status}",
                    subject=run.subject,
                    actor=work.actor,
                    before=work.status_before,
                    after=run.status,
                    reason=f"At {run.step}.",
                )
            )
    _update(Run, list({work.run.pk: work.run for work in works}.values()), _RUN_FIELDS)
    _update(Strand, [work.strand for work in works], _STRAND_FIELDS)
    HistoryEntry.objects.bulk_create(history)
    AuditEntry.objects.bulk_create(transitions)


def _absorb(work: Work) -> list[HistoryEntry]:
    """Copies the position onto its rows, and returns its notes as history."""
    run, strand, at = work.run, work.strand, work.at
    cursor, call = at.cursor, at.cursor.call
    run.steps_used += cursor.entered - strand.cursor.get("entered", 0)
    strand.cursor = cursor.model_dump(mode="json", exclude_defaults=True, exclude={"ending"})
    if cursor.ending and not run.is_finished:
        strand.cursor["ending"] = cursor.ending.model_dump(mode="json")
    strand.vars, strand.results, run.input = at.data["vars"], at.data["steps"], at.data["input"]
    strand.in_flight = cursor.in_flight
    strand.revision += 1
    if not run.is_finished:
        run.step = cursor.step
    run.attempts, run.last_error = (call.sends.used, call.last_error) if call else (0, "")
    run.retrying = bool(run.last_error) and cursor.phase not in (Phase.ASK, Phase.ASKED)
    return [HistoryEntry(run=run, strand=strand, at=at.now, **asdict(note)) for note in at.notes]


def _update(model: type[Model], rows: Sequence[Any], fields: list[str]) -> None:
    if len(rows) == 1:
        rows[0].save(update_fields=fields)
    else:
        # An upsert is several times faster than bulk_update.
        model._default_manager.bulk_create(
            rows, update_conflicts=True, unique_fields=["id"], update_fields=fields
        )
