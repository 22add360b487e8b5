"""Telegram's side: its updates, by webhook or long polling, and the Bot API calls that we make."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.utils.crypto import constant_time_compare

from opsconsole.chat.gateway import SECONDS, Gateway, Post, Update
from orchestration.core.crypto import encryption
from orchestration.core.errors import Unsigned
from orchestration.core.models import Connection
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.util.values import decode_text, parse_json
from orchestration.core.util.words import shorten

POLL_SECONDS = 10  # a worker that is told to stop waits this long at most
_WANTED = {"allowed_updates": ["message", "callback_query"]}
_LONGEST_NOTE = 200


class Telegram(Gateway):
    usual_url = "https://api.telegram.org"

    def connection(self) -> Connection:
        found = self.bare_connection()
        found.url = f"{found.url}/bot{self.token}"
        return found

    def call(self, method: str, body: Mapping[str, Any], seconds: float = SECONDS) -> Outcome:
        outcome = super().call(method, body, seconds)
        match outcome.result:
            case {"ok": False, "parameters": {"retry_after": int(wait)}}:
                return replace(outcome, retry_after=timedelta(seconds=min(wait, 86_400)))
            case {"ok": False, "parameters": {"migrate_to_chat_id": int(moved)}}:
                return replace(outcome, detail=f"{outcome.detail}. Its id is now {moved}")
        return outcome

    def start(self, our_url: str) -> tuple[str, str]:
        bot = self.require(self.call("getMe", {})).get("result", {})
        if self.app.polls:  # Telegram gives no updates to a poll while a webhook is set
            self.require(self.call("deleteWebhook", {}))
        else:
            secret = encryption.unseal(self.app.sealed_secret)
            # One connection, so that "approve all" and "yes" come in the order they were written.
            hook = {"url": our_url, "secret_token": secret, "max_connections": 1}
            self.require(self.call("setWebhook", hook | _WANTED))
        return str(bot.get("id")), f"@{bot.get('username')}"

    def read_request(self, body: bytes, headers: Mapping[str, str]) -> tuple[Update | None, str]:
        given, sealed = headers.get("X-Telegram-Bot-Api-Secret-Token", ""), self.app.sealed_secret
        if not (sealed and constant_time_compare(given, encryption.unseal(sealed))):
            raise Unsigned("bad_signature", "The secret token is missing or wrong.")
        return read_update(parse_json(decode_text(body, "The body"))), ""

    def poll(self) -> Outcome:
        asked = {"offset": self.app.offset, "timeout": POLL_SECONDS, "limit": 20}
        return self.call("getUpdates", asked | _WANTED, POLL_SECONDS + SECONDS)

    def post(self, chat_id: str, post: Post, message_id: str = "") -> Outcome:
        """With no `parse_mode` it is plain text. A link button would refuse a private address."""
        keys = [{"text": label, "callback_data": value} for label, value in post.buttons]
        body = {
            "chat_id": chat_id,
            "text": f"{post.text}\n{post.link}".strip(),
            "link_preview_options": {"is_disabled": True},
            "reply_markup": {"inline_keyboard": [keys] if keys else []},
        }
        if message_id:
            outcome = self.call("editMessageText", body | {"message_id": int(message_id)})
        else:
            outcome = self.call("sendMessage", body)
        match outcome.result:
            case {"ok": True, "result": {"message_id": int(posted)}}:
                return replace(outcome, result=str(posted))
            case {"description": str(said)} if "message is not modified" in said:
                return Outcome(Verdict.OK, said, message_id)
        return replace(outcome, result=message_id)

    def note(self, chat_id: str, recipient: str, text: str) -> Outcome:
        answer = {"callback_query_id": recipient, "text": shorten(text, _LONGEST_NOTE)}
        return self.call("answerCallbackQuery", answer | {"show_alert": True})


def read_update(given: Any) -> Update | None:
    """A forwarded message is someone else's words, so it commands nothing."""
    match given:
        case {
            "update_id": int(key),
            "message": {
                "from": {"id": int(user)},
                "chat": {"id": int(chat), "type": kind},
                "date": int(sent_at),
                "text": str(text),
            } as message,
        } if "forward_origin" not in message:
            return Update(
                key=str(key),
                account_id=str(user),
                chat_id=str(chat),
                is_direct=kind == "private",
                text=text,
                sent_at=sent_at,
            )
        case {
            "update_id": int(key),
            "callback_query": {
                "id": str(query),
                "from": {"id": int(user)},
                "message": {"message_id": int(posted), "chat": {"id": int(chat)}},
                "data": str(value),
            },
        } if value:
            return Update(
                key=str(key),
                account_id=str(user),
                chat_id=str(chat),
                button=value,
                message_id=str(posted),
                answer_to=query,
            )
    return None
