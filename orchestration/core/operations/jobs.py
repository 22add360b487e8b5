"""The background job of a bulk operation. An item's outcome commits with its work."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.db import bulk
from orchestration.core.errors import Forbidden
from orchestration.core.models import Job, Operation, OperationItem
from orchestration.core.operations import services
from orchestration.core.operations.kinds import KINDS
from orchestration.core.people import audit
from orchestration.core.queue.handlers import Again, Done, Handler, Next, Reply

Outcome = OperationItem.Outcome


def _turn(job: Job, reply: Reply | None) -> Next:
    return Again(progressed=True) if advance(job.subject_id) else Done()


def advance(operation_id: int | str) -> bool:
    """Does the next few items, in the caller's transaction. False once none is left."""
    operation = services.find(operation_id, lock=True)
    if operation.status != Operation.Status.RUNNING:
        return False
    actor = Actor(operation.started_by, operation.started_through)
    pending = operation.items.filter(outcome=Outcome.PENDING).order_by("pk")
    if items := list(pending[: KINDS[operation.kind].at_once]):
        _apply(operation, items, actor)
    else:
        operation.status, operation.finished_at = Operation.Status.FINISHED, timezone.now()
        if not operation.dry_run:
            after = f"{operation.done} done, {operation.refused} refused"
            audit.record("operation.finished", subject=operation.subject, actor=actor, after=after)
    operation.save(update_fields=["status", "finished_at", "done", "refused"])
    return bool(items)


def _apply(operation: Operation, items: Sequence[OperationItem], actor: Actor) -> None:
    kind = KINDS[operation.kind]
    try:
        with transaction.atomic():
            actor.require(kind.permission)
            kind.apply(items, operation.options | {"dry_run": operation.dry_run}, actor)
            transaction.set_rollback(operation.dry_run)
    except Forbidden as refusal:  # its starter has lost their role meanwhile
        for item in items:
            item.outcome, item.detail = Outcome.REFUSED, refusal.detail
    for item in items:
        assert item.outcome != Outcome.PENDING
        item.run = None if operation.dry_run else item.run
        item.input = item.input if operation.dry_run else None
        operation.done += item.outcome == Outcome.DONE
        operation.refused += item.outcome == Outcome.REFUSED
    bulk.update(items, ["outcome", "detail", "run", "input"])


HANDLER = Handler(services.JOB, "orchestration", _turn)
