"""Adds users, and says what roles they have."""

from collections.abc import Collection

from django.contrib.auth.models import Group
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from orchestration.core import audit, roles
from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, Refused
from orchestration.core.models import Subject, User
from orchestration.core.words import shorten

ADMINISTRATOR = "administrator"  # Django's superuser, and not a group
EVERY_ROLE = (*roles.ROLES, ADMINISTRATOR)


def as_subject(user: User) -> Subject:
    return Subject("user", str(user.pk))


def signs_in(role_names: Collection[str]) -> bool:
    """An integration has only tokens."""
    return any(name != "integration" for name in role_names)


def roles_of(user: User) -> list[str]:
    return sorted([*[ADMINISTRATOR] * user.is_superuser, *(g.name for g in user.groups.all())])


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
