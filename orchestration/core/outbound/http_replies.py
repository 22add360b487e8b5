"""Turns an HTTP response into a step's outcome. A body that is not text becomes a file."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from email.message import EmailMessage
from email.policy import default
from typing import Any
from urllib.parse import unquote

import httpx2
from django.db import DatabaseError
from django.utils import timezone

from orchestration.core.errors import Refused
from orchestration.core.files import references, store
from orchestration.core.files.access import Files
from orchestration.core.models import Connection
from orchestration.core.outbound.classifier import classify
from orchestration.core.outbound.credentials import Credentials
from orchestration.core.outbound.http.answers import Answer
from orchestration.core.outbound.http_arguments import HttpArguments, soft_error_rules
from orchestration.core.outcomes import Blame, Outcome, Verdict, of_refusal
from orchestration.core.util import exact_json
from orchestration.core.util.values import make_storable
from orchestration.core.util.words import format_size, shorten

TOO_LARGE = "The response is larger than the limit of"
_PRIVATE_HEADERS = {"set-cookie", "authorization"}
_TEXT = re.compile(r"text/|.*[/+](json|xml|yaml)$|.*(script|urlencoded|ndjson|jsonl|csv|graphql)$")
_BINARY = re.compile(r"(image|audio|video|font)/|.*(pdf|zip|[/-]tar$|officedocument|opendocument)")


@dataclass(frozen=True)
class ReplyReader:
    """For the reply to one request. With no `files`, a body is never a file."""

    connection: Connection
    arguments: HttpArguments
    files: Files | None
    writes: bool
    is_in_doubt: bool

    def accepts(self, status: int) -> bool:
        """The refusal of a resend does not say what became of the first send."""
        is_gone = self.arguments.method == "DELETE" and status in (404, 410)
        return status in self.arguments.accept and (not self.is_in_doubt or status < 400 or is_gone)

    def file_limit(self, status: int, headers: Mapping[str, str]) -> int:
        is_wanted = self.arguments.save or not _TEXT.match(_media_type(headers))
        return store.largest() if is_wanted and self._may_save(status) else 0

    def outcome(self, answer: Answer, url: httpx2.URL, credentials: Credentials) -> Outcome:
        headers = {
            name: value for name, value in answer.headers.items() if name not in _PRIVATE_HEADERS
        }
        binary = _why_not_text(answer)
        is_judged = not (binary and answer.status < 300 and _is_binary(answer.headers))
        # Redacted before it is judged, because the verdict quotes the body.
        text = credentials.redact_body(answer.text) if is_judged or not self.files else ""
        outcome = self._judge(answer.status, headers, text)
        body, notes = _parsed(text), []
        try:
            self._require_read(answer)
            if outcome.ok and self._may_save(answer.status) and (self.arguments.save or binary):
                body = self._save(answer, str(url.path), credentials)
                notes += [] if self.arguments.save else [f"{binary}, so its body is a file."]
            elif answer.unfit_charset:
                notes.append(f"{binary}, so some characters were replaced with \ufffd.")
        except Refused as refusal:
            problem = credentials.redact(refusal.detail.rstrip("."))
            if outcome.ok and not self.writes:
                return replace(of_refusal(refusal), detail=problem, blame=Blame.ITEM)
            body, notes = None, [f"{problem}, so its body was dropped."]
        result, mended = make_storable({"status": answer.status, "headers": headers, "body": body})
        detail, result = credentials.redact([outcome.detail, result])
        return replace(outcome, detail=detail, result=result, notes=(*mended, *notes))

    def _judge(self, status: int, headers: Mapping[str, str], text: str) -> Outcome:
        if status >= 300 and self.accepts(status):
            is_declined = self.writes and status >= 400 and not self.is_in_doubt
            return Outcome(
                Verdict.OK, f"HTTP {status}, which the step accepts", is_declined=is_declined
            )
        return classify(
            status=status,
            headers=headers,
            body=text,
            writes=self.writes,
            now=timezone.now(),
            rules=soft_error_rules(self.arguments.soft_errors, self.connection.soft_errors),
        )

    def _may_save(self, status: int) -> bool:
        return self.files is not None and 200 <= status < 300 and self.arguments.method != "HEAD"

    def _require_read(self, answer: Answer) -> None:
        if answer.unknown_coding:
            coding = shorten(make_storable(answer.unknown_coding)[0], 40)
            detail = f"The response has the Content-Encoding {coding}, which cannot be read"
            raise Refused("bad_coding", detail)
        if answer.disk_error:
            raise store.StorageFailed(answer.disk_error)
        if answer.too_large and self.file_limit(answer.status, answer.headers):
            raise store.too_large("The response")
        if answer.too_large:
            raise Refused("too_large", f"{TOO_LARGE} {format_size(self.connection.max_reply)}")

    def _save(self, answer: Answer, path: str, credentials: Credentials) -> dict[str, Any]:
        assert self.files is not None
        name = _name_given(answer.headers) or references.plain_name(unquote(path.rstrip("/")))
        name = references.with_extension(credentials.redact(name), _media_type(answer.headers))
        try:
            return self.files.save(answer.open(), name, answer.headers.get("content-type", ""))
        except DatabaseError as error:  # the answer to a write must not be lost with it
            raise store.StorageFailed(error) from error


def _media_type(headers: Mapping[str, str]) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


def _is_binary(headers: Mapping[str, str]) -> bool:
    media_type = _media_type(headers)
    return bool(_BINARY.match(media_type)) and not _TEXT.match(media_type)


def _why_not_text(answer: Answer) -> str:
    """Servers often give text a vague type, such as application/octet-stream."""
    media_type = shorten(make_storable(_media_type(answer.headers))[0], 80)
    if not (answer.content or answer.spilled):
        return ""
    if answer.spilled or _is_binary(answer.headers):
        return f"The reply is {media_type or 'of no stated type'}"
    if answer.unfit_charset:
        return f"The reply's bytes do not fit its charset, {answer.unfit_charset}"
    return "The reply is binary" if "\0" in answer.text and not _TEXT.match(media_type) else ""


def _name_given(headers: Mapping[str, str]) -> str:
    message = EmailMessage(default)
    with suppress(ValueError, LookupError):
        message["Content-Disposition"] = headers.get("content-disposition", "")[:1000]
        return message.get_filename("")
    return ""


def _parsed(text: str) -> Any:
    try:
        return exact_json.loads(text) if text.strip() else None
    except (ValueError, RecursionError):
        return text
