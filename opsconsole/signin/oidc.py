"""The two pages of a single sign-on. django-allauth speaks OpenID Connect, and we pick the user."""

import logging
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from opsconsole.signin import passwords, sso_users
from orchestration.core.errors import Refused

logger = logging.getLogger(__name__)
_FAILED = "Single sign-on did not complete. Try again; if it persists, the console's log says why."


def _back(request: HttpRequest, said: str) -> HttpResponse:
    messages.error(request, said)
    return redirect("admin:login")


def page(request: HttpRequest, step: str, provider_id: str = "sso") -> HttpResponse:
    """`step` is `login`, which leaves for the provider, or the `callback` from it."""
    if not settings.OPSCONSOLE_OIDC_URL:
        raise Http404
    from allauth.socialaccount.providers.openid_connect import views  # slow to import

    try:
        response: HttpResponse = getattr(views, step)(request, provider_id)
    except (OSError, KeyError) as error:  # requests' errors, or a reply that lacks a field
        logger.warning("The login provider cannot be used: %r", error)
        return _back(request, "The login provider cannot be reached, or its address is wrong.")
    return response


class ProviderAdapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> NoReturn:
        """It always answers, so django-allauth never signs anyone up or matches an address."""
        told = sociallogin.account.extra_data
        token, info = told.get("id_token", {}), told.get("userinfo", {})
        if "sub" not in token or info.get("sub", token["sub"]) != token["sub"]:
            self.on_authentication_error(request, None, "no ID token for this subject")
        try:
            user = sso_users.user_for(info | token)
        except Refused as refusal:
            groups = sso_users.groups_in(info | token)
            logger.warning("The subject %r with the groups %r was refused", token["sub"], groups)
            raise ImmediateHttpResponse(_back(request, refusal.detail)) from refusal
        then = sociallogin.get_redirect_url(request)
        raise ImmediateHttpResponse(passwords.sign_in(request, user, then))

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, **more: Any
    ) -> NoReturn:
        cause = more.get("exception") or request.GET.get("error") or error
        logger.warning("A single sign-on failed: %r", cause)
        raise ImmediateHttpResponse(_back(request, _FAILED))
