"""Prunes finished plans, with the runs and workflows that were made for them."""

import hashlib
import json
from collections.abc import Collection
from datetime import datetime

from django.db.models import CharField, Exists, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Cast, Concat
from django.utils import timezone

from orchestration.core.privacy import payloads
from orchestration.core.privacy.retention import Rule
from workflows import pruning
from workflows.engine.store import Batch
from workflows.models import Run, Version
from workflows.planner.models import Plan

# A plan's workflow quotes its question and arguments, so this takes its place.
_NOTHING = json.dumps(
    {"name": "plan", "owner": "nobody", "start": "gone", "steps": {"gone": {"end": "cancelled"}}}
)


def _versions(plan_ids: Collection[int]) -> QuerySet[Version]:
    names = [f"plan:{pk}" for pk in plan_ids]
    return Version._base_manager.filter(workflow__name__in=names)  # past its append-only manager


def runs_of(plan_ids: Collection[int]) -> list[int]:
    return list(Run.objects.filter(version__in=_versions(plan_ids)).values_list("pk", flat=True))


def empty(plan_ids: Collection[int], notice: str = payloads.PRUNED) -> None:
    """For locked plans."""
    run_ids = runs_of(plan_ids)
    Batch().lock_runs(run_ids)
    pruning.empty(run_ids, notice)
    payloads.empty(payloads.of("plan", plan_ids), notice)
    digest = hashlib.sha256(_NOTHING.encode()).hexdigest()
    _versions(plan_ids).update(source=_NOTHING, digest=digest)
    Plan.objects.filter(pk__in=plan_ids).update(
        question="(Removed)", answer=notice, stored_steps=[], notes=[], pruned_at=timezone.now()
    )


def _needed(before: datetime) -> Q:
    name = Concat(Value("plan:"), Cast(OuterRef("pk"), CharField()))
    runs = Run.objects.filter(pruning.in_use(before), version__workflow__name=name)
    return payloads.in_use("plan", before) | Q(Exists(runs))


RULE = Rule(
    name="plans",
    old=lambda before: Plan.objects.filter(finished_at__lt=before, pruned_at=None),
    needed=_needed,
    order="finished_at",
    prune=empty,
)
