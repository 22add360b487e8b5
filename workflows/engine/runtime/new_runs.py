"""Creates a run, with its first strand and its jobs."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.db import bulk
from orchestration.core.errors import Invalid
from orchestration.core.people import audit
from orchestration.core.queue import jobs
from orchestration.core.util.values import MAX_MESSAGE_BYTES, require_storable, size_exceeds
from orchestration.core.util.words import summary_of
from workflows.engine.runtime import batch
from workflows.language import inputs
from workflows.models import HistoryEntry, Run, Strand, Version

PERMISSION = "workflows.start_run"


def require_input(input: Any) -> dict[str, Any]:
    if not isinstance(input, dict):
        raise Invalid("bad_input", 'input must be an object, such as {"order_id": 4821}.')
    require_storable(input, "input")
    if size_exceeds(input, MAX_MESSAGE_BYTES):
        raise Invalid("too_large", "input is larger than the limit of 1 MB.")
    return input


def start(
    version: Version,
    input: Any,
    actor: Actor,
    *,
    by: str = "",
    within: timedelta | None = None,
    unlisted: bool = False,
    **origin: Any,
) -> Run:
    """`by` says what started it, if not the actor. `origin` holds the run's fields for that."""
    if not unlisted:  # the work that it was made for has a permission of its own
        actor.require(PERMISSION)
    definition, now = version.definition, timezone.now()
    input, defaults = inputs.admit(
        definition.input_schema, definition.defaults, require_input(input)
    )
    run = Run(
        version=version,
        unlisted=unlisted,
        input=input,
        defaulted=list(defaults),
        label=summary_of(input),
        step=definition.start,
        started_by=actor.user,
        started_through=actor.channel,
        started_at=now,
        deadline_at=now + min(definition.deadline, within or definition.deadline),
        **origin,
    )
    bulk.insert([run])
    strand = Strand(run=run, step=run.step, cursor={"step": run.step})
    bulk.insert([strand])
    notes = [("started", f"Started by {by or actor}, on version {version.number}.")]
    notes += [("defaulted", text) for text in defaults.values()]
    bulk.insert(
        [HistoryEntry(run=run, strand=strand, kind=kind, text=text) for kind, text in notes]
    )
    audit.record("run.started", subject=run.subject, actor=actor, after=run.status, reason=by)
    jobs.enqueue(batch.DEADLINE, subject=run.subject, at=run.deadline_at)
    jobs.enqueue(batch.ADVANCE, subject=run.subject, strand=strand.key)
    return run
