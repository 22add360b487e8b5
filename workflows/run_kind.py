"""A run as core sees it: its disposition, its "why" and the ways to resolve its incidents."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import CharField, Exists, OuterRef
from django.db.models.functions import Cast
from django.urls import reverse

from orchestration.core import subjects
from orchestration.core.errors import Forbidden
from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, IncidentKind, Job
from orchestration.core.outbound import effects
from orchestration.core.queue import jobs
from orchestration.core.subjects import Decision, Resolution, SubjectKind, Whereabouts, Why
from workflows import explaining, runs
from workflows.engine import approvals, asking, decisions, finishing, store, turns
from workflows.engine.cursor import Problem
from workflows.engine.store import Work
from workflows.language.paths import MISSING, lookup
from workflows.models import Run, RunStatus, Strand


class RunKind(SubjectKind):
    name = "run"
    view_permission = "workflows.view_run"

    def lock(self, subject_id: str) -> None:
        store.lock_runs([subject_id])

    def url(self, subject_id: str) -> str:
        return reverse("admin:workflows_run_change", args=[subject_id])

    def whereabouts(self, subject_id: str, strand: str) -> Whereabouts | None:
        run = Run.objects.filter(pk=subject_id, finished_at=None).first()
        return Whereabouts(run.version.owner, run.step) if run else None

    def adrift(self, subject_id: str | None = None) -> Iterable[tuple[str, str]]:
        mine = {
            "subject_type": self.name,
            "subject_id": Cast(OuterRef("run_id"), CharField()),
            "strand": Cast(OuterRef("pk"), CharField()),
        }
        # The deadline's job does not count, or it would hide every lost wake-up.
        strands = Strand.objects.filter(
            ~Exists(Job.objects.filter(kind=store.ADVANCE, **mine)),
            ~Exists(incidents.all_open().filter(**mine)),
            finished=False,
        )
        if subject_id:
            strands = strands.filter(run=int(subject_id))
        return [(str(run), str(strand)) for run, strand in strands.values_list("run", "pk")]

    def why(self, subject_id: str) -> Why:
        return explaining.explain(runs.find_run(subject_id))

    def resolutions(self, incident: Incident) -> Sequence[Resolution]:
        if incident.kind == IncidentKind.STALL:
            return [subjects.REQUEUE, asking.CANCEL]
        offered = asking.HANDLING[Problem(incident.code)].resolutions
        if incident.kind == IncidentKind.UNKNOWN_OUTCOME and self._is_over(incident):
            return [replace(each, result="recorded", takes_patch=False) for each in offered]
        return offered

    def resolve(self, incident: Incident, decision: Decision) -> None:
        work = store.lock(incident.subject_id, incident.strand, decision.actor)
        if decision.action == "not_applied":
            effects.require_departed(work.run.subject, incident.strand)
        if work.run.is_finished:
            _resolve_after_the_end(work, incident, decision)
        elif decision.action == "cancel":
            runs.cancel(work, decision.note)
        elif decision.action == "requeue":
            jobs.enqueue(store.DEADLINE, subject=work.run.subject, at=work.run.deadline_at)
            _carry_on(work)
        elif turns.believe_the_ledger(work):
            _carry_on(work)
        else:
            reason = approvals.needs_approver(work.at, decision.patch)
            if reason and not decision.actor.may(asking.APPROVE.permission):
                raise Forbidden(
                    "needs_approver", f"{reason} Changing it needs the approver role too."
                )
            by, note = str(decision.actor), decision.note.strip()
            decisions.decide(work.at, decision.action, by=by, note=note, patch=decision.patch)
            turns.record_conclusions(work)
            _carry_on(work)

    def mark_stalled(self, subject_id: str) -> None:
        work = store.lock(subject_id)
        work.run.status = RunStatus.BLOCKED
        work.note("stalled", "The run stalled, and went to the inbox.")
        store.save([work])

    def editable(self, incident: Incident) -> Mapping[str, Any]:
        strand = Strand.objects.select_related("run").get(pk=incident.strand)
        paths = strand.cursor.get("question", {}).get("paths", [])
        if incident.kind == IncidentKind.UNKNOWN_OUTCOME:
            return {}
        data = {"input": strand.run.input, "vars": strand.vars, "steps": strand.results}
        values = {path: lookup(data, path) for path in paths if not path.startswith("run")}
        return {
            path: subjects.ABSENT if value is MISSING else value for path, value in values.items()
        }

    def _is_over(self, incident: Incident) -> bool:
        return not Run.objects.filter(pk=incident.subject_id, finished_at=None).exists()


def _carry_on(work: Work) -> None:
    ending = work.at.cursor.ending if work.has_position else None
    if ending:
        finishing.finish(work, ending, work.team)
    else:
        work.run.status = RunStatus.RUNNING
        turns.wake(work)
    store.save([work])
    finishing.tidy([work], withdraw=[store.ADVANCE, store.DEADLINE])


def _resolve_after_the_end(work: Work, incident: Incident, decision: Decision) -> None:
    said = f" “{decision.note.strip()}”" if decision.note.strip() else ""
    text = f"{decision.actor} resolved {incident} as {decision.action.replace('_', ' ')}.{said}"
    if incident.kind == IncidentKind.UNKNOWN_OUTCOME:
        applied = decision.action == "applied"
        result: Any = {} if applied else None
        effects.conclude(
            work.run.subject, incident.strand, applied=applied, how=text, result=result
        )
    elif decision.action == "resolved_manually" and (write := incident.evidence.get("write")):
        effects.record_done_by_hand(**write, sender=work.run.subject, how=text)
    work.note("decided", text)
    store.save([work])
