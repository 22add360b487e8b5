"""The page for someone who is locked out after wrong passwords, and unlocking them."""

from typing import Any

from axes.utils import reset
from django.conf import settings
from django.contrib import admin
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from orchestration.core.actors import Actor
from orchestration.core.models import Subject, User
from orchestration.core.people import audit

_LONGEST_NAME = 255


def name_tried(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """The login form lets through a name that is too long for django-axes to store."""
    return str((credentials or {}).get("username", ""))[:_LONGEST_NAME]


def page(request: HttpRequest, *attempt: Any) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    context = admin.site.each_context(request) | {
        "title": "Too many failed logins",
        "failures": settings.AXES_FAILURE_LIMIT,
        "minutes": seconds // 60,
    }
    response = render(request, "console/locked_out.html", context, status=429)
    response["Retry-After"] = seconds
    return response


@transaction.atomic
def unlock(*, user: User, actor: Actor) -> bool:
    """Forgets the user's failed logins, from every address. Says whether there were any."""
    actor.require("core.change_user")
    if not reset(username=user.username):
        return False
    audit.record("user.unlocked", subject=Subject("user", str(user.pk)), actor=actor)
    return True
