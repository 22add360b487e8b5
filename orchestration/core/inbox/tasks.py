"""The `task.open` action, and the incidents that it leaves for people while its run goes on."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from orchestration.core.actions import Action, Invocation
from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, NotFound
from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, IncidentKind, Subject
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.people import teams, visibility
from orchestration.core.subjects import Decision, Disposition, Resolution, SubjectKind, Why
from orchestration.core.util import display
from orchestration.core.util.durations import parse_duration
from orchestration.core.util.words import as_text

DONE = Resolution("done", "Done", "Records that the task was done. No run changes.", "closed")
DISMISS = Resolution(
    "dismiss",
    "Dismiss",
    "Records that it will not be done. No run changes.",
    "closed",
    destructive=True,
)

_FURTHEST = timedelta(days=3653)


def _due_at(text: str) -> datetime:
    with suppress(Invalid):
        return timezone.now() + parse_duration(text)
    with suppress(ValueError, OverflowError):
        at = datetime.fromisoformat(text)
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    raise ValueError("give a duration like 2d, or a time like 2027-03-01T09:00:00Z")


def _checked_due(text: str) -> str:
    if text and abs(_due_at(text) - timezone.now()) > _FURTHEST:
        raise ValueError("give a time within ten years of now")
    return text


class NewTask(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    title: Annotated[str, BeforeValidator(lambda given: given and as_text(given))] = Field(
        min_length=1, description="What is to be done."
    )
    team: str = Field(default="", description="By default, the step's owner.")
    show: dict[str, Any] = Field(
        default={}, max_length=display.MOST_LABELS, description="Values to show, by label."
    )
    due: Annotated[str, AfterValidator(_checked_due)] = Field(
        default="", description="A duration or a time. After it, the task goes to the lead."
    )


def _open(call: Invocation) -> Outcome:
    task = call.arguments
    team = teams.find_team(task.team) if task.team else call.team
    incident = incidents.open_incident(
        kind=IncidentKind.TASK,
        subject=Subject(TaskKind.name, call.idempotency_key),
        code="task",
        cause=task.title,
        next_action="Do it and mark it as done, or dismiss it.",
        evidence={"shown": display.lay_out(task.show), "opened_by": list(call.subject)},
        team=team,
        work=call.subject,
        group_title=f"Tasks from {call.step or call.subject}",
        due_at=_due_at(task.due) if task.due else None,
    )
    # Now it has an id that a person can say.
    Incident.objects.filter(pk=incident.pk).update(subject_id=str(incident.pk))
    result = {"incident": incident.pk, "team": team.slug}
    return Outcome(Verdict.OK, f"Opened {str(incident).lower()} for {team}", result)


OPEN = Action(
    name="task.open",
    description="Puts a task in a team's inbox, and goes straight on.",
    arguments=NewTask,
    perform=_open,
    permission="core.notify",
    in_transaction=True,
    is_bounded=True,
    is_tool=False,
    gives_way=True,
    sample=lambda arguments: {"incident": 1, "team": arguments.get("team", "ops")},
    summary=lambda arguments: str(arguments.get("title", "")),
)


def every() -> QuerySet[Incident]:
    return Incident.objects.filter(subject_type=TaskKind.name)


class TaskKind(SubjectKind):
    """A task is nothing but its incident, whose id it shares."""

    name = "task"
    view_permission = "core.view_incident"

    def lock(self, subject_id: str) -> None:
        list(every().filter(subject_id=subject_id).select_for_update(no_key=True).only("pk"))

    def url(self, subject_id: str) -> str:
        return Incident(pk=subject_id).get_absolute_url()

    def require_reader(self, subject_id: str, actor: Actor) -> None:
        super().require_reader(subject_id, actor)
        if task := every().filter(subject_id=subject_id).first():
            visibility.require(actor, task)

    def whereabouts(self, subject_id: str, strand: str) -> None:
        return None

    def adrift(self, subject_id: str | None = None) -> Iterable[tuple[str, str]]:
        return []

    def why(self, subject_id: str) -> Why:
        if (task := every().filter(subject_id=subject_id).first()) is None:
            raise NotFound("unknown_task", f"There is no task {subject_id}.")
        return Why.of_incident(task, Disposition.BLOCKED if task.is_open else Disposition.FINISHED)

    def resolutions(self, incident: Incident) -> Sequence[Resolution]:
        return [DONE, DISMISS]

    def resolve(self, incident: Incident, decision: Decision) -> None:
        """Closing the incident is all that there is to do."""
