"""How many of a workflow's runs sit at each step, or failed there."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from workflows.models import Strand, StrandState, Workflow

FAILURES_WITHIN = timedelta(days=7)
STATES = ("blocked", "running", "waiting", "failed")


@dataclass(frozen=True)
class Spot:
    state: str
    scope: str
    step: str

    @classmethod
    def parse(cls, text: str) -> "Spot | None":
        parts = text.split(":", 2)  # a scope is percent-encoded, so it holds no colon
        return cls(*parts) if len(parts) == 3 and parts[0] in STATES else None

    def __str__(self) -> str:
        return f"{self.state}:{self.scope}:{self.step}"

    def strands(self) -> QuerySet[Strand]:
        in_body = Q(cursor__scope=self.scope) if self.scope else ~Q(cursor__has_key="scope")
        return _strands(self.state).filter(in_body, step=self.step)


def _strands(state: str) -> QuerySet[Strand]:
    if state == "failed":
        recent = Q(run__status="failed", run__finished_at__gte=timezone.now() - FAILURES_WITHIN)
        return Strand.objects.filter(recent, Q(parent=None) | Q(state=StrandState.FAILED))
    states = [state, StrandState.JOINING] if state == "waiting" else [state]
    return Strand.objects.filter(active=True, state__in=states, run__finished_at=None)


def count(workflow: Workflow) -> Iterator[tuple[Spot, int]]:
    """Over all its versions. A run counts once at each step that any of its branches is at."""
    for state in STATES:
        places = _strands(state).filter(run__version__workflow=workflow)
        rows = places.values_list("cursor__scope", "step").annotate(Count("run", distinct=True))
        for scope, step, runs in rows.order_by("step"):
            yield Spot(state, scope or "", step), runs
