"""The `notify` action: tells a team something that needs no answer."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from orchestration.core.actions import Action, Invocation
from orchestration.core.inbox import alerts, delivery
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.people import teams
from orchestration.core.util.words import describe, shorten

LONGEST = 10_000


def _as_text(value: Any) -> Any:
    return value if isinstance(value, str) or value is None else describe(value)


class Notice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    message: Annotated[str, BeforeValidator(_as_text)] = Field(
        min_length=1, description="What to say."
    )
    title: Annotated[str, BeforeValidator(_as_text)] = Field(
        default="", description="By default, the message's first line."
    )
    team: str = Field(default="", description="By default, the step's owner.")


def _notify(call: Invocation) -> Outcome:
    notice = call.arguments
    team = teams.find_team(notice.team) if notice.team else call.team
    # One line, because it becomes a mail's subject.
    title = " ".join((notice.title or notice.message.strip().partition("\n")[0]).split())
    body = shorten(notice.message, LONGEST)
    topic = f"notify:{call.idempotency_key}"
    alerts.raise_alert(topic=topic, team=team, title=title, body=body, work=call.subject)
    routed = bool(delivery.routes_for(team))
    said = (
        f"Queued for {team}" if routed else f"{team} has no alert route, so it is only under Alerts"
    )
    return Outcome(Verdict.OK, said, {"team": team.slug, "routed": routed})


NOTIFY = Action(
    name="notify",
    description="Sends a message through a team's alert routes.",
    arguments=Notice,
    perform=_notify,
    permission="core.notify",
    in_transaction=True,
    is_bounded=True,
)
