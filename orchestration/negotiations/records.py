"""Negotiations, to count and list."""

from django.db.models import Q

from orchestration.core.record_actions import Choice, Named, Records, exactly
from orchestration.negotiations import selectors
from orchestration.negotiations.models import Account
from orchestration.negotiations.models.negotiations import Outcome
from orchestration.negotiations.tree import State

NEGOTIATIONS = Records(
    name="negotiations",
    permission="negotiations.view_negotiation",
    rows=selectors.every_negotiation,
    status_field="state",
    dates={"started": "started_at", "ended": "ended_at"},
    choices={
        "status": exactly("state", State)
        | exactly("state", [State.COMPLETED], "ended")
        | {"open": Choice(~Q(state=State.COMPLETED))},
        "outcome": exactly("outcome", Outcome.values, "ended"),
    },
    names={
        "account": Named("account__name", lambda: Account.objects.values_list("name", flat=True))
    },
    about=lambda each: f"{each.contact} with {each.account} {each.outcome}".strip(),
)
