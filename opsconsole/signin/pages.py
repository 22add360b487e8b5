"""The pages that reset a password and manage a second factor, in the console's own look."""

from typing import Any

from allauth.core import ratelimit
from allauth.mfa.base.views import AuthenticateView
from allauth.mfa.recovery_codes.views import GenerateRecoveryCodesView, ViewRecoveryCodesView
from allauth.mfa.totp.views import ActivateTOTPView, DeactivateTOTPView
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import PasswordResetConfirmView, PasswordResetView
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse_lazy

from opsconsole.signin import password_reset, passwords
from opsconsole.signin.passwords import InConsole
from orchestration.core.actors import Actor
from orchestration.core.models import User
from orchestration.core.people import audit, users


class AskForReset(InConsole, PasswordResetView):
    template_name, title = "signin/reset.html", "Reset your password"

    def get_context_data(self, **more: Any) -> dict[str, Any]:
        can_reset = bool(settings.OPSCONSOLE_MAIL_CONNECTION)
        return super().get_context_data(**more) | {"can_reset": can_reset}

    def form_valid(self, form: Any) -> HttpResponse:
        email = form.cleaned_data["email"]
        if not settings.OPSCONSOLE_MAIL_CONNECTION:
            return self.form_invalid(form)
        if not ratelimit.consume(self.request, action="reset_password", key=email.lower()):
            form.add_error("email", "That has been asked too often. Try again in a few minutes.")
            return self.form_invalid(form)
        with transaction.atomic():
            for user in filter(passwords.may_use_one, form.get_users(email)):
                password_reset.request_for(user)
        messages.success(self.request, "If that is a user's address, a link is on its way to it.")
        return redirect("admin:login")


class ChoosePassword(InConsole, PasswordResetConfirmView):
    template_name, title = "signin/new_password.html", "Choose a new password"
    success_url = reverse_lazy("admin:login")

    def get_user(self, uidb64: str) -> User | None:
        user = super().get_user(uidb64)
        return user if isinstance(user, User) and passwords.may_use_one(user) else None

    def form_valid(self, form: Any) -> HttpResponse:
        subject, actor = users.as_subject(form.user), Actor(form.user, "console")
        audit.record("user.password_reset", subject=subject, actor=actor)
        messages.success(self.request, f"The password of {form.user} is changed. Log in with it.")
        return super().form_valid(form)


class EnterCode(InConsole, AuthenticateView):
    template_name, title = "signin/code.html", "Enter your code"

    def post(self, request: HttpRequest, *args: Any, **more: Any) -> Any:
        if "code" not in request.POST:  # django-allauth would take it for a security key's
            return redirect(request.path)
        return super().post(request, *args, **more)


class Enrol(InConsole, ActivateTOTPView):
    template_name, title = "signin/enrol.html", "Add a second factor"

    def get_context_data(self, **more: Any) -> dict[str, Any]:
        return super().get_context_data(**more) | {"is_required": settings.OPSCONSOLE_REQUIRE_2FA}


class RemoveSecondFactor(InConsole, DeactivateTOTPView):
    template_name, title = "signin/remove.html", "Remove your second factor"


class RecoveryCodes(InConsole, ViewRecoveryCodesView):
    template_name, title = "signin/recovery_codes.html", "Recovery codes"


class NewRecoveryCodes(GenerateRecoveryCodesView):
    def get(self, request: HttpRequest, *args: Any, **more: Any) -> HttpResponse:
        return redirect("mfa_view_recovery_codes")

    def form_invalid(self, form: Any) -> HttpResponse:
        return redirect("mfa_index")
