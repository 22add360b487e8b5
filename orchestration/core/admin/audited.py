"""Base classes for pages that use Django's own forms, and put each edit in the audit log."""

from collections.abc import Collection
from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest
from django.shortcuts import redirect

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Listed
from orchestration.core.errors import Refused
from orchestration.core.inbound.form_keys import ResultPage
from orchestration.core.inbox import handover
from orchestration.core.models import Subject, User
from orchestration.core.people import audit


class Audited(Listed):
    """For Django's own forms. Nothing is deleted, because the audit log refers to it."""

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changeform_view(self, request: HttpRequest, *args: Any, **more: Any) -> Any:
        """A saved pop-up is the one form that Django answers with a page, and not a redirect."""
        response = super().changeform_view(request, *args, **more)
        context = getattr(response, "context_data", None) or {}
        if "popup_response_data" in context:
            return ResultPage(request, "admin/popup_response.html", context)
        return response

    def audited_values(self, row: Any, changed: Collection[str]) -> str:
        """What the audit log is to show of a row, before a change of those fields and after it."""
        return audit.settings_in_words({name: getattr(row, name) for name in changed})

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        stored = self.model._default_manager.get(pk=obj.pk) if change else None
        form.before = self.audited_values(stored, form.changed_data) if stored else ""
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        subject = Subject(self.opts.model_name, str(form.instance.pk))
        audit.record(
            f"{subject.type}.{'changed' if change else 'created'}",
            subject=subject,
            actor=Actor.of(request),
            before=form.before,
            after=self.audited_values(form.instance, form.changed_data),
            reason=self.audited_reason(form) if change else "",
        )

    def audited_reason(self, form: Any) -> str:
        return ", ".join(str(form[name].label) for name in form.changed_data)


class AccessAdmin(Audited):
    """For a form that can take permissions away. Saving it hands over work that needs them."""

    people_lookup: str  # finds the users that a row is about, given its id

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **more: Any) -> Any:
        show = partial(super().change_view, request, object_id, *args, **more)
        row = self.get_object(request, object_id) if request.method == "POST" else None
        if row is None or not self.has_change_permission(request, row):
            return show()
        people = User.objects.filter(**{self.people_lookup: row.pk})
        try:
            with handover.handing_over(people, Actor.of(request)) as done:
                response = show()
        except Refused as refusal:
            list(messages.get_messages(request))  # drops Django's word that it was saved
            messages.error(request, f"Nothing was saved. {refusal.detail}")
            return redirect(request.path)
        if done:
            self.message_user(request, " ".join(done))
        return response
