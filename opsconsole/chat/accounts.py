"""Links a chat account to a user, by a one-time code from the console."""

import hashlib
from collections.abc import Iterator
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import get_random_string

from opsconsole.chat.models import ChatAccount, ChatApp, LinkCode
from orchestration.core.actors import Actor
from orchestration.core.inbox.handover import Departure
from orchestration.core.models import User
from orchestration.core.people import audit, users

CODE_MINUTES = 10
CODE = "[A-Za-z0-9]{12}"
_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"  # none is easily taken for another


def _digest(code: str) -> str:
    return hashlib.sha256(code.upper().encode()).hexdigest()


def new_code(user: User) -> str:
    """It replaces any that they had."""
    code, until = get_random_string(12, _LETTERS), timezone.now() + timedelta(minutes=CODE_MINUTES)
    stored = {"digest": _digest(code), "expires_at": until}
    LinkCode.objects.update_or_create(user=user, defaults=stored)
    return code


@transaction.atomic
def link(app: ChatApp, account_id: str, code: str) -> User | None:
    """Uses the code up. A user has one account on each service, so this replaces an earlier one."""
    valid = LinkCode.objects.filter(digest=_digest(code), expires_at__gt=timezone.now())
    found = valid.select_for_update().first()
    if found is None or not (user := found.user).is_active:
        return None
    found.delete()
    app.accounts.filter(user=user).delete()
    app.accounts.filter(account_id=account_id).delete()
    account = app.accounts.create(account_id=account_id, user=user)
    subject, actor = users.as_subject(user), Actor(user, app.service)
    audit.record("user.chat_linked", subject=subject, actor=actor, after=account)
    return user


def actor_of(app: ChatApp, account_id: str) -> Actor | None:
    account = app.accounts.filter(account_id=account_id, user__is_active=True).first()
    return Actor(account.user, app.service) if account and account.user.is_staff else None


@transaction.atomic
def unlink(*, user: User, actor: Actor) -> int:
    if actor.user != user:
        actor.require("core.change_user")
    LinkCode.objects.filter(user=user).delete()
    if count := ChatAccount.objects.filter(user=user).delete()[0]:
        audit.record("user.chat_unlinked", subject=users.as_subject(user), actor=actor)
    return count


def hand_over(departure: Departure) -> Iterator[str]:
    if not departure.leaver.is_active and (
        count := unlink(user=departure.leaver, actor=departure.actor)
    ):
        yield f"Chat accounts unlinked: {count}."
