"""The addresses for signing in, and for one's own settings. No other of django-allauth's exists."""

from django.contrib import admin
from django.urls import path
from django.views.generic import RedirectView

from opsconsole.signin import oidc, pages, passwords, profile

signed_in = admin.site.admin_view

urlpatterns = [
    path("login/", passwords.Login.as_view(), name="account_login"),  # in place of the admin's
    path("login/code/", pages.EnterCode.as_view(), name="mfa_authenticate"),
    path("login/reset/", pages.AskForReset.as_view(), name="password_reset"),
    path(
        "login/reset/<slug:uidb64>/<slug:token>/",
        pages.ChoosePassword.as_view(),
        name="password_reset_confirm",
    ),
    path("sso/login/", oidc.page, {"step": "login"}, name="sso"),
    path(
        "sso/callback/",
        oidc.page,
        {"step": "callback", "provider_id": "sso"},
        name="openid_connect_callback",
    ),
    path("you/codes/", signed_in(pages.RecoveryCodes.as_view()), name="mfa_view_recovery_codes"),
    path(
        "you/codes/new/",
        signed_in(pages.NewRecoveryCodes.as_view()),
        name="mfa_generate_recovery_codes",
    ),
    path(
        "you/second-factor/",
        signed_in(RedirectView.as_view(pattern_name="profile")),
        name="mfa_index",
    ),
    path("you/second-factor/add/", signed_in(pages.Enrol.as_view()), name="mfa_activate_totp"),
    path(
        "you/second-factor/remove/",
        signed_in(pages.RemoveSecondFactor.as_view()),
        name="mfa_deactivate_totp",
    ),
    path("you/", signed_in(profile.page), name="profile"),
    path("you/<slug:action>/", signed_in(profile.page), name="profile_act"),
]
