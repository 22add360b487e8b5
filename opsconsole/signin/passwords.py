"""Who may use a password, and the login page that takes one."""

from typing import Any

from allauth.account.utils import perform_login
from django.conf import settings
from django.contrib import admin, auth
from django.contrib.auth.views import LoginView
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from unfold.forms import AuthenticationForm

from orchestration.core.models import User


def is_barred(name: str) -> bool:
    return settings.OPSCONSOLE_REQUIRE_SSO and name != settings.OPSCONSOLE_EMERGENCY_USER


def may_use_one(user: User) -> bool:
    """A password would let someone in after the provider has shut them out."""
    return user.is_staff and not (user.sso_subject or is_barred(user.username))


def sign_in(request: HttpRequest, user: User, then: str | None) -> HttpResponse:
    """Asks for their second factor, if they have one, before they count as signed in."""
    if request.user.is_authenticated:
        auth.logout(request)
    response: HttpResponse = perform_login(request, user, redirect_url=then)
    return response


class LoginForm(AuthenticationForm):
    def clean(self) -> Any:
        if is_barred(self.cleaned_data.get("username", "")):  # before the password is looked at
            raise ValidationError("Passwords are switched off here. Use single sign-on.")
        return super().clean()

    def confirm_login_allowed(self, user: User) -> None:
        if not (user.is_active and may_use_one(user)):
            raise self.get_invalid_login_error()


class InConsole:
    """Gives one of Django's or django-allauth's views the console's surroundings."""

    title = ""
    request: HttpRequest

    def get_context_data(self, **more: Any) -> dict[str, Any]:
        own = super().get_context_data(**more)  # type: ignore[misc]
        return {**admin.site.each_context(self.request), **own, "title": self.title}


class Login(InConsole, LoginView):
    template_name, title = "signin/login.html", "Log in"
    form_class = LoginForm

    def get_context_data(self, **more: Any) -> dict[str, Any]:
        then = {"next": self.get_success_url()}
        return super().get_context_data(**more) | {
            "sso_url": settings.OPSCONSOLE_OIDC_URL and reverse("sso", query=then),
            "sso_only": settings.OPSCONSOLE_REQUIRE_SSO,
            "has_emergency_user": bool(settings.OPSCONSOLE_EMERGENCY_USER),
            "can_reset": bool(settings.OPSCONSOLE_MAIL_CONNECTION),
        }

    def form_valid(self, form: Any) -> HttpResponse:
        return sign_in(self.request, form.get_user(), self.get_success_url())
