"""The console's page and dialogs for pausing and resuming work."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import URLPattern, reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import (
    Dialog,
    Pages,
    ReadOnlyAdmin,
    ReasonForm,
    allowed,
    posted,
    visible,
)
from orchestration.core.models import Hold
from orchestration.core.outbound import pauses


class PauseForm(ReasonForm):
    scope = forms.ChoiceField(label="What to pause")
    field_order = ["scope", "reason"]

    def __init__(self, request: HttpRequest, data: QueryDict | None, scope: str) -> None:
        super().__init__(data, initial={"scope": scope})
        named = [
            (
                f"{kind.capitalize()}s",
                [(f"{kind}:{name}", name) for name in visible(request, names())],
            )
            for kind, names in pauses.PAUSABLE.items()
        ]
        choices = [(pauses.ALL, "All outbound work"), *named]
        self.fields["scope"].choices = choices  # type: ignore[attr-defined]


def pause_dialog(
    request: HttpRequest, scope: str = pauses.ALL, data: QueryDict | None = None
) -> Dialog:
    def pause(given: dict[str, Any], actor: Actor) -> str:
        return f"{pauses.pause(actor=actor, **given)} is paused."

    return Dialog(
        label="Pause",
        text="New calls wait, using no attempts. Calls in flight finish. Alerts still go out.",
        url=reverse("admin:core_hold_pause"),
        permission=pauses.PERMISSION,
        form=PauseForm(request, data, scope),
        perform=pause,
    )


def resume_dialog(hold: Hold, data: QueryDict | None = None) -> Dialog:
    def resume(given: dict[str, Any], actor: Actor) -> str:
        return f"{pauses.resume(scope=hold.scope, actor=actor, **given)} is no longer paused."

    return Dialog(
        label="Lift the pause",
        about=f"{hold} is paused.",
        text="The calls that have been waiting go out at once.",
        url=reverse("admin:core_hold_resume", args=[hold.pk]),
        permission=pauses.PERMISSION,
        form=ReasonForm(data),
        perform=resume,
    )


def pause_or_resume(request: HttpRequest, scope: str) -> Dialog:
    hold = Hold.objects.filter(scope=scope).first()
    return resume_dialog(hold) if hold else pause_dialog(request, scope)


@admin.register(Hold)
class PausesAdmin(Pages, ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.pauses, "changelist"),
            self.route("pause/", self.act, "pause"),
            self.route("<id:hold_id>/resume/", self.act, "resume"),
        ]

    def pauses(self, request: HttpRequest) -> HttpResponse:
        rows = [
            (hold, allowed(request, resume_dialog(hold))) for hold in self.get_queryset(request)
        ]
        dialogs = allowed(request, pause_dialog(request))
        return self.page(request, "console/pauses.html", "Pauses", rows=rows, dialogs=dialogs)

    def act(self, request: HttpRequest, hold_id: int = 0) -> HttpResponse:
        data = posted(request)
        dialogs = [resume_dialog(hold, data) for hold in Hold.objects.filter(pk=hold_id)]
        back = reverse("admin:core_hold_changelist")
        return self.choose(request, [pause_dialog(request, data=data), *dialogs], back)
