"""Ends runs, and leaves nothing of them unaccounted for."""

from collections.abc import Sequence

from django.utils import timezone

from orchestration.core.inbox import incidents
from orchestration.core.models import IncidentKind, Job, Team
from orchestration.core.outbound import effects
from orchestration.core.queue import jobs
from workflows.engine import asking, store
from workflows.engine.cursor import Ending, Problem, Question
from workflows.engine.store import Work

# These outlive their run: someone must still deal with them.
_LASTING = (IncidentKind.UNKNOWN_OUTCOME, IncidentKind.ESCALATION)


def finish(work: Work, ending: Ending, team: Team) -> None:
    """Marks the run as ended. `tidy` must follow, once it is saved."""
    run = work.run
    run.status, run.output, run.ending = ending.status, ending.output, ending.cause
    run.finished_at, run.stopping = timezone.now(), None
    if ending.escalation:
        # Whoever finishes the work by hand must know what not to do again.
        applied = effects.applied_by(run.subject).values_list("key", "connection")
        done = "; ".join(f"{key} on {connection}" for key, connection in applied[:50])
        question = ending.escalation.with_facts({"Writes that went through": done or "None"})
        asking.put(work, question, team, run.step)


def cut_short(work: Work, ending: Ending) -> None:
    """Ends a run from outside. A write that it leaves in doubt goes to a person."""
    run = work.run
    work.note(ending.status, ending.cause)
    for effect in effects.abandon(run.subject):
        question = Question(
            problem=Problem.UNKNOWN_OUTCOME,
            cause=f"{ending.cause} But its write to {effect.connection} may have gone through.",
            evidence={
                "attempts": effects.attempts_as_evidence(effect),
            },
            group_title=f"Writes to {effect.connection} may have gone through",
        )
        asking.put(work, question, run.version.owner, run.step)
    finish(work, ending, run.version.owner)


def stop(work: Work, ending: Ending) -> None:
    """Stops new sends at once, and ends the run unless a call must settle first."""
    run = work.run
    if run.stopping:  # the first reason stands, since it may carry an escalation
        ending = Ending.model_validate(run.stopping)
    advancing = Job.objects.filter(kind=store.ADVANCE, **run.subject.columns)
    if work.strand.in_flight and advancing.exists():
        run.stopping = ending.model_dump(mode="json")
        work.note("stopping", f"{ending.cause} It ends once its call in flight has settled.")
    else:
        cut_short(work, ending)


def tidy(works: Sequence[Work], *, withdraw: Sequence[str]) -> None:
    """Closes the incidents of finished runs, and withdraws their jobs of the given kinds."""
    finished = {work.run.subject: work for work in works if work.run.is_finished}
    if not finished:
        return
    ids = [subject.id for subject in finished]
    left_open = incidents.all_open().filter(subject_type="run", subject_id__in=ids)
    for incident in left_open.exclude(kind__in=_LASTING).order_by("pk"):
        incidents.close(incident, "run_ended", actor=finished[incident.subject].actor)
    for kind in withdraw:
        jobs.withdraw(kind, finished)
