"""The bulk operation that resolves every open incident which a filter selects."""

from collections.abc import Sequence
from functools import partial

from django.db.models import QuerySet

from orchestration.core.actors import Actor
from orchestration.core.inbox import services as inbox
from orchestration.core.models import Incident, IncidentStatus, Operation, OperationItem
from orchestration.core.operations import services
from orchestration.core.operations.kinds import OperationKind, Options, attempt
from orchestration.core.subjects import Decision


def resolve_all(
    chosen: QuerySet[Incident], decision: Decision, *, dry_run: bool = False
) -> Operation:
    return services.start(
        KIND.name,
        title=f"Resolve incidents as {decision.action.replace('_', ' ')}",
        targets=chosen.filter(status=IncidentStatus.OPEN),
        options={
            "action": decision.action,
            "note": decision.note,
            "patch": dict(decision.patch),
            "values": dict(decision.values),
        },
        actor=decision.actor,
        dry_run=dry_run,
    )


def _apply(items: Sequence[OperationItem], options: Options, actor: Actor) -> None:
    given = {name: options[name] for name in ("note", "patch", "values") if name in options}
    decision = Decision(options["action"], actor, **given)

    def resolve(incident_id: int) -> str:
        return inbox.resolve_incident(incident_id=incident_id, decision=decision).result

    for item in items:
        attempt(item, partial(resolve, item.target))


KIND = OperationKind(
    name="resolve",
    permission="core.resolve_incident",
    noun="incident",
    apply=_apply,
    at_once=1,  # each locks its own subject, which comes first in the lock order
    url_of=lambda pk: Incident(pk=pk).get_absolute_url(),
)
