"""Answers "why is this run where it is?", and says what would prevent the same stop."""

from dataclasses import replace
from typing import Any

from django.db.models import Count, Q
from pydantic import ValidationError

from orchestration.core import actions, subjects
from orchestration.core.inbox import incidents
from orchestration.core.models import Effect, Incident, Job, Subject
from orchestration.core.outcomes import Blame
from orchestration.core.subjects import Disposition, Why
from orchestration.core.util.words import counted
from workflows import runs, selectors
from workflows.engine.runtime import batch, concurrency
from workflows.graph import Trace
from workflows.language.definition import FINISH, ON_END, Workflow
from workflows.language.state.cursor import (
    PROMPTS,
    CallProgress,
    Cursor,
    Phase,
    Problem,
    with_facts,
)
from workflows.language.steps.base import as_kind
from workflows.language.steps.call import Call
from workflows.models import UNDO, Run, RunStatus, Strand, StrandState

_FOR_ANY_STEP: dict[str, str] = {
    Problem.DATA_TOO_LARGE: "Pass ids in place of whole records, and ask partners for fewer "
    "fields or smaller pages.",
    Problem.KEY_CONFLICT: "Build `key` from everything that makes this write different from "
    "another, or stop the source from sending one item twice with different details.",
    Problem.DEADLINE: "Give the workflow a longer `deadline`, or shorten whatever it waited for.",
    Problem.UNKNOWN_VALUE: "Change the expression as the cause suggests, or have the workflow's "
    "`input` schema refuse such data.",
    Problem.WAIT_TOO_LONG: "Give the workflow a longer `deadline`, or cap the wait with `min`.",
    Problem.UNKNOWN_TEAM: "List the teams that may be named as an `enum` in the `input` schema.",
    Problem.BAD_LIST: "Require a list, with `maxItems`, in the workflow's `input` schema.",
    Problem.RUNAWAY: "Stop the recursion with an `if`, or split the work among several runs.",
    Problem.UNDO_FAILED: "Give the `undo` a `retry` that outlasts the service's outages. Work "
    "whose writes must be undone should end as failed, because a cancelled run undoes nothing.",
}
_FOR_DOUBTS = {
    "mail": "Look for the Message-ID in the mail server's log: it begins with the Idempotency-Key. "
    "A longer `timeout` helps if the server is slow to accept mail.",
    "sql": "Give the connection a `--ledger-table`. Then this is settled without a person.",
}
MOST_MARKED = 200


def prevention(workflow: Workflow, cursor: Cursor, problem: str, status: str) -> str | None:
    step = workflow.bodies[cursor.scope].steps.get(cursor.step)
    if problem in _FOR_ANY_STEP:
        return _FOR_ANY_STEP[problem]
    if status in ("succeeded", "running", "waiting") or problem in PROMPTS:
        return None
    if problem == Problem.MISSING_DATA and cursor.question:
        paths = ", ".join(cursor.question.paths)
        return (
            f"Have the source supply {paths}, give it a value under `defaults`, or test for it "
            f"with an `if` before “{cursor.step}”."
        )
    if isinstance(step, Call) and cursor.call and cursor.call.last_error:
        return _for_call(step, cursor.call)
    if cursor.last_choice.get("attempts"):
        return "Give the call that failed a `fallback`, or check its data before it is sent."
    return _for_choice(cursor)


def _for_call(step: Call, progress: CallProgress) -> str:
    if progress.in_doubt and progress.candidate:
        return f"A fallback cannot be verified. Make it a step of its own, after “{step.id}” fails."
    if progress.in_doubt and step.verify:
        return (
            f"Check that the `verify` of “{step.id}” gives a clear answer, or allow more `retry`."
        )
    if progress.in_doubt and progress.is_idempotent:
        return f"Give “{step.id}” a `retry` that outlasts the database's outages."
    action = actions.registered().get(step.request.action)
    if progress.in_doubt and action and action.connection_kind in _FOR_DOUBTS:
        return _FOR_DOUBTS[action.connection_kind]
    if progress.in_doubt and step.idempotent:
        return f"Give “{step.id}” a `verify` look-up, for when its resends go unanswered too."
    if progress.in_doubt:
        return (
            f"Give “{step.id}” a `verify` look-up, or `idempotent: true` if the partner honours "
            "Idempotency-Key. Then this is settled without a person."
        )
    if progress.child:
        return f"See why run {progress.child} stopped."
    if progress.blame is Blame.NOBODY:
        return "The call was refused before it left. Mend the set-up that the cause names."
    if progress.blame is not Blame.ITEM and progress.lasting:
        return "Renew the connection's credentials and credit before they run out."
    if progress.blame is not Blame.ITEM:
        return f"Give “{step.id}” a `fallback`, or a `retry` that outlasts the service's outages."
    return (
        f"Test for this case with an `if` before “{step.id}”, or send it to a step that deals with "
        "it, using `on_failure`."
    )


def _for_choice(cursor: Cursor) -> str | None:
    choice = cursor.last_choice
    if "condition" not in choice:
        return None
    condition = choice["condition"]
    lacking = [
        row["path"]
        for row in choice["values"]
        if row["missing"] or row["shown"] in ("null", "blank text")
    ]
    if lacking:
        return f"Have whatever starts this workflow always supply {', '.join(lacking)}."
    if condition["result"] == "unknown":
        return f"Convert the value in “{condition['step']}” with `number()` or `text()`."
    return (
        f"This is the way that “{condition['step']}” takes when “{condition['text']}” is "
        f"{condition['result']}. To avoid the stop, mend that at the source or give that way a "
        "step that needs no person."
    )


def trace(run: Run) -> Trace:
    moves = run.history.exclude(enters=False, exit="").values_list("scope", "step", "exit")
    visits: dict[str, int] = {}
    edges, present = set(), {first: name for name, first in run.first_names.items()}
    for scope, step, exit, count in moves.annotate(n=Count("pk", filter=Q(enters=True))).order_by():
        step = present.get(step, step)
        if count:
            visits[scope + step] = visits.get(scope + step, 0) + count
        if exit:
            edges.add((scope + step, exit))
    inside: dict[str, str] = {}
    if run.forked:
        marked = run.strands.exclude(parent=None).filter(Q(active=True) | Q(state="failed"))
        rows = marked.exclude(fan="").values_list("cursor__scope", "step", "state").distinct()
        for scope, step, state in rows.order_by("-state")[:MOST_MARKED]:
            inside[scope + step] = "waiting" if state == StrandState.JOINING else state
    return Trace(visits=visits, edges=edges, stop=run.trunk.step, status=run.status, inside=inside)


def explain(run: Run) -> Why:
    """About the strand that most needs attention."""
    incident = incidents.open_for(run.subject).select_related("team", "assignee").first()
    strand = _strand_behind(run, incident)
    try:
        cursor = Cursor.model_validate(strand.cursor)
    except ValidationError:
        cursor = Cursor(step=strand.step)  # its stall says what is wrong
    if incident:
        why = _of_incident(run, cursor, incident)
    elif run.is_finished and not strand.active:
        why = _of_ending(run, strand, cursor)
    elif child := strand.child_runs.filter(finished_at=None).values_list("pk", flat=True).first():
        why = _of_child(runs.find_run(child), strand)
    else:
        why = _of_job(run, strand, cursor)
    if run.is_finished and strand.active and not incident:
        cause = f"The run has ended as {run.status}, and its on_end call has not. {why.cause}"
        why = replace(why, cause=cause)
    workflow, visited = run.version.definition, trace(run).visits
    unvisited = [
        step.id
        for scope, step in workflow.every_step()
        if scope + step.id not in visited and (scope, step.id) != (cursor.scope, cursor.step)
        if not (isinstance(step, Call) and step.next == FINISH)
    ]
    return replace(
        why,
        status=run.status,
        evidence=with_facts(why.evidence, _progress(run, strand, cursor)),
        never_ran=list(dict.fromkeys(unvisited)),
        prevention=why.prevention
        or prevention(workflow, cursor, incident.code if incident else "", run.status),
    )


def _strand_behind(run: Run, incident: Incident | None) -> Strand:
    if not run.forked:
        return run.trunk
    if incident and incident.strand:
        strand = run.strands.get(pk=incident.strand)
    else:
        strand = selectors.foremost(run) or run.trunk
    # A failure that was passed up is explained where it arose.
    while strand.state == StrandState.FAILED and "fan" in strand.cursor:
        failed = strand.children.filter(state=StrandState.FAILED).exclude(
            fan__in=["", UNDO, ON_END]
        )
        if (culprit := failed.order_by("pk").last()) is None:
            break
        strand = culprit
    return strand


def _progress(run: Run, strand: Strand, cursor: Cursor) -> dict[str, str]:
    facts = {}
    if strand.parent_id and strand.fan != ON_END:
        siblings = Strand.objects.filter(parent=strand.parent_id, fan=strand.fan)
        counts = siblings.values_list("state").annotate(Count("pk")).order_by("state")
        what = "Undos" if strand.fan == UNDO else "Items" if strand.given else "Branches"
        facts["About"] = strand.cursor.get("label") or strand.name
        facts[what] = ", ".join(f"{count:,} {state}" for state, count in counts)
    if read := cursor.call and cursor.call.pages:
        facts["Read so far"] = f"{counted(read.items, 'item')} in {counted(read.count, 'page')}"
    if run.undo_by and run.stopping:
        facts["It is undoing because"] = run.stopping["cause"]
    if run.defaulted:
        facts["Defaults used"] = ", ".join(run.defaulted)
    return facts


def _of_child(child: Run, strand: Strand) -> Why:
    inner = explain(child)
    cause = f"It is waiting for run {child.pk}, of {child.version.workflow}. {inner.cause}"
    return replace(inner, step=strand.step, cause=cause)


def _of_incident(run: Run, cursor: Cursor, incident: Incident) -> Why:
    why = Why.of_incident(
        incident, Disposition.FINISHED if run.is_finished else Disposition.BLOCKED
    )
    if cursor.phase is Phase.ASKED and cursor.wake_at and not run.is_finished:
        return replace(why, due_at=min(incident.due_at, cursor.wake_at))
    return why


def _of_ending(run: Run, strand: Strand, cursor: Cursor) -> Why:
    evidence = {"attempts": cursor.call.log} if cursor.call else cursor.last_choice
    if run.status == RunStatus.SUCCEEDED:
        evidence = _recoveries(run)
    elif settled := Incident.objects.filter(kind="escalation", **run.subject.columns).last():
        by, how = settled.resolved_by or "The command line", settled.resolution.replace("_", " ")
        fact = {"Escalation": f"{by} closed it as {how}. {settled.note}".strip()}
        evidence = with_facts(settled.evidence, fact)
    return Why(
        disposition=Disposition.FINISHED,
        step=strand.step,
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


def _of_job(run: Run, strand: Strand, cursor: Cursor) -> Why:
    job = Job.objects.filter(kind=batch.ADVANCE, strand=strand.key, **run.subject.columns).first()
    step = run.version.definition.bodies[cursor.scope].steps.get(cursor.step)
    call = cursor.call
    why = Why(
        disposition=Disposition.LIVE,
        step=strand.step,
        cause="It is in the queue, or a worker has it.",
        evidence={"attempts": call.log} if call and call.log else {},
        owner=(step and step.owner) or cursor.owner or run.version.owner.slug,
        next_action="",
    )
    why = subjects.with_job_status(why, job)
    if job is None:
        return why
    if strand.stopping and cursor.in_flight:
        because = run.stopping["cause"] if run.stopping else "It is being stopped."
        return replace(why, cause=f"{because} Its call in flight must settle first.")
    if cursor.in_flight:
        return replace(why, cause="A call is in flight.")
    if strand.state != StrandState.WAITING or job.lease_until:
        return replace(why, disposition=Disposition.LIVE)

    why = replace(why, disposition=Disposition.WAITING)
    if run.is_queued:
        ahead = concurrency.blocker(run)
        behind = f", behind run {ahead}" if ahead else ""
        cause = f"It is waiting for its turn{behind}, under the workflow's `concurrency`."
        return replace(why, cause=cause, due_at=None)
    if step and (reason := as_kind(step).wait_reason(cursor)):
        action = reason.next_action or why.next_action
        return replace(why, cause=reason.cause, evidence=reason.evidence, next_action=action)
    if call and call.held_reason:
        action = "It carries on once that clears, and uses no attempts meanwhile."
        if holder := _incident_behind(job):
            action += f" {holder.assignee} ({holder.team}) has that in hand, as {holder}."
        return replace(why, cause=call.held_reason, next_action=action)
    if cursor.phase is Phase.LOOK:
        cause = "A write may have gone through. It is left to settle, and will then be looked up."
        return replace(why, cause=cause)
    return replace(
        why, cause=f"Attempt {strand.attempts} failed and will be retried. {strand.last_error}."
    )


def _incident_behind(job: Job) -> Incident | None:
    kind, _, name = job.held_by.partition(":")
    if kind == "breaker":
        return incidents.open_for(Subject("connection", name)).first()
    if kind == "effect":
        return incidents.open_for(Effect.objects.get(pk=name).subject).first()
    return None
