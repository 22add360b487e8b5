"""Records and reads the heartbeats that show which worker and web processes are alive."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models.functions import Now

from orchestration.core.crypto import keys
from orchestration.core.models import Heartbeat

FRESH_FOR = timedelta(seconds=15)


@dataclass(frozen=True)
class Process:
    name: str
    seen_at: datetime
    lanes: Sequence[str]  # none, for a web process
    refusal: str  # why it takes no jobs
    key_ids: keys.Ring

    @property
    def complaint(self) -> str:
        return f"The worker {self.name} takes no jobs. {self.refusal}"


@dataclass(frozen=True)
class Workers:
    alive: Sequence[Process]
    refusing: Sequence[Process]

    @property
    def unserved_lanes(self) -> list[str]:
        served = {lane for worker in self.alive for lane in worker.lanes}
        return [lane for lane in settings.OPSCONSOLE_LANES if lane not in served]

    def problem_for(self, lane: str) -> str:
        return self.problem if lane in self.unserved_lanes else ""

    @property
    def problem(self) -> str:
        if self.refusing and self.unserved_lanes:
            return self.refusing[0].complaint
        if not self.alive:
            return "No worker is running, so no work is moving. Start one with the worker command."
        if lanes := self.unserved_lanes:
            return f"No worker serves these lanes, so their work waits: {', '.join(lanes)}."
        return ""


def beat(name: str, lanes: Sequence[str], refusal: str = "") -> None:
    # All in the one JSON column, because a worker must be heard whatever the schema's version.
    said = {"lanes": list(lanes), "refusal": refusal, "keys": keys.ids_of(keys.in_effect())}
    if not Heartbeat.objects.filter(name=name).update(lanes=said, seen_at=Now()):
        first = Heartbeat(name=name, lanes=said, seen_at=Now())
        Heartbeat.objects.bulk_create([first], ignore_conflicts=True)


def forget(name: str) -> None:
    Heartbeat.objects.filter(name=name).delete()


def forget_the_dead() -> None:
    Heartbeat.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()


def processes(within: timedelta = FRESH_FOR) -> list[Process]:
    fresh = Heartbeat.objects.filter(seen_at__gt=Now() - within).order_by("name")
    return [_heard(*row) for row in fresh.values_list("name", "seen_at", "lanes")]


def _heard(name: str, seen_at: datetime, said: Any) -> Process:
    if isinstance(said, list):  # from an older version
        said = {"lanes": said, "refusal": "", "keys": {}}
    return Process(name, seen_at, said["lanes"], said["refusal"], said["keys"])


def workers() -> Workers:
    found = [each for each in processes() if each.lanes]
    return Workers(
        alive=[each for each in found if not each.refusal],
        refusing=[each for each in found if each.refusal],
    )
