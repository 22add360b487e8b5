"""Which workers are alive."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db.models.functions import Now

from orchestration.core.models import Heartbeat

FRESH_FOR = timedelta(seconds=15)


@dataclass(frozen=True)
class Workers:
    alive: Sequence[Heartbeat]

    @property
    def unserved_lanes(self) -> list[str]:
        served = {lane for worker in self.alive for lane in worker.lanes}
        return [lane for lane in settings.OPSCONSOLE_LANES if lane not in served]

    def problem_for(self, lane: str) -> str:
        return self.problem if lane in self.unserved_lanes else ""

    @property
    def problem(self) -> str:
        if not self.alive:
            return "No worker is running, so no work is moving. Start one with the worker command."
        if lanes := self.unserved_lanes:
            return f"No worker serves these lanes, so their work waits: {', '.join(lanes)}."
        return ""


def beat(name: str, lanes: Sequence[str]) -> None:
    if not Heartbeat.objects.filter(name=name).update(seen_at=Now()):
        first = Heartbeat(name=name, lanes=list(lanes), seen_at=Now())
        Heartbeat.objects.bulk_create([first], ignore_conflicts=True)


def forget(name: str) -> None:
    Heartbeat.objects.filter(name=name).delete()


def forget_the_dead() -> None:
    Heartbeat.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()


def workers() -> Workers:
    return Workers(list(Heartbeat.objects.filter(seen_at__gt=Now() - FRESH_FOR).order_by("name")))
