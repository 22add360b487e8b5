"""Words an approval for a channel, and decides it when one of its buttons is pressed."""

from opsconsole.chat.gateway import LONGEST_TEXT, Post, length_of
from orchestration.core.actors import Actor
from orchestration.core.errors import Refused
from orchestration.core.inbox import alerts, services, stalls, votes
from orchestration.core.models import Incident
from orchestration.core.people import teams
from orchestration.core.subjects import Decision, Resolution
from orchestration.core.util import exact_json
from orchestration.core.util.words import shorten

_ENDINGS = {"approve": "Approved", "reject": "Rejected", "cancel": "Cancelled"}


def _answers(incident: Incident) -> list[Resolution]:
    """Approve and Reject, unless approving takes something that only the console can ask for."""
    offered = {each.action: each for each in services.offered(incident)}
    found = [offered[action] for action in ("approve", "reject") if action in offered]
    needs_typing = any(each.takes_values or each.text_label or each.asks for each in found)
    return found if len(found) == 2 and not needs_typing else []


def _digest(incident: Incident, answers: list[Resolution]) -> str:
    """Of what the message shows. A button carries it, and is stale once it differs."""
    shown = [incident.cause, incident.evidence, [each.confirm for each in answers]]
    return exact_json.fingerprint(shown)[:16]


def _ending(incident: Incident) -> str:
    how = _ENDINGS.get(incident.resolution, f"Closed ({incident.resolution.replace('_', ' ')})")
    people = [*filter(None, [incident.resolved_by])]
    if incident.resolution == "approve":
        people += [each.user for each in incident.votes.select_related("user")]
    return f"{how} by {teams.names_of(people)}." if people else f"{how}."


def post_for(incident: Incident, token: str) -> Post:
    """Nobody gets a button for details that did not fit in the message."""
    link, answers = alerts.link(incident.get_absolute_url()), _answers(incident)
    standing = [f"Approval needed for {incident.subject}.", services.who_decides(incident)]
    standing = [*standing, votes.progress(incident)] if incident.is_open else [_ending(incident)]
    heading = " ".join(filter(None, standing))
    text = f"{heading}\n\n{stalls.kind_of(incident).in_words(incident)}"
    elsewhere = "\n\nDecide it in the console." if incident.is_open else ""
    if length_of(text + elsewhere) > LONGEST_TEXT:
        return Post(shorten(text, (LONGEST_TEXT - len(elsewhere)) // 2) + elsewhere, link)
    if not answers:
        return Post(text + elsewhere, link)
    digest = _digest(incident, answers)
    return Post(text, link, [(each.label, f"{token}:{each.action}:{digest}") for each in answers])


def decide(incident: Incident, action: str, digest: str, actor: Actor) -> str:
    """Says what came of the press."""
    actor.require("core.view_incident")
    stalls.kind_of(incident).lock(incident.subject_id)
    incident = services.read_incident(incident.pk, actor)
    if not incident.is_open:
        raise Refused("already_resolved", f"It was closed before. {_ending(incident)}")
    answers = _answers(incident)
    chosen = next((each for each in answers if each.action == action), None)
    if chosen is None or digest != _digest(incident, answers):
        raise Refused("stale", "Its details have changed since this message. Read it again.")
    decision = Decision(action, actor, confirm=chosen.confirm)
    if services.resolve_incident(incident_id=incident.pk, decision=decision).result == "recorded":
        return f"Your approval is recorded. {votes.progress(incident)}"
    return f"{_ENDINGS[action]}. {chosen.consequence}"
