"""The incident of a write that was in doubt in a replaced database, and that no restored work made.

Until a person settles it, the write is its own subject, so any work with its key waits for it.
"""

from collections.abc import Iterable, Sequence

from django.urls import reverse

from orchestration.core import subjects
from orchestration.core.errors import NotFound
from orchestration.core.inbox import incidents
from orchestration.core.models import Effect, EffectState, Incident, IncidentKind, Subject
from orchestration.core.outbound import ledger
from orchestration.core.people import teams
from orchestration.core.subjects import Decision, Disposition, Resolution, SubjectKind, Why
from orchestration.core.util.values import is_id

KIND = "write"
_MAY_BE_LOCAL = "It went through, but the restore has taken back what it changed in this database."


def put_to_a_person(effect: Effect) -> None:
    sender, subject = effect.subject, Subject(KIND, str(effect.pk))
    Effect.objects.filter(pk=effect.pk).update(
        state=EffectState.UNKNOWN, strand="", **subject.columns
    )
    incidents.open_incident(
        kind=IncidentKind.UNKNOWN_OUTCOME,
        subject=subject,
        code="carried_write",
        cause=f"After the backup was taken, {sender} sent “{effect.key}” to {effect.connection}. "
        + (_MAY_BE_LOCAL if effect.state == EffectState.APPLIED else "It may have gone through."),
        next_action="Look in the partner's records, and say which. Work with this key is waiting.",
        team=teams.administrators(),
        evidence={
            "attempts": ledger.attempts_as_evidence(effect),
            "facts": {"Idempotency-Key": effect.idempotency_key},
        },
        group_title=f"Writes to {effect.connection} were in doubt before the restore",
    )


class CarriedWriteKind(SubjectKind):
    name = KIND
    view_permission = "core.view_effect"

    def lock(self, subject_id: str) -> None:
        Effect.objects.select_for_update().get(pk=subject_id)

    def url(self, subject_id: str) -> str:
        return reverse("admin:core_effect_change", args=[subject_id])

    def whereabouts(self, subject_id: str, strand: str) -> None:
        return None

    def adrift(self, subject_id: str | None = None) -> Iterable[tuple[str, str]]:
        return []

    def why(self, subject_id: str) -> Why:
        if incident := incidents.open_for(Subject(KIND, subject_id)).first():
            return Why.of_incident(incident, Disposition.BLOCKED)
        if not (is_id(subject_id) and (effect := Effect.objects.filter(pk=subject_id).first())):
            raise NotFound("unknown_write", f"There is no outside write {subject_id}.")
        is_open = effect.state in ledger.IN_DOUBT
        return Why(
            disposition=Disposition.LIVE if is_open else Disposition.FINISHED,
            cause=f"It is recorded as {effect.get_state_display().lower()}.",
            next_action=f"Ask why of {effect.subject}." if is_open else "Nothing is needed.",
            owner=None,
        )

    def resolutions(self, incident: Incident) -> Sequence[Resolution]:
        return [subjects.APPLIED, subjects.NOT_APPLIED]

    def resolve(self, incident: Incident, decision: Decision) -> None:
        effect = Effect.objects.get(pk=incident.subject_id)
        intent = effect.attempts.filter(event=ledger.INTENT).last()
        is_applied = decision.action == subjects.APPLIED.action
        how = f"{decision.actor} said so. {decision.note}".strip()
        ledger.conclude(
            incident.subject,
            "",
            applied=is_applied,
            how=how,
            result=effect.result if is_applied else None,
        )
        if intent:
            Effect.objects.filter(pk=effect.pk).update(**intent.subject.columns)
