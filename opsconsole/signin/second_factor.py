"""Audits second factors, and removes that of someone who has lost their phone and codes."""

from typing import Any

from allauth.mfa import signals
from allauth.mfa.models import Authenticator
from django.db import transaction

from orchestration.core.actors import Actor
from orchestration.core.errors import Refused
from orchestration.core.models import SecondFactorSecret, User
from orchestration.core.people import audit, users


def has_one(user: User) -> bool:
    return bool(Authenticator.objects.filter(user=user, type=Authenticator.Type.TOTP).exists())


@transaction.atomic
def remove(*, user: User, actor: Actor) -> None:
    actor.require("core.change_user")
    if not Authenticator.objects.filter(user=user).delete()[0]:
        raise Refused("no_second_factor", f"{user} has no second factor.")
    audit.record("user.second_factor_removed", subject=users.as_subject(user), actor=actor)


def forget_secret(instance: Authenticator, **signal: Any) -> None:
    held = instance.data.get("secret") or instance.data.get("seed")
    SecondFactorSecret.objects.filter(pk=held).delete()


def record_change(signal: Any, user: User, authenticator: Authenticator, **more: Any) -> None:
    verb = "removed" if signal is signals.authenticator_removed else "added"
    event = f"user.second_factor_{verb}"
    subject, actor = users.as_subject(user), Actor(user, "console")
    audit.record(event, subject=subject, actor=actor, after=authenticator.type)
