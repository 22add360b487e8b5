"""Registers the job that mails password resets, and watches second factors come and go."""

from django.apps import AppConfig


class SigninConfig(AppConfig):
    name = "opsconsole.signin"

    def ready(self) -> None:
        from allauth.mfa import signals
        from allauth.mfa.models import Authenticator
        from django.db.models.signals import post_delete

        from opsconsole.signin import password_reset, second_factor
        from orchestration.core.registration import Registration, register

        register(Registration(name=self.name, handlers=[password_reset.HANDLER]))
        post_delete.connect(second_factor.forget_secret, sender=Authenticator)
        for signal in (
            signals.authenticator_added,
            signals.authenticator_removed,
            signals.authenticator_reset,
        ):
            signal.connect(second_factor.record_change)
