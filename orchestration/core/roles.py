"""Roles are Django groups. Each app grants its own permissions to them."""

from collections.abc import Iterable

from django.contrib.auth.models import Group, Permission

ROLES = ("viewer", "operator", "approver", "author", "integration")
STAFF = ("viewer", "operator", "approver", "author")

_grants: dict[str, set[str]] = {role: set() for role in ROLES}


def grant(roles: Iterable[str], *permissions: str) -> None:
    for role in roles:
        _grants[role].update(permissions)


def holding(permission: str) -> list[str]:
    return [role for role in ROLES if permission in _grants[role]]


def sync_groups() -> None:
    """Adds what is granted, and leaves alone what an administrator has added."""
    known = {
        f"{permission.content_type.app_label}.{permission.codename}": permission
        for permission in Permission.objects.select_related("content_type")
    }
    for role, names in _grants.items():
        group, _ = Group.objects.get_or_create(name=role)
        group.permissions.add(*(known[name] for name in names if name in known))
