"""One-time keys for console forms: a resent POST acts once, and leads to the first one's result.

The keys share a table with the API's Idempotency-Key, and so its retention and erasure. Unlike
that, a form's key commits before the work does. A form may call a partner or wait for a worker,
which it must not do under the locks of an enclosing transaction.
"""

import hashlib
import hmac
import html
import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.contrib import admin, messages
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, render
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.html import conditional_escape, strip_tags

from orchestration.core import erased_keys
from orchestration.core.actors import Actor
from orchestration.core.crypto import encryption
from orchestration.core.models import StoredAnswer

View = Callable[[HttpRequest], HttpResponse]

WAIT_SECONDS = 10.0  # how long a resend waits for the first sending's answer
SECRET_KEPT = timedelta(minutes=10)
_PREFIX = "form:"
_WRITE = re.compile(r"\s*(INSERT|UPDATE|DELETE|WITH)\b")
FIELD = "form_key"


class ResultPage(TemplateResponse):
    """A page that reports what a form did. Its `details` are JSON, so that it can be stored."""

    def __init__(
        self, request: HttpRequest, template: str, details: dict[str, Any], secret: str = ""
    ) -> None:
        context = {**admin.site.each_context(request), **details, "secret": secret}
        super().__init__(request, template, context)
        self.details, self.secret = details, secret


def act_once(view: View) -> View:
    """The middleware. A POST with no key, such as a script's, passes straight through."""

    def guarded(request: HttpRequest) -> HttpResponse:
        if not _has_key(request):
            return view(request)
        if len(request.POST[FIELD]) > erased_keys.LONGEST_REQUEST_KEY:
            detail = f"{FIELD} must be 1 to {erased_keys.LONGEST_REQUEST_KEY} characters."
            said = {"heading": "That could not be accepted", "detail": detail}
            return render(request, "console/error.html", said, status=400)
        stored, first = _claim(request)
        return _act(view, request, stored) if first else _replay(request, stored)

    return guarded


def result(request: HttpRequest, answer_id: int) -> HttpResponse:
    """The page of a form's result, for whoever sent the form."""
    own = StoredAnswer.objects.filter(user=Actor.of(request).user, key__startswith=_PREFIX)
    stored = get_object_or_404(own, pk=answer_id)
    answer = json.loads(stored.body or "{}")
    if "location" in answer:
        return _replay(request, stored)
    if "template" in answer:
        secret = _take_secret(stored) if request.method == "GET" else ""
        return ResultPage(request, answer["template"], answer["details"], secret)
    details = {"title": "Form already sent", "answer": answer, "is_answered": bool(stored.status)}
    return ResultPage(request, "console/no_result.html", details)


def _has_key(request: HttpRequest) -> bool:
    return (
        request.method == "POST"
        and not request.path.startswith("/api/")  # spares each webhook the look-up below
        and request.path.startswith(reverse("admin:index"))
        # What these two do is in the cookies of their answer, which a replay would lack.
        and request.path not in (reverse("admin:login"), reverse("admin:logout"))
        and bool(request.POST.get(FIELD))
        and request.user.is_authenticated
    )


def _digest(request: HttpRequest) -> str:
    """Covers the values too, so that a form which was edited after Back is a new request.

    It is keyed by the form's key, which is not stored, so no password can be guessed from it.
    """
    typed = [each for each in request.POST.lists() if each[0] != "csrfmiddlewaretoken"]
    files = []
    for name, uploads in request.FILES.lists():
        for upload in uploads:
            files.append((name, upload.name, hashlib.file_digest(upload, "sha256").hexdigest()))
            upload.seek(0)
    sent = json.dumps([request.get_full_path(), sorted(typed), files])
    return hmac.new(request.POST[FIELD].encode(), sent.encode(), "sha256").hexdigest()


def _claim(request: HttpRequest) -> tuple[StoredAnswer, bool]:
    """The form's row, and whether it is new. A rival waits until it is answered or given back."""
    key, user = _PREFIX + _digest(request), Actor.of(request).user
    give_up_at = time.monotonic() + WAIT_SECONDS
    while True:
        stored, first = erased_keys.claim_request_key(StoredAnswer, key, {}, user=user)
        if first or stored.status or time.monotonic() >= give_up_at:
            return stored, first
        time.sleep(0.05)


def _act(view: View, request: HttpRequest, stored: StoredAnswer) -> HttpResponse:
    unread = len(_messages(request))
    with _committed_writes() as writes:
        response = view(request)
    answer: dict[str, Any] = {}
    if isinstance(response, ResultPage):
        answer = {"template": response.template_name, "details": response.details}
        stored.sealed_secret = encryption.seal(response.secret) if response.secret else ""
        response = HttpResponseRedirect(_result_url(stored))
    elif location := response.get("Location") or response.get("Content-Location"):
        answer = {"location": location, "said": _messages(request)[unread:]}
        if "Location" not in response:
            response = HttpResponseRedirect(location)
    elif not writes:  # a refusal, a preview or a crash that changed nothing can be sent again
        stored.delete()
        return response
    stored.status, stored.body = response.status_code, json.dumps(answer, ensure_ascii=False)
    stored.save()
    return response


def _replay(request: HttpRequest, stored: StoredAnswer) -> HttpResponse:
    answer = json.loads(stored.body or "{}")
    notice = (
        f"This form was already sent at {stored.stored_at:%Y-%m-%d %H:%M %Z}, "
        "so nothing was done again."
    )
    if said := answer.get("said"):  # quoted, because it may no longer be true
        notice += f" The answer then was: {' '.join(said)}"
    messages.warning(request, notice)
    return HttpResponseRedirect(answer.get("location") or _result_url(stored))


def _result_url(stored: StoredAnswer) -> str:
    return reverse("form-result", args=[stored.pk])


def _messages(request: HttpRequest) -> list[str]:
    """The messages that wait to be shown, as plain text. They stay waiting."""
    storage: Any = messages.get_messages(request)
    was_used = storage.used
    texts = [html.unescape(strip_tags(conditional_escape(each.message))) for each in storage]
    storage.used = was_used
    return texts


@contextmanager
def _committed_writes() -> Iterator[list[str]]:
    """Yields a list that gets the verb of each write, unless that write is rolled back."""
    verbs: list[str] = []

    def watch(execute: Callable[..., Any], sql: str, *more: Any) -> Any:
        done = execute(sql, *more)
        if write := _WRITE.match(sql):
            connection.on_commit(lambda: verbs.append(write[1]))
        return done

    with connection.execute_wrapper(watch):
        yield verbs


def _take_secret(stored: StoredAnswer) -> str:
    """The secret, for the first request that asks for it in time."""
    unshown = StoredAnswer.objects.filter(pk=stored.pk).exclude(sealed_secret="")
    is_first = stored.sealed_secret and unshown.update(sealed_secret="")
    in_time = timezone.now() < stored.stored_at + SECRET_KEPT
    return encryption.unseal(stored.sealed_secret) if is_first and in_time else ""
