"""API tokens. Only a hash of each is stored."""

from datetime import timedelta

from django.db import transaction
from knox.models import AuthToken

from orchestration.core import audit
from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, NotFound, Refused
from orchestration.core.models import Subject, User

DEFAULT_LIFETIME = timedelta(days=90)


@transaction.atomic
def create_token(
    *, user: User, actor: Actor, lifetime: timedelta = DEFAULT_LIFETIME
) -> tuple[AuthToken, str]:
    actor.require("knox.add_authtoken")
    if not user.is_active:
        raise Refused("deactivated", f"The user {user} is deactivated.")
    if not lifetime:
        raise Invalid("bad_duration", "A token's lifetime must be longer than 0s.")
    record, token = AuthToken.objects.create(user, expiry=lifetime)
    subject = Subject("user", str(user.pk))
    audit.record("token.created", subject=subject, actor=actor, after=record.token_key)
    return record, token


@transaction.atomic
def revoke_token(*, token_id: str, actor: Actor) -> None:
    actor.require("knox.delete_authtoken")
    record = AuthToken.objects.filter(token_key=token_id).first()
    if record is None:
        raise NotFound("unknown_token", "No token has that id. `token list` shows them.")
    subject = Subject("user", str(record.user_id))
    audit.record("token.revoked", subject=subject, actor=actor, before=record.token_key)
    record.delete()
