"""Adds users, and gives them roles and API tokens. Only a hash of each token is stored."""

from collections.abc import Collection
from datetime import timedelta

from django.contrib.auth.models import Group
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from knox.models import AuthToken

from orchestration.core import roles
from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, NotFound, Refused
from orchestration.core.models import Subject, TokenScopes, User
from orchestration.core.people import audit
from orchestration.core.people import scopes as token_scopes
from orchestration.core.util.words import shorten

ADMINISTRATOR = "administrator"  # Django's superuser, and not a group
EVERY_ROLE = (*roles.ROLES, ADMINISTRATOR)
DEFAULT_LIFETIME = timedelta(days=90)


def as_subject(user: User) -> Subject:
    return Subject("user", str(user.pk))


def signs_in(role_names: Collection[str]) -> bool:
    """An integration has only tokens."""
    return any(name != "integration" for name in role_names)


def roles_of(user: User) -> list[str]:
    return sorted(
        [*([ADMINISTRATOR] if user.is_superuser else []), *(g.name for g in user.groups.all())]
    )


@transaction.atomic
def add_user(
    *, name: str, role_names: Collection[str], password: str | None, actor: Actor, email: str = ""
) -> User:
    actor.require("core.add_user")
    if not role_names or set(role_names) - set(EVERY_ROLE):
        raise Invalid("bad_role", f"Give one or more of these roles: {', '.join(EVERY_ROLE)}.")
    user = User(
        username=User.normalize_username(name),
        email=email,
        is_staff=signs_in(role_names),
        is_superuser=ADMINISTRATOR in role_names,
    )
    if user.is_superuser and actor.user and not actor.user.is_superuser:
        raise Refused("forbidden", "Only an administrator can add another.")
    _require_free_name(user)
    _set_password(user, password)
    user.save()
    user.groups.set(Group.objects.filter(name__in=set(role_names) - {ADMINISTRATOR}))
    after = ", ".join(roles_of(user))
    audit.record("user.created", subject=as_subject(user), actor=actor, after=after)
    return user


def _require_free_name(user: User) -> None:
    try:
        user.clean_fields(exclude=["password"])
    except ValidationError as error:
        if "username" not in error.message_dict:
            raise Invalid("bad_email", f"{shorten(user.email)!r} is not an address.") from error
        detail = "is not a user name: use up to 150 letters, digits, @ . + - or _."
        raise Invalid("bad_name", f"{shorten(user.username, 60)!r} {detail}") from error
    if namesake := User.objects.filter(username__iexact=user.username).first():
        advice = "" if namesake.is_active else " They are deactivated: see Users in the console."
        raise Refused("exists", f"There is already a user named {namesake}.{advice}")


def _set_password(user: User, password: str | None) -> None:
    if password is not None:
        if not user.is_staff:
            raise Invalid("password_unused", "An integration has tokens, and no password.")
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise Invalid("weak_password", " ".join(error.messages)) from error
    user.set_password(password)


@transaction.atomic
def create_token(
    *,
    user: User,
    actor: Actor,
    lifetime: timedelta = DEFAULT_LIFETIME,
    scopes: Collection[str] = (),
) -> tuple[AuthToken, str]:
    actor.require("knox.add_authtoken")
    if not user.is_active:
        raise Refused("deactivated", f"The user {user} is deactivated.")
    if not lifetime:
        raise Invalid("bad_duration", "A token's lifetime must be longer than 0s.")
    names = token_scopes.checked(scopes)
    record, token = AuthToken.objects.create(user, expiry=lifetime)
    if names:
        TokenScopes.objects.create(token=record, names="\n".join(names))
    subject, reason = Subject("user", str(user.pk)), f"Scopes: {len(names)}." if names else ""
    audit.record(
        "token.created", subject=subject, actor=actor, after=record.token_key, reason=reason
    )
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
