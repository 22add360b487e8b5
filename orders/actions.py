"""The actions that let a workflow propose, count and list orders. None approves one."""

from dataclasses import replace

from django.db.models import Q

from orchestration.core.actions import Action, Invocation
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.record_actions import Choice, Named, Records, exactly
from orders import selectors, services, wording
from orders.models import UNFINISHED, Position, Status
from orders.terms import Proposal


def _propose(call: Invocation) -> Outcome:
    actor = replace(call.actor, channel="workflow")
    order = services.propose_order(proposal=call.arguments, actor=actor, key=call.idempotency_key)
    return Outcome(Verdict.OK, f"Proposed {order}", {"id": str(order), "status": order.status})


PROPOSE = Action(
    name="orders.propose",
    description="Proposes a trade, which then waits for a person. It honours `idempotent`.",
    arguments=Proposal,
    perform=_propose,
    permission="orders.propose_order",
    is_local=True,
)


ORDERS = Records(
    name="orders",
    permission="orders.view_order",
    rows=selectors.every_order,
    status_field="status",
    dates={"proposed": "proposed_at", "changed": "changed_at"},
    choices={
        "status": exactly("status", Status.values, "changed")
        | exactly("status", [Status.PENDING])
        | {"unfinished": Choice(Q(status__in=UNFINISHED))},
        "side": exactly("action", ["buy", "sell"]),
    },
    names={
        "symbol": Named(
            "position__symbol", lambda: Position.objects.values_list("symbol", flat=True)
        )
    },
    about=wording.headline,
)
