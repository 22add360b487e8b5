"""Lets only so many runs with one `concurrency` key be under way, in the order that they came.

A run is queued until one of its own turns finds it a place. That turn, and each that frees a
place, lock the workflow's row, so one of them always sees the other.
"""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet

from orchestration.core.errors import Invalid
from orchestration.core.queue import jobs
from orchestration.core.util.exact_json import as_key
from workflows.engine.runtime.batch import turn_of
from workflows.language import templates
from workflows.language.expressions.values import Unknown
from workflows.models import Run, Strand, Version, Workflow

RECHECK = timedelta(hours=1)  # in case a wake-up is ever missed


def key_of(version: Version, data: Mapping[str, Any], now: datetime) -> str:
    """Empty if the version sets no limit."""
    if (rule := version.definition.concurrency) is None:
        return ""
    try:
        key = templates.render(
            rule.key, data, escape=str, spell=as_key, no_blanks=True, clock=lambda: now
        )
    except Unknown as unknown:
        detail = f"The run's `concurrency` key is unknown: {unknown.sentence}"
        raise Invalid("bad_input", detail) from None
    return hashlib.sha256(f"{version.workflow_id} {key.strip()}".encode()).hexdigest()[:32]


def peers(run: Run) -> QuerySet[Run]:
    """The unfinished runs with its key, in the order of arrival."""
    keyed = Run.objects.exclude(concurrency_key="").filter(finished_at=None)
    return keyed.filter(concurrency_key=run.concurrency_key).order_by("pk")


def blocker(run: Run) -> int | None:
    """The id of a run that it must wait for, or None if it has a place."""
    if (rule := run.version.definition.concurrency) is None:
        return None
    ids = peers(run).values_list("pk", flat=True)
    ahead = [*ids.filter(is_queued=False)[: rule.limit]]
    ahead += ids.filter(is_queued=True, pk__lt=run.pk)[: rule.limit]
    return ahead[0] if len(ahead) >= rule.limit else None


def waiting_behind(run: Run) -> int:
    has_place = run.concurrency_key and not (run.is_queued or run.is_finished)
    return peers(run).filter(is_queued=True).count() if has_place else 0


def lock(runs: Sequence[Run]) -> None:
    rows = Workflow.objects.filter(pk__in={run.version.workflow_id for run in runs})
    list(rows.order_by("pk").select_for_update(no_key=True).values_list("pk"))


def pass_places_on(finished: Sequence[Run]) -> None:
    """Wakes those that are next in line, once these are stored as finished or moved."""
    if not (by_key := {run.concurrency_key: run for run in finished if run.concurrency_key}):
        return
    lock(list(by_key.values()))
    for key, run in by_key.items():
        rule, freed = run.version.definition.concurrency, [e.concurrency_key for e in finished]
        most = max(freed.count(key), rule.limit if rule else 1)
        following = peers(run).filter(is_queued=True).select_related("version")
        found = {
            each.pk: each
            for each in following.only("unlisted", "version__digest", "version__workflow")[:most]
        }
        trunks = Strand.objects.filter(run__id__anyof=found, parent=None).order_by("pk")
        jobs.enqueue_all([turn_of(found[pk], own) for pk, own in trunks.values_list("run", "pk")])
