"""Explains a plan's status, and offers and applies the ways to resolve its incidents."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import CharField, Exists, OuterRef
from django.db.models.functions import Cast
from django.urls import reverse

from orchestration.core import subjects
from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid
from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, IncidentKind, Job, User
from orchestration.core.queue import jobs
from orchestration.core.subjects import (
    Decision,
    Disposition,
    Resolution,
    SubjectKind,
    Whereabouts,
    Why,
)
from workflows import explanation, runs
from workflows.planner import execution, questions, services, verification
from workflows.planner.models import Plan, Stage
from workflows.planner.steps import Status, having
from workflows.planner.tools.toolbox import toolbox_of


class PlanKind(SubjectKind):
    name = "plan"
    view_permission = services.VIEW

    def lock(self, subject_id: str) -> None:
        services.find_plan(subject_id, lock=True)

    def url(self, subject_id: str) -> str:
        return reverse("admin:planner_plan_change", args=[subject_id])

    def require_reader(self, subject_id: str, actor: Actor) -> None:
        services.read_plan(subject_id, actor)

    def whereabouts(self, subject_id: str, strand: str) -> Whereabouts | None:
        plan = services.find_plan(subject_id)
        return None if plan.stage == Stage.OVER else Whereabouts(plan.team)

    def adrift(self, subject_id: str | None = None) -> Iterable[tuple[str, str]]:
        """While its run is unfinished, that answers for it."""
        mine = {"subject_type": self.name, "subject_id": Cast(OuterRef("pk"), CharField())}
        found = Plan.objects.filter(
            ~Exists(Job.objects.filter(**mine)),
            ~Exists(incidents.all_open().filter(**mine)),
            finished_at=None,
        ).exclude(run__isnull=False, run__finished_at=None)
        found = found.filter(pk=subject_id) if subject_id else found
        return [(str(pk), "") for pk in found.values_list("pk", flat=True)]

    def why(self, subject_id: str) -> Why:
        plan = services.find_plan(subject_id)
        why, steps = _standing(plan), verification.current_steps(plan)
        facts = {
            f"{step.id}, {failure.tool}": failure.error
            for step in steps
            for failure in step.failures
        }
        facts |= {"Planning": " ".join(plan.notes)} if plan.notes else {}
        return replace(
            why,
            status=plan.status,
            evidence={**why.evidence, "facts": facts} if facts else why.evidence,
            never_ran=[
                step.id
                for step in having(steps, Status.PENDING, Status.SKIPPED, Status.CANCELLED)
                if not (step.failures or step.result)
            ],
            prevention=None,
        )

    def resolutions(self, incident: Incident) -> Sequence[Resolution]:
        if incident.kind == IncidentKind.STALL:
            return [subjects.REQUEUE, subjects.CANCEL]
        return [
            *([questions.GIVE] if self.editable(incident) else []),
            questions.SKIP,
            questions.STOP,
        ]

    def is_own(self, incident: Incident, person: User) -> bool:
        actor = Actor(person, "engine")
        is_asker = services.is_asker(services.find_plan(incident.subject_id), actor)
        return incident.kind != IncidentKind.STALL and is_asker and actor.may(questions.ASK)

    def editable(self, incident: Incident) -> Mapping[str, Any]:
        return dict.fromkeys(
            questions.wanted(services.find_plan(incident.subject_id)), subjects.ABSENT
        )

    def resolve(self, incident: Incident, decision: Decision) -> None:
        plan = services.find_plan(incident.subject_id)
        if incident.kind != IncidentKind.STALL:
            services.require_say(plan, decision.actor, "core.resolve_incident")
        if decision.action == "cancel":
            services.stop(plan, decision.actor, decision.note.strip())
        elif decision.action == "requeue":
            _requeue(plan)
        elif decision.action == questions.GIVE.action and not decision.patch:
            wanted = ", ".join(questions.wanted(plan))
            raise Invalid("patch_required", f"Give a value for {wanted}, or skip it.")
        else:
            questions.settle(plan, decision.patch, decision.actor)
            execution.carry_on(plan, toolbox_of(plan.actor))
        plan.store()


def _requeue(plan: Plan) -> None:
    if plan.stage == Stage.ASKING:
        questions.ask(plan)
    else:
        kind = execution.REVIEW if plan.stage == Stage.EXECUTING else execution.CONSULT
        jobs.enqueue(kind, subject=plan.subject)


def _standing(plan: Plan) -> Why:
    if incident := incidents.open_for(plan.subject).first():
        return Why.of_incident(incident, Disposition.BLOCKED)
    if plan.run_id and (
        plan.unfinished_run or incidents.open_for(runs.find_run(plan.run_id).subject)
    ):
        why = explanation.explain(runs.find_run(plan.run_id))
        return replace(why, step=why.step and why.step.partition("-")[0])
    why = Why(
        disposition=Disposition.FINISHED,
        cause=f"It ended as {plan.outcome}." if plan.steps else plan.answer.partition("\n")[0],
        owner=plan.team.slug,
        next_action="Nothing is needed.",
    )
    if plan.stage == Stage.OVER:
        return why
    cause = (
        "Its results are being verified."
        if plan.stage == Stage.EXECUTING
        else "The model is planning it."
    )
    job = Job.objects.filter(**plan.subject.columns).first()
    return subjects.with_job_status(replace(why, cause=cause), job)
