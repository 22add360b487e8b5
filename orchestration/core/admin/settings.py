"""The console's pages for roles, API tokens and the escalation policy."""

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from knox.models import AuthToken

from orchestration.core.actors import Actor
from orchestration.core.admin.base import (
    Dialog,
    Form,
    Listed,
    Pages,
    ReadOnlyAdmin,
    allowed,
    posted,
)
from orchestration.core.errors import Refused
from orchestration.core.inbound.form_keys import ResultPage
from orchestration.core.inbox import handover
from orchestration.core.models import EscalationPolicy, Subject, User
from orchestration.core.people import audit, users

admin.site.unregister([Group, AuthToken])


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

    def log_addition(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        self._audit(request, obj, "created", "")
        return super().log_addition(request, obj, message)

    def log_change(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        changed = [name for part in message for name in part.get("changed", {}).get("fields", [])]
        self._audit(request, obj, "changed", ", ".join(changed))
        return super().log_change(request, obj, message)

    def _audit(self, request: HttpRequest, obj: Model, what: str, fields: str) -> None:
        subject = Subject(self.opts.model_name, str(obj.pk))
        roles = (
            ", ".join(obj.groups.values_list("name", flat=True)) if isinstance(obj, User) else ""
        )
        actor = Actor.of(request)
        audit.record(
            f"{subject.type}.{what}", subject=subject, actor=actor, after=roles, reason=fields
        )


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


@admin.register(Group)
class RoleAdmin(AccessAdmin, auth_admin.GroupAdmin):
    people_lookup = "groups"


@admin.register(EscalationPolicy)
class LadderAdmin(Audited):
    purpose = (
        "An incident that nobody resolves climbs a rung at a time: from the person on call to the "
        "team's lead, and then to the administrators."
    )
    list_display = ["__str__", "rung_minutes", "urgent_minutes"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


def _revoke_dialog(token: AuthToken, form: Form) -> Dialog:
    def revoke(given: dict[str, Any], actor: Actor) -> str:
        users.revoke_token(token_id=token.token_key, actor=actor)
        return f"Revoked {token.token_key}."

    return Dialog(
        label="Revoke",
        about=f"Token {token.token_key} of {token.user}",
        text="Whatever uses it is refused from now on.",
        url=reverse("admin:knox_authtoken_revoke", args=[token.token_key]),
        permission="knox.delete_authtoken",
        form=form,
        tone="danger",
        perform=revoke,
    )


@admin.register(AuthToken)
class TokensAdmin(Pages, ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.tokens, "changelist"),
            self.route("<slug:token_id>/revoke/", self.revoke, "revoke"),
        ]

    def tokens(self, request: HttpRequest) -> HttpResponse:
        every = AuthToken.objects.select_related("user", "scopes").order_by("created")
        rows = [(token, allowed(request, _revoke_dialog(token, Form()))) for token in every]
        return self.page(request, "console/tokens.html", "API tokens", rows=rows)

    def revoke(self, request: HttpRequest, token_id: str) -> HttpResponse:
        named = AuthToken.objects.filter(token_key=token_id)
        dialogs = [_revoke_dialog(token, Form(posted(request))) for token in named]
        return self.choose(request, dialogs, reverse("admin:knox_authtoken_changelist"))
