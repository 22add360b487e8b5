"""A position on a real venue, as core sees it: while it is held, its price must be watched."""

from collections.abc import Iterable, Sequence

from django.db.models import CharField, Exists, OuterRef
from django.db.models.functions import Cast
from django.urls import reverse

from orchestration.core.errors import NotFound
from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, Job
from orchestration.core.queue import jobs
from orchestration.core.subjects import (
    Decision,
    Disposition,
    Resolution,
    SubjectKind,
    Whereabouts,
    Why,
)
from orchestration.core.util.values import is_id
from orders import money, prices, selectors
from orders.models import Position, TradingRules, Venue

CHECK_AGAIN = Resolution(
    "requeue", "Check again", "It comes back if the price is still stale.", "queued"
)


class PositionKind(SubjectKind):
    name = "position"
    view_permission = "orders.view_position"

    def lock(self, subject_id: str) -> None:
        selectors.lock_position(subject_id)

    def url(self, subject_id: str) -> str:
        return reverse("admin:orders_position_changelist")

    def whereabouts(self, subject_id: str, strand: str) -> Whereabouts:
        return Whereabouts(TradingRules.objects.get().team)

    def adrift(self, subject_id: str | None = None) -> Iterable[tuple[str, str]]:
        mine = {"subject_type": self.name, "subject_id": Cast(OuterRef("pk"), CharField())}
        held = Position.objects.exclude(venue__kind=Venue.Kind.PAPER).exclude(quantity=money.ZERO)
        unwatched = held.filter(
            ~Exists(Job.objects.filter(**mine)), ~Exists(incidents.all_open().filter(**mine))
        )
        return [(str(each.pk), "") for each in unwatched if subject_id in (None, str(each.pk))]

    def why(self, subject_id: str) -> Why:
        position = Position.objects.filter(pk=subject_id).first() if is_id(subject_id) else None
        if position is None:
            raise NotFound("unknown_position", f"There is no position {subject_id}.")
        if incident := incidents.open_for(position.subject).first():
            return Why.of_incident(incident, Disposition.BLOCKED)
        return Why(
            disposition=Disposition.WAITING if position.quantity else Disposition.FINISHED,
            cause=f"{money.rounded(position.quantity)} of {position} is held.",
            next_action="Nothing is needed.",
            owner=TradingRules.objects.get().team.slug,
        )

    def resolutions(self, incident: Incident) -> Sequence[Resolution]:
        return [CHECK_AGAIN]

    def resolve(self, incident: Incident, decision: Decision) -> None:
        jobs.enqueue(prices.WATCH, subject=incident.subject)
