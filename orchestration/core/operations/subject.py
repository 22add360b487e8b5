"""Tells core how a bulk operation stands, and what can be done about one that has stalled."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from django.db.models import CharField
from django.db.models.functions import Cast

from orchestration.core import subjects
from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, Job, Operation
from orchestration.core.operations import services
from orchestration.core.people import teams
from orchestration.core.queue import jobs
from orchestration.core.subjects import Decision, Disposition, Resolution, Whereabouts, Why


class OperationSubject(subjects.SubjectKind):
    name = "operation"
    view_permission = services.VIEW

    def lock(self, subject_id: str) -> None:
        services.find(subject_id, lock=True)

    def url(self, subject_id: str) -> str:
        return Operation(pk=int(subject_id)).get_absolute_url()

    def whereabouts(self, subject_id: str, strand: str) -> Whereabouts | None:
        is_running = services.find(subject_id).status == Operation.Status.RUNNING
        return Whereabouts(teams.administrators()) if is_running else None

    def adrift(self, subject_id: str | None = None) -> Iterable[tuple[str, str]]:
        running = Operation.objects.filter(status=Operation.Status.RUNNING)
        mine = {"subject_type": self.name}
        lost = running.filter(**{"pk": subject_id} if subject_id else {})
        names = lost.values_list(Cast("pk", CharField()), flat=True).difference(
            Job.objects.filter(**mine).values("subject_id"),
            incidents.all_open().filter(**mine).order_by().values("subject_id"),
        )
        return [(name, "") for name in names]

    def why(self, subject_id: str) -> Why:
        operation = services.find(subject_id)
        if incident := incidents.open_for(operation.subject).first():
            return Why.of_incident(incident, Disposition.BLOCKED)
        why = Why(
            disposition=Disposition.FINISHED,
            status=operation.status,
            cause=services.sentence(operation),
            next_action="Nothing is needed.",
            owner=None,
        )
        if operation.status != Operation.Status.RUNNING:
            return why
        return subjects.with_job_status(
            why, Job.objects.filter(**operation.subject.columns).first()
        )

    def resolutions(self, incident: Incident) -> Sequence[Resolution]:
        return [subjects.REQUEUE, replace(subjects.CANCEL, label="Stop the operation")]

    def resolve(self, incident: Incident, decision: Decision) -> None:
        if decision.action == "requeue":
            jobs.enqueue(services.JOB, subject=incident.subject)
        else:
            services.stop(operation_id=incident.subject_id, actor=decision.actor)
