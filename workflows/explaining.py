"""Answers "why is this run where it is?" from what was recorded."""

from collections import Counter
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from orchestration.core.durations import format_duration
from orchestration.core.inbox import incidents
from orchestration.core.models import Effect, Incident, Job, Subject
from orchestration.core.queue import heartbeat
from orchestration.core.subjects import Disposition, Why
from workflows.engine import store
from workflows.engine.cursor import Cursor, Phase
from workflows.graph import Trace
from workflows.language.definition import Wait
from workflows.models import Run, RunStatus
from workflows.prevention import prevention


def trace(run: Run) -> Trace:
    moves = run.history.exclude(enters=False, exit="").values_list("step", "enters", "exit")
    visits = Counter(step for step, enters, _ in moves if enters)
    edges = {(step, exit) for step, _, exit in moves if exit}
    return Trace(visits=visits, edges=edges, stop=run.step, status=run.status)


def explain(run: Run) -> Why:
    try:
        cursor = Cursor.model_validate(run.trunk.cursor)
    except ValidationError:
        cursor = Cursor(step=run.step)  # its stall says what is wrong
    incident = incidents.open_for(run.subject).select_related("team", "assignee").first()
    if incident:
        why = _of_incident(run, cursor, incident)
    elif run.is_finished:
        why = _of_ending(run, cursor)
    else:
        why = _of_job(run, cursor)
    workflow, visited = run.version.definition, trace(run).visits
    return replace(
        why,
        status=run.status,
        never_ran=[step for step in workflow.steps if step not in visited and step != run.step],
        prevention=prevention(workflow, cursor, incident.code if incident else "", run.status),
    )


def _of_incident(run: Run, cursor: Cursor, incident: Incident) -> Why:
    why = Why.of_incident(
        incident, Disposition.FINISHED if run.is_finished else Disposition.BLOCKED
    )
    if cursor.phase is Phase.ASKED and cursor.wake_at and not run.is_finished:
        return replace(why, due_at=min(incident.due_at, cursor.wake_at))
    return why


def _of_ending(run: Run, cursor: Cursor) -> Why:
    evidence = {"attempts": cursor.call.log} if cursor.call else cursor.last_choice
    if run.status == RunStatus.SUCCEEDED:
        evidence = _recoveries(run)
    elif settled := Incident.objects.filter(kind="escalation", **run.subject.columns).last():
        by, how = settled.resolved_by or "The command line", settled.resolution.replace("_", " ")
        fact = {"Escalation": f"{by} closed it as {how}. {settled.note}".strip()}
        evidence = settled.evidence | {"facts": settled.evidence.get("facts", {}) | fact}
    return Why(
        disposition=Disposition.FINISHED,
        step=run.step,
        cause=run.ending,
        evidence=evidence,
        owner=run.version.owner.slug,
        next_action="Nothing is needed.",
    )


def _recoveries(run: Run) -> dict[str, Any]:
    """The faults that a run met on its way to success."""
    kinds = ("transient", "persistent", "unknown", "applied", "not_applied", "reused")
    faults = [
        {"at": each.at.isoformat(), "what": each.step, "outcome": each.kind, "detail": each.text}
        for each in run.history.filter(kind__in=kinds)[:50]
    ]
    return {"attempts": faults} if faults else {}


def _of_job(run: Run, cursor: Cursor) -> Why:
    job = Job.objects.filter(kind=store.ADVANCE, **run.subject.columns).first()
    step = run.version.definition.steps.get(cursor.step)
    call = cursor.call
    why = Why(
        disposition=Disposition.LIVE,
        step=run.step,
        cause="It is in the queue, or a worker has it.",
        evidence={"attempts": call.log} if call and call.log else {},
        owner=(step and step.owner) or run.version.owner.slug,
        next_action="Nothing is needed: it carries on by itself.",
        due_at=job.due_at if job else None,
    )
    if job is None:
        return replace(
            why,
            disposition=Disposition.NONE,
            cause="No job or person has this run in hand, which should never happen.",
            next_action="The watchdog opens a stall for it within a minute.",
        )
    if problem := heartbeat.workers().problem_for(job.lane):
        why = replace(why, next_action=problem)
    if run.stopping:
        return replace(why, cause=f"{run.stopping['cause']} Its call in flight must settle first.")
    if cursor.in_flight:
        return replace(why, cause="A call is in flight.")
    if run.status != RunStatus.WAITING or job.lease_until:
        return why

    why = replace(why, disposition=Disposition.WAITING)
    if isinstance(step, Wait):
        cause = f"It is waiting {format_duration(step.duration)}, as its step says."
        return replace(why, cause=cause, evidence=cursor.last_choice)
    if call and call.held_reason:
        action = "It carries on once that clears, and uses no attempts meanwhile."
        if holder := _incident_behind(job):
            action += f" {holder.assignee} ({holder.team}) has that in hand, as {holder}."
        return replace(why, cause=call.held_reason, next_action=action)
    if cursor.phase is Phase.LOOK:
        cause = "A write may have gone through. It is left to settle, and will then be looked up."
        return replace(why, cause=cause)
    return replace(
        why, cause=f"Attempt {run.attempts} failed and will be retried. {run.last_error}."
    )


def _incident_behind(job: Job) -> Incident | None:
    kind, _, name = job.held_by.partition(":")
    if kind == "breaker":
        return incidents.open_for(Subject("connection", name)).first()
    if kind == "effect":
        return incidents.open_for(Effect.objects.get(pk=name).subject).first()
    return None
