"""Holds sessions that are already open to the settings that require a way of signing in."""

from collections.abc import Callable

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from opsconsole.signin import passwords, second_factor
from orchestration.core.models import User

View = Callable[[HttpRequest], HttpResponse]


def guard_sessions(view: View) -> View:
    def guarded(request: HttpRequest) -> HttpResponse:
        is_strict = settings.OPSCONSOLE_REQUIRE_SSO or settings.OPSCONSOLE_REQUIRE_2FA
        if is_strict and isinstance(user := request.user, User):
            if not user.sso_subject and passwords.is_barred(user.username):
                auth.logout(request)
            elif _must_enrol(user) and not _is_for_enrolling(request.path):
                return redirect("mfa_activate_totp")
        return view(request)

    return guarded


def _must_enrol(user: User) -> bool:
    return settings.OPSCONSOLE_REQUIRE_2FA and not second_factor.has_one(user)


def _is_for_enrolling(path: str) -> bool:
    pages = ("mfa_activate_totp", "admin:login", "admin:logout")
    return path in map(reverse, pages) or path.startswith(reverse("sso").removesuffix("login/"))
