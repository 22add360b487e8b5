"""Explains a trigger's status, and offers and applies the ways to resolve its incidents."""

from collections.abc import Iterable, Sequence

from django.db.models import CharField, Exists, OuterRef
from django.db.models.functions import Cast
from django.utils import timezone

from orchestration.core import subjects
from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, IncidentKind, Job
from orchestration.core.queue import jobs
from orchestration.core.subjects import (
    Decision,
    Disposition,
    Resolution,
    SubjectKind,
    Whereabouts,
    Why,
)
from workflows.models import Firing, Trigger
from workflows.selectors import find_version
from workflows.triggers import deliveries, hooks, services
from workflows.triggers.jobs import start

_RETRY = Resolution("retry", "Start it now", "Starts the latest run that was refused.", "queued")
_POLL_NOW = Resolution(
    "retry", "Poll now", "If that poll fails too, another incident opens.", "queued"
)
_REPLAY = Resolution(
    "replay", "Replay", "Each kept delivery is tried against the current version.", "queued"
)
_DISMISS = Resolution("dismiss", "Dismiss", "What was refused is not started.", "closed")
_SWITCH_OFF = Resolution(
    "cancel",
    "Switch it off",
    "It starts no run until it is switched on.",
    "closed",
    destructive=True,
)


class TriggerKind(SubjectKind):
    name = "trigger"
    view_permission = "workflows.view_workflow"

    def lock(self, subject_id: str) -> None:
        services.find_trigger(subject_id, lock=True)

    def url(self, subject_id: str) -> str:
        return services.find_trigger(subject_id).get_absolute_url()

    def whereabouts(self, subject_id: str, strand: str) -> Whereabouts | None:
        trigger = services.find_trigger(subject_id)
        return Whereabouts(find_version(trigger.workflow.name).owner) if trigger.is_on else None

    def adrift(self, subject_id: str | None = None) -> Iterable[tuple[str, str]]:
        mine = {"subject_type": self.name, "subject_id": Cast(OuterRef("pk"), CharField())}
        found = Trigger.objects.filter(
            ~Exists(Job.objects.filter(**mine)),
            ~Exists(incidents.all_open().filter(kind=IncidentKind.STALL, **mine)),
            next_due__isnull=False,
        )
        found = found.filter(pk=int(subject_id)) if subject_id else found
        return [(str(pk), "") for pk in found.values_list("pk", flat=True)]

    def why(self, subject_id: str) -> Why:
        trigger = services.find_trigger(subject_id)
        if incident := incidents.open_for(trigger.subject).first():
            return Why.of_incident(incident, Disposition.BLOCKED)
        why = Why(
            disposition=Disposition.WAITING if trigger.is_on else Disposition.FINISHED,
            cause=f"{trigger} is {'on' if trigger.is_on else 'off'}. {trigger.poll_result}".strip(),
            next_action="Nothing is needed.",
            owner=find_version(trigger.workflow.name).owner.slug,
        )
        job = Job.objects.filter(**trigger.subject.columns).first()
        return subjects.with_job_status(why, job) if trigger.next_due else why

    def resolutions(self, incident: Incident) -> Sequence[Resolution]:
        if incident.kind == IncidentKind.STALL:
            return [subjects.REQUEUE, _SWITCH_OFF]
        kind = services.find_trigger(incident.subject_id).kind
        if kind == Trigger.Kind.POLL:
            return [_POLL_NOW, _SWITCH_OFF]
        return [_RETRY if kind == Trigger.Kind.CRON else _REPLAY, _DISMISS, _SWITCH_OFF]

    def resolve(self, incident: Incident, decision: Decision) -> None:
        trigger = services.find_trigger(incident.subject_id)
        if decision.action == "cancel":
            services.switch(
                trigger_id=trigger.pk, on=False, actor=decision.actor, reason=decision.note
            )
        elif trigger.kind == Trigger.Kind.POLL:
            trigger.next_due = timezone.now()
            trigger.save(update_fields=["next_due"])
            jobs.enqueue(services.POLL, subject=trigger.subject)
        elif decision.action == "requeue":
            jobs.enqueue(services.FIRE, subject=trigger.subject)
        elif decision.action == "retry":
            start(trigger.firings.filter(status=Firing.Status.REFUSED).latest("due_at"))
        elif decision.action == "replay":
            hooks.replay(trigger, decision.actor)
        elif decision.action == "dismiss":
            deliveries.dismiss(trigger)
            deliveries.update_incident(trigger, decision.actor)
