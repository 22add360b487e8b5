"""The dialogs that an incident offers, on its own page and on its subject's."""

from functools import partial
from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, long_text
from orchestration.core.admin.resolution_forms import ResolutionForm
from orchestration.core.errors import Invalid
from orchestration.core.inbox import services, stalls
from orchestration.core.models import Incident, Team, User
from orchestration.core.subjects import Decision, Resolution
from orchestration.core.util.durations import format_duration, parse_duration


class ReassignForm(Form):
    team = forms.ModelChoiceField(Team.objects.all(), empty_label=None)
    person = forms.ModelChoiceField(
        User.objects.filter(is_active=True, is_staff=True).order_by("username"),
        required=False,
        empty_label="Whoever is on duty for that team",
    )


class SnoozeForm(Form):
    duration = forms.CharField(label="For how long?", initial="1h", help_text="Such as 30m or 2h.")


class CommentForm(Form):
    text = long_text("Comment", required=True, rows=4, max_length=10_000)


def _url(incident: Incident, action: str) -> str:
    return reverse("admin:core_incident_act", args=[incident.pk, action])


def resolutions(incident: Incident, data: QueryDict | None = None) -> list[Dialog]:
    def resolve(resolution: Resolution, given: dict[str, Any], actor: Actor) -> str:
        if (
            editable
            and resolution.takes_patch
            and not (given["patch"] or given["note"] or resolution.asks)
        ):
            raise Invalid(
                "nothing_changed", "Change a value, or say in a note why it can carry on as it is."
            )
        decision = Decision(
            resolution.action, actor, given["note"], given["patch"], given["confirm"]
        )
        services.resolve_incident(incident_id=incident.pk, decision=decision)
        return f"{incident} is resolved." + (
            " The work is queued." if resolution.result == "queued" else ""
        )

    offered = services.offered(incident)
    kind = stalls.kind_of(incident)
    editable = kind.editable(incident) if any(each.takes_patch for each in offered) else {}
    return [
        Dialog(
            label=resolution.label,
            about="" if resolution.confirm else incident.cause,
            panel=kind.panel(incident.subject_id) if resolution.confirm else "",
            text=resolution.consequence,
            url=_url(incident, resolution.action),
            permission=resolution.permission,
            form=ResolutionForm(data, resolution, editable if resolution.takes_patch else None),
            tone="danger" if resolution.destructive else "plain" if place else "primary",
            perform=partial(resolve, resolution),
        )
        for place, resolution in enumerate(offered)
    ]


def triaging(incident: Incident, data: QueryDict | None = None) -> list[Dialog]:
    def claim(given: dict[str, Any], actor: Actor) -> str:
        return f"{services.claim(incident_id=incident.pk, actor=actor)} is yours."

    def reassign(given: dict[str, Any], actor: Actor) -> str:
        moved = services.reassign(incident_id=incident.pk, actor=actor, **given)
        return f"{moved} is now with {moved.assignee} ({moved.team})."

    def snooze(given: dict[str, Any], actor: Actor) -> str:
        duration = parse_duration(given["duration"])
        services.snooze(incident_id=incident.pk, duration=duration, actor=actor)
        return f"{incident} is snoozed for {format_duration(duration)}."

    def comment(given: dict[str, Any], actor: Actor) -> str:
        services.comment(incident_id=incident.pk, actor=actor, **given)
        return "Your comment was added."

    left = format_duration(services.snooze_left(incident))
    offers: list[tuple[str, str, Form, Any]] = [
        ("Claim", "It becomes yours. Its deadline stays.", Form(data), claim),
        (
            "Reassign",
            "Its new owner is alerted. Its deadline stays.",
            ReassignForm(data, initial={"team": incident.team_id}),
            reassign,
        ),
        (
            "Snooze",
            f"It leaves the inbox and does not escalate until then. It has {left} of snooze left.",
            SnoozeForm(data),
            snooze,
        ),
        ("Comment", "Everyone who can see the incident can read it.", CommentForm(data), comment),
    ]
    return [
        Dialog(
            label=label,
            text=text,
            url=_url(incident, label.lower()),
            permission=services.PERMISSION,
            form=form,
            perform=perform,
        )
        for label, text, form, perform in offers
        if incident.is_open or label == "Comment"
    ]
