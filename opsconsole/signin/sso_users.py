"""Finds or adds the user behind a single sign-on, and gives them what their groups map to."""

import re
from collections.abc import Collection, Mapping
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import transaction

from orchestration.core.actors import Actor
from orchestration.core.errors import Forbidden, Invalid, Refused
from orchestration.core.inbox import handover
from orchestration.core.models import Subject, Team, User
from orchestration.core.people import audit, teams, users

PROVIDER = Actor(None, "sso")
LONGEST_SUBJECT = 255  # as OpenID Connect says
_TEAM = "team:"


def _key(subject: str) -> str:
    """With the provider's address, since another provider may use the same id for someone else."""
    if not (0 < len(subject) <= LONGEST_SUBJECT and subject.isprintable()):
        raise Invalid("bad_subject", f"A subject is 1 to {LONGEST_SUBJECT} printable characters.")
    return f"{settings.OPSCONSOLE_OIDC_URL} {subject}"


def groups_in(claims: Mapping[str, Any]) -> list[str]:
    """The claim's name may hold dots, or be a path such as realm_access.roles."""
    name: str = settings.OPSCONSOLE_OIDC_CLAIM
    found = claims.get(name)
    if name not in claims:
        found = claims
        for part in name.split("."):
            found = found.get(part) if isinstance(found, Mapping) else None
    return [
        each for each in (found if isinstance(found, list) else [found]) if isinstance(each, str)
    ]


def user_for(claims: Mapping[str, Any]) -> User:
    """Raises Forbidden, once their roles are gone, if no group of theirs gives a role."""
    key, mapped = _key(str(claims["sub"])), settings.OPSCONSOLE_OIDC_GROUPS
    grants = {grant for group in groups_in(claims) for grant in mapped.get(group, ())}
    roles = {each for each in grants if not each.startswith(_TEAM)}
    with transaction.atomic():
        user = User.objects.filter(sso_subject=key).first()
        if user and not user.is_active:
            raise Forbidden("deactivated", f"The user {user} is deactivated.")
        if user is None and roles:
            user = _add(key, claims)
        if user:
            _apply(user, roles, grants if roles else ())
    if not (user and roles):
        raise Forbidden(
            "no_group",
            "None of your groups gives access to this console. Ask an administrator to add you "
            "to one that does.",
        )
    return User.objects.get(pk=user.pk)


def _add(key: str, claims: Mapping[str, Any]) -> User:
    """A name or an address that matches someone else's ties the two in no way."""
    wanted = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    stem = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(wanted))[:140]
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    name = next(
        each
        for each in names
        if each != settings.OPSCONSOLE_EMERGENCY_USER
        and not User.objects.filter(username__iexact=each).exists()
    )
    email = str(claims.get("email") or "")
    user = User(username=name, sso_subject=key, email=email[:254] if email.isprintable() else "")
    user.set_unusable_password()
    user.save()
    audit.record("user.created", subject=users.as_subject(user), actor=PROVIDER)
    return user


def _apply(user: User, roles: Collection[str], grants: Collection[str]) -> None:
    """Teams that no group names are left as an administrator set them."""
    named = {each for given in settings.OPSCONSOLE_OIDC_GROUPS.values() for each in given}
    mapped = {each.removeprefix(_TEAM) for each in named if each.startswith(_TEAM)}
    wanted = {slug for slug in mapped if _TEAM + slug in grants}
    held, before = set(user.teams.filter(slug__in=mapped)), users.roles_of(user)
    if (set(before), {each.slug for each in held}, user.is_staff) == (roles, wanted, bool(roles)):
        return
    with handover.handing_over(User.objects.filter(pk=user.pk), PROVIDER):
        user.is_staff, user.is_superuser = bool(roles), users.ADMINISTRATOR in roles
        user.save(update_fields=["is_staff", "is_superuser"])
        user.groups.set(Group.objects.filter(name__in=roles))
        if (after := users.roles_of(user)) != before:
            changed = {"before": ", ".join(before), "after": ", ".join(after)}
            audit.record("user.changed", subject=users.as_subject(user), actor=PROVIDER, **changed)
        for slug in sorted(wanted - {each.slug for each in held}):
            teams.add_team(slug=slug, members=[user], actor=PROVIDER)
        for team in (each for each in held if each.slug not in wanted):
            _leave(team, user)


def _leave(team: Team, user: User) -> None:
    team = Team.objects.select_for_update(no_key=True).get(pk=team.pk)
    team.members.remove(user)
    heir = team.members.filter(is_active=True).order_by("pk").first()
    team.on_call = heir if team.on_call == user else team.on_call
    team.lead = team.on_call if team.lead == user else team.lead
    team.save()
    audit.record("team.left", subject=Subject("team", team.slug), actor=PROVIDER, before=user)


@transaction.atomic
def link(*, user: User, subject: str | None, actor: Actor) -> None:
    """Ties someone who had a password to their id at the provider, or with None unties them."""
    actor.require("core.change_user")
    if subject is not None and not settings.OPSCONSOLE_OIDC_URL:
        raise Refused("no_provider", "Set OPSCONSOLE_OIDC_URL first.")
    if subject is not None and user.username == settings.OPSCONSOLE_EMERGENCY_USER:
        raise Refused("emergency_user", f"{user} is the emergency user, and needs a password.")
    user.sso_subject = None if subject is None else _key(subject)
    others = User.objects.filter(sso_subject=user.sso_subject).exclude(pk=user.pk)
    if user.sso_subject and (other := others.first()):
        raise Refused("subject_taken", f"That subject is {other}. Run `signin unlink {other}`.")
    user.set_unusable_password()  # which also ends their sessions
    user.save(update_fields=["sso_subject", "password"])
    event = "user.unlinked" if subject is None else "user.linked"
    audit.record(event, subject=users.as_subject(user), actor=actor)
