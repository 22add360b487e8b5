"""The `Actor` of a change: a user, and whether they came by the console, REST or a command."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from rest_framework.request import Request

from orchestration.core import roles
from orchestration.core.errors import Forbidden, NotFound
from orchestration.core.models import User


@dataclass(frozen=True)
class Actor:
    """With no user, it is the engine or someone with a shell, and may do anything."""

    user: User | None
    channel: str
    token: str = ""  # its id, if the request came with one that has scopes

    @classmethod
    def of(cls, request: HttpRequest | Request) -> "Actor":
        if not isinstance(request.user, User):
            raise Forbidden("not_signed_in", "Sign in first.")
        if not isinstance(request, Request):
            return cls(request.user, "console")
        token: Any = request.auth
        return cls(request.user, "api", token.token_key if scopes_of(request) else "")

    @classmethod
    def at_shell(cls, username: str | None = None) -> "Actor":
        return cls(None if username is None else find_user(username), "command")

    def __str__(self) -> str:
        if self.user:
            return self.user.username
        return "the command line" if self.channel == "command" else "opsconsole"

    def may(self, permission: str) -> bool:
        if (user := self.user) is None:
            return True
        by_role = user.is_active and (user.is_superuser or permission in user.role_permissions)
        return by_role or user.has_perm(permission)

    def require(self, permission: str) -> None:
        if self.may(permission):
            return
        if self.user and not self.user.is_active:
            raise Forbidden("deactivated", f"The user {self} is deactivated.")
        holders = roles.holding(permission)
        needed = f"the {' or '.join(holders)} role" if holders else "an administrator"
        raise Forbidden("forbidden", f"{self} may not do this: it needs {needed} ({permission}).")


def scopes_of(request: Request) -> list[str]:
    """Those of the request's token. Empty if it has all its user's rights."""
    return getattr(request.auth, "scope_names", [])


ENGINE = Actor(None, "engine")


def find_user(username: str) -> User:
    try:
        return User.objects.get(username=username)
    except User.DoesNotExist:
        raise NotFound("unknown_user", f"There is no user named {username!r}.") from None
