"""Django's pages for users, with offboarding."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, reverse
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from orchestration.core.actors import Actor
from orchestration.core.admin.audited import AccessAdmin
from orchestration.core.admin.base import Dialog, Form, Pages, allowed, posted
from orchestration.core.errors import Refused
from orchestration.core.inbox import handover
from orchestration.core.models import User
from orchestration.core.people import audit, users


class AccessForm(UserChangeForm):
    def clean(self) -> Any:
        given = super().clean()
        if not all(given.get(name) for name in ("is_active", "is_staff", "is_superuser")):
            try:
                handover.require_another_administrator(self.instance)
            except Refused as refusal:
                raise forms.ValidationError(refusal.detail) from refusal
        return given


def _offboard_dialog(user: User, data: QueryDict | None = None) -> Dialog:
    def offboard(given: dict[str, Any], actor: Actor) -> str:
        return " ".join(handover.offboard(name=user.username, actor=actor, **given))

    form = Form(data)
    form.fields["to"] = forms.ModelChoiceField(
        User.objects.filter(is_active=True).exclude(pk=user.pk).order_by("username"),
        label="Hand over to",
        required=False,
        empty_label="Their teams, and then an administrator",
        help_text="What this person lacks the role for goes to the team or an administrator.",
    )
    return Dialog(
        label="Offboard",
        about=f"User {user}",
        text="They are deactivated, and their password, sessions and tokens end. Their duty, "
        "incidents, unfinished runs and triggers are handed over, and their plans are stopped.",
        url=reverse("admin:core_user_offboard", args=[user.pk]),
        permission=handover.PERMISSION,
        form=form,
        tone="danger",
        perform=offboard,
    )


@admin.register(User)
class UserAdmin(Pages, AccessAdmin, auth_admin.UserAdmin[User]):
    people_lookup = "pk"
    form = AccessForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm
    change_form_outer_before_template = "console/user_actions.html"
    list_display = ["username", "email", "roles", "is_active", "is_superuser"]
    add_fieldsets = (
        (None, {"fields": ["username", "usable_password", "password1", "password2"]}),
        ("Access", {"fields": ["is_staff", "groups"]}),
    )
    filter_horizontal = ()
    fieldsets = (
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Access", {"fields": ["is_active", "is_staff", "is_superuser", "groups"]}),
    )

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("<id:user_id>/offboard/", self.offboard, "offboard"),
            *super().get_urls(),
        ]

    def offboard(self, request: HttpRequest, user_id: int) -> HttpResponse:
        dialog = _offboard_dialog(get_object_or_404(User, pk=user_id), posted(request))
        return self.confirm(request, dialog, reverse("admin:core_user_change", args=[user_id]))

    def render_change_form(
        self, request: HttpRequest, context: Any, *args: Any, **more: Any
    ) -> Any:
        if (user := more.get("obj")) and user.is_active:
            context["dialogs"] = allowed(request, _offboard_dialog(user))
        return super().render_change_form(request, context, *args, **more)

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        """Unticking Active offboards them too, or their work would be left to fail."""
        super().save_model(request, obj, form, change)
        if "is_active" in form.changed_data and not obj.is_active:
            done = handover.offboard(name=obj.username, actor=Actor.of(request))
            self.message_user(request, " ".join(done))

    def audited_values(self, row: Any, changed: Collection[str]) -> str:
        """Access alone, since the audit log keeps what it is told for good."""
        lacks = {"not staff": not row.is_staff, "deactivated": not row.is_active}
        return ", ".join(
            [*users.roles_of(row), *(words for words, is_so in lacks.items() if is_so)]
        )

    def log_change(self, request: HttpRequest, obj: User, message: Any) -> Any:
        """Django's form for a password saves by itself, and only reports here."""
        if message == [{"changed": {"fields": ["password"]}}]:
            subject, actor = users.as_subject(obj), Actor.of(request)
            audit.record("user.changed", subject=subject, actor=actor, reason="password")
        return super().log_change(request, obj, message)

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        explained = (
            "viewer reads; operator resolves incidents; approver approves; author publishes; "
            "integration is for API tokens."
        )
        widget = UnfoldAdminCheckboxSelectMultipleWidget
        return db_field.formfield(label="Roles", help_text=explained, widget=widget)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"is_staff": True}

    def roles(self, user: User) -> str:
        return ", ".join(users.roles_of(user))
