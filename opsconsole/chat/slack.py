"""Slack's side: its signatures, events and button presses, and the Web API calls that we make."""

import html
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qs

from opsconsole.chat.gateway import Gateway, Post, Update
from orchestration.core.crypto import encryption
from orchestration.core.errors import Unsigned, require_extra
from orchestration.core.models import AuthKind, Connection
from orchestration.core.outcomes import Outcome
from orchestration.core.util.values import decode_text, parse_json
from orchestration.core.util.words import shorten

_STYLES = ("primary", "danger")


def manifest(our_url: str) -> str:
    shipped = files("opsconsole.chat").joinpath("slack_manifest.yaml").read_text("utf-8")
    return shipped.replace("REQUEST_URL", our_url)


def _plain(text: str) -> dict[str, Any]:
    """Unescaped, <!channel> in a customer's name would call everyone."""
    return {"text": html.escape(text, quote=False), "mrkdwn": False, "parse": "none"}


def _blocks(post: Post) -> list[dict[str, Any]]:
    from slack_sdk.models import blocks

    buttons = [
        blocks.ButtonElement(text=label, action_id=label.lower(), value=value, style=style)
        for (label, value), style in zip(post.buttons, _STYLES, strict=False)
    ]
    link = blocks.MarkdownTextObject(text=f"<{post.link}|Open it in the console>")
    laid_out = [
        blocks.SectionBlock(text=blocks.PlainTextObject(text=post.text, emoji=False)),
        *([blocks.ActionsBlock(elements=buttons)] if buttons else []),
        blocks.ContextBlock(elements=[link]),
    ]
    return [each.to_dict() for each in laid_out]


class Slack(Gateway):
    usual_url = "https://slack.com/api"
    passing_errors = (
        *("ratelimited", "rate_limited", "request_timeout"),
        *("service_unavailable", "internal_error", "fatal_error"),
    )

    def connection(self) -> Connection:
        found = self.bare_connection()
        found.auth, found.sealed_secret = AuthKind.BEARER, self.app.sealed_token
        return found

    def start(self, our_url: str) -> tuple[str, str]:
        require_extra("slack_sdk", "slack", "Slack")
        bot = self.require(self.call("auth.test", {}))
        return str(bot.get("user_id")), f"{bot.get('user')} in {bot.get('team')}"

    def read_request(self, body: bytes, headers: Mapping[str, str]) -> tuple[Update | None, str]:
        from slack_sdk.signature import SignatureVerifier

        verifier = SignatureVerifier(encryption.unseal(self.app.sealed_secret))
        try:
            is_signed = verifier.is_valid_request(body, dict(headers))
        except (ValueError, TypeError, OverflowError):
            is_signed = False
        if not is_signed:
            raise Unsigned("bad_signature", "The signature is wrong, or over five minutes old.")
        text = decode_text(body, "The body")
        if not text.lstrip().startswith("{"):  # a press comes as a form
            text = parse_qs(text).get("payload", ["{}"])[0]
        match payload := parse_json(text):
            case {"type": "url_verification", "challenge": str(challenge)}:
                return None, challenge
        return _message(payload) or _press(payload), ""

    def post(self, chat_id: str, post: Post, message_id: str = "") -> Outcome:
        body = {"channel": chat_id, "unfurl_links": False, **_plain(post.text)}
        if post.link:
            body |= {"blocks": _blocks(post), **_plain(shorten(post.text))}
        if message_id:
            outcome = self.call("chat.update", body | {"ts": message_id})
        else:
            outcome = self.call("chat.postMessage", body)
        return replace(outcome, result=outcome.ok and str(outcome.result.get("ts", "")))

    def note(self, chat_id: str, recipient: str, text: str) -> Outcome:
        body = {"channel": chat_id, "user": recipient, **_plain(text)}
        return self.call("chat.postEphemeral", body)


def _message(payload: Any) -> Update | None:
    """Edits, and what bots write, our own included, have a subtype or a bot_id."""
    match payload:
        case {
            "event_id": str(key),
            "event": {
                "type": "message",
                "channel_type": "im",
                "user": str(user),
                "channel": str(channel),
                "text": str(text),
            } as event,
        } if not event.keys() & {"subtype", "bot_id"}:
            sent_at = payload.get("event_time")
            return Update(
                key=key,
                account_id=user,
                chat_id=channel,
                is_direct=True,
                text=text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"),
                sent_at=sent_at if isinstance(sent_at, int) else 0,
            )
    return None


def _press(payload: Any) -> Update | None:
    match payload:
        case {
            "type": "block_actions",
            "user": {"id": str(user)},
            "container": {"channel_id": str(channel), "message_ts": str(message)},
            "actions": [{"value": str(value), "action_ts": str(at)}],
        } if value:
            return Update(
                key=f"{user} {at}",
                account_id=user,
                chat_id=channel,
                button=value,
                message_id=message,
                answer_to=user,
            )
    return None
