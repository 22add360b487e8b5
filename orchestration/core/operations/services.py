"""Starts, confirms, stops and resumes bulk operations."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django_filters import FilterSet

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, NotFound, Refused
from orchestration.core.inbox import incidents
from orchestration.core.models import Operation, OperationItem
from orchestration.core.operations.kinds import KINDS, Options
from orchestration.core.people import audit, visibility
from orchestration.core.queue import jobs
from orchestration.core.util.values import is_id, require_storable
from orchestration.core.util.words import as_text, counted, shorten

JOB = "operation.advance"
VIEW = "core.view_operation"
# The database copies the items, so their number costs no memory.
_ADD_ROWS = """
    INSERT INTO core_operationitem (operation_id, target)
    SELECT %s, id FROM ({}) AS chosen ORDER BY id
"""
_ADD_POSSIBLE = """
    INSERT INTO core_operationitem (operation_id, target, input)
    SELECT %s, target, input FROM core_operationitem
    WHERE operation_id = %s AND outcome = 'done' ORDER BY id
"""


def find(operation_id: int | str, *, lock: bool = False) -> Operation:
    rows = Operation.objects.select_for_update(no_key=True) if lock else Operation.objects.all()
    if is_id(str(operation_id)) and (found := rows.filter(pk=operation_id).first()):
        return found
    raise NotFound("unknown_operation", f"There is no operation {operation_id}.")


def filtered(filters: type[FilterSet], given: Mapping[str, Any], rows: QuerySet[Any]) -> Any:
    """A misspelt or blank filter would select everything, so it is refused."""
    texts = {name: "" if value is None else as_text(value) for name, value in given.items()}
    if wrong := [
        name for name in texts if name not in filters.base_filters or not texts[name].strip()
    ]:
        detail = (
            f"The filter “{wrong[0]}” is unknown or blank. Use: {', '.join(filters.base_filters)}."
        )
        raise Invalid("bad_filter", detail)
    if not texts:
        raise Invalid("bad_filter", "`filter` is empty. Name what it should select.")
    chosen = filters(texts, rows)
    faults = [f"{name}: {' '.join(said)}" for name, said in chosen.errors.items()]
    faults += [
        f"{name}: it is not a value of this filter."
        for name in texts
        if chosen.form.cleaned_data.get(name, "") is None
    ]
    if faults:
        raise Invalid("bad_filter", f"The filter is wrong. {' '.join(faults)}")
    return chosen.qs


@transaction.atomic
def start(
    kind: str,
    *,
    title: str,
    targets: QuerySet[Any] | Iterable[tuple[int, Any]],
    options: Options,
    actor: Actor,
    dry_run: bool = False,
    **origin: Any,
) -> Operation:
    """`targets` are rows, or ids with their input. They are fixed now, and acted on later."""
    actor.require(KINDS[kind].permission)
    require_storable(dict(options))
    operation = Operation.objects.create(
        kind=kind,
        title=shorten(title, 200),
        options=dict(options),
        dry_run=dry_run,
        started_by=actor.user,
        started_through=actor.channel,
        **origin,
    )
    _add_items(operation, visibility.visible(targets, actor))
    operation.total = operation.items.count()
    operation.save(update_fields=["total"])
    event = "operation.previewed" if dry_run else "operation.started"
    after = f"{kind}: {counted(operation.total, KINDS[kind].noun)}"
    audit.record(event, subject=operation.subject, actor=actor, after=after)
    jobs.enqueue(JOB, subject=operation.subject)
    return operation


def _add_items(operation: Operation, targets: QuerySet[Any] | Iterable[tuple[int, Any]]) -> None:
    with connection.cursor() as cursor:
        if operation.preview_id:
            cursor.execute(_ADD_POSSIBLE, [operation.pk, operation.preview_id])
        elif not isinstance(targets, QuerySet):
            items = (
                OperationItem(operation=operation, target=pk, input=each) for pk, each in targets
            )
            while chunk := list(islice(items, 200)):
                OperationItem.objects.bulk_create(chunk)
        elif targets.exists():
            query, values = targets.order_by().values("id").query.sql_with_params()
            cursor.execute(_ADD_ROWS.format(query), [operation.pk, *values])


@transaction.atomic
def confirm(*, operation_id: int | str, actor: Actor) -> Operation:
    """Acts on exactly those items that a dry run found it could. Each is checked again."""
    preview = _lock(operation_id, actor)
    if not preview.dry_run or preview.status != Operation.Status.FINISHED:
        raise Refused("not_a_preview", f"{preview} is not a finished dry run.")
    digest = preview.options.get("digest")
    earlier = Operation.objects.filter(preview=preview).first()
    if earlier := earlier or (digest and Operation.objects.filter(digest=digest).first()):
        raise Refused(
            "already_confirmed", f"It was carried out already, by {str(earlier).lower()}."
        )
    if not preview.done:
        raise Refused("nothing_to_do", f"{preview} found nothing that can be done.")
    given = {"title": preview.title, "options": preview.options, "digest": digest}
    return start(preview.kind, targets=(), actor=actor, preview=preview, **given)


@transaction.atomic
def stop(*, operation_id: int | str, actor: Actor) -> Operation:
    """What it has done stays done. Once this returns, it does no more."""
    operation = _lock(operation_id, actor)
    if operation.status != Operation.Status.RUNNING:
        raise Refused("not_running", f"{operation} has {operation.status} already.")
    operation.status, operation.finished_at = Operation.Status.STOPPED, timezone.now()
    operation.save(update_fields=["status", "finished_at"])
    for stall in incidents.open_for(operation.subject):
        incidents.close(stall, "cancel", actor=actor)
    audit.record("operation.stopped", subject=operation.subject, actor=actor)
    jobs.withdraw(JOB, [operation.subject])
    return operation


@transaction.atomic
def resume(*, operation_id: int | str, actor: Actor) -> Operation:
    """It goes on with the items that are left, as whoever resumes it."""
    operation = _lock(operation_id, actor)
    if operation.status != Operation.Status.STOPPED:
        raise Refused("not_stopped", f"{operation} has not been stopped.")
    operation.status, operation.finished_at = Operation.Status.RUNNING, None
    operation.started_by, operation.started_through = actor.user, actor.channel
    operation.save()
    audit.record("operation.resumed", subject=operation.subject, actor=actor)
    jobs.enqueue(JOB, subject=operation.subject)
    return operation


def _lock(operation_id: int | str, actor: Actor) -> Operation:
    actor.require(VIEW)
    operation = find(operation_id, lock=True)
    visibility.require(actor, operation)
    actor.require(KINDS[operation.kind].permission)
    return operation


def sentence(operation: Operation) -> str:
    total = counted(operation.total, KINDS[operation.kind].noun)
    done, refused = (
        ("would be done", "would be refused") if operation.dry_run else ("done", "refused")
    )
    counts = f"Of {total}: {operation.done:,} {done}, {operation.refused:,} {refused}"
    left = f", {operation.left:,} left" if operation.left else ""
    return f"{counts}{left}."
