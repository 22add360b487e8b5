"""Tells django-allauth how this console signs people in. Nobody can sign up."""

import time
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from django.conf import settings
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import reverse

from orchestration.core.crypto import encryption
from orchestration.core.models import SecondFactorSecret, User

FRESH_SECONDS = 15 * 60
_SIGNED_IN_AT = "signed_in_at"


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def post_login(self, request: HttpRequest, user: User, **details: Any) -> Any:
        request.session[_SIGNED_IN_AT] = time.time()
        return redirect(details["redirect_url"] or settings.LOGIN_REDIRECT_URL)

    def is_reauthentication_required(self, **details: Any) -> bool:
        """A second factor is seen or changed only soon after signing in."""
        return bool(time.time() - self.request.session.get(_SIGNED_IN_AT, 0) > FRESH_SECONDS)

    def get_reauthentication_methods(self, user: User) -> list[dict[str, str]]:
        """So there is one page that takes a password, and django-axes guards it."""
        return [{"id": "login", "description": "Log in again", "url": reverse("admin:login")}]


class SecondFactorAdapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return str(SecondFactorSecret.objects.create(sealed_secret=encryption.seal(text)).pk)

    def decrypt(self, encrypted_text: str) -> str:
        return encryption.unseal(SecondFactorSecret.objects.get(pk=encrypted_text).sealed_secret)
