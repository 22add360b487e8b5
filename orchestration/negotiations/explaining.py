"""Answers "why is this negotiation where it is?" from what was recorded."""

from dataclasses import replace

from orchestration.core import subjects
from orchestration.core.inbox import incidents
from orchestration.core.models import Job
from orchestration.core.subjects import Disposition, Why
from orchestration.negotiations import tasks
from orchestration.negotiations.models import Control, Negotiation, Queue, Task


def explain(negotiation: Negotiation) -> Why:
    ruling = negotiation.rulings.last()
    seen = (
        {"facts": {"Last decision": ruling.action, "Trail": " ".join(ruling.trail)}}
        if ruling
        else {}
    )
    if incident := incidents.open_for(negotiation.subject).last():
        why = Why.of_incident(incident, Disposition.BLOCKED)
        return replace(why, status=negotiation.state, evidence={**seen, **incident.evidence})
    why = Why(
        disposition=Disposition.FINISHED,
        status=negotiation.state,
        cause=f"{negotiation.get_outcome_display()}. {negotiation.ending}",
        evidence=seen,
        owner=negotiation.account.owner.slug,
        next_action="Nothing is needed.",
    )
    jobs = Job.objects.filter(**negotiation.subject.columns)
    tree_job = jobs.filter(kind=tasks.DECIDE).first()
    if negotiation.control == Control.PAUSED:
        cause = f"It was paused by {negotiation.steered_by or 'the command line'}."
        why = subjects.with_job_status(replace(why, cause=cause), tree_job)
        return replace(why, next_action="Resume it. Otherwise it goes to its owner.")
    if task := tasks.blocking(negotiation):
        why = replace(why, step=task.queue, cause=_of_task(task), evidence=seen | task.evidence)
        return subjects.with_job_status(why, jobs.filter(strand=task.queue).first())
    if negotiation.is_over:
        return why
    timer = tasks.open_in(negotiation, Queue.FOLLOW_UP)
    why = subjects.with_job_status(replace(why, cause=_of_rest(negotiation, timer)), tree_job)
    if why.disposition is Disposition.LIVE:
        return replace(why, cause="The tree is about to decide.")
    return replace(why, due_at=min(timer.due_at, why.due_at)) if timer and why.due_at else why


def _of_task(task: Task) -> str:
    what = task.title.lower()
    if task.held_because:
        return f"The {what} is held. {task.held_because}"
    if task.needs_review:
        tries = f"{task.tries} of {task.negotiation.terms.most_tries}"
        return f"The {what} failed (try {tries}), and will be tried again. {task.error}."
    if task.calling:
        return f"The {what} is under way."
    if task.queue in (Queue.MESSAGE, Queue.AI):
        return f"A {what} is queued. It waits a moment, in case they write."
    return f"The {what} is queued."


def _of_rest(negotiation: Negotiation, timer: Task | None) -> str:
    if negotiation.turn_at:
        return f"It is waiting for its turn, because {negotiation.account} is paced."
    if timer and timer.action == tasks.SCHEDULED_REMOVAL:
        return "A deal was made, and they have nothing left. Their removal is scheduled."
    if timer is None:
        return "It is waiting for news from the contact."
    sent = negotiation.follow_ups_sent
    then = (
        "it closes" if sent >= negotiation.terms.most_follow_ups else f"follow-up {sent + 1} goes"
    )
    return f"It is waiting for their reply. With none, {then}."
