"""Loopback imitations of Slack and Telegram, with the limits and errors that they document."""

import hashlib
import hmac
import html
import json
import time
from itertools import count
from urllib.parse import urlencode

from django.test import Client

from tests.support.partner import Partner

SIGNING_SECRET = "only-a-test-signing-secret"


class _Service(Partner):
    """`messages` holds each chat's, oldest first. `faults` are answered before anything else."""

    def __init__(self):
        super().__init__()
        self.messages, self.notes, self.faults, self.numbers = {}, [], [], count(1)
        self.gap, self._posted_at = 0, {}  # the seconds that must pass between a chat's messages

    def _script_for(self, path):
        return [self.faults.pop(0) if self.faults else self.serve]

    def is_too_soon(self, chat):
        if time.time() < self._posted_at.get(chat, 0) + self.gap:
            return True
        self._posted_at[chat] = time.time()
        return False

    def texts(self, chat):
        return [each["text"] for each in self.messages.get(chat, [])]

    def keep(self, chat, message_id, text, buttons):
        """Returns the message's id."""
        known = self.messages.setdefault(chat, [])
        if message_id is None:
            known.append({"id": self.new_message_id(), "chat": chat})
        message = next(each for each in known if each["id"] == (message_id or known[-1]["id"]))
        message |= {"text": text, "buttons": buttons}
        return message["id"]


class Slack(_Service):
    name, token, channel = "slack", "xoxb-1-only-a-test", "C0OPS"
    set_up = {"signing_secret": SIGNING_SECRET}

    def new_message_id(self):
        return f"1900000000.{next(self.numbers):06}"

    def direct(self, person):
        return f"D{person}"

    def serve(self, request):
        method, body = request.target.removeprefix("/"), request.json
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return 200, {"ok": False, "error": "invalid_auth"}
        if method == "auth.test":
            return 200, {"ok": True, "team": "Shop", "user": "opsconsole", "user_id": "U0BOT"}
        if not (body["channel"] == self.channel or body["channel"].startswith("D")):
            return 200, {"ok": False, "error": "not_in_channel"}
        assert not set(body["text"]) & set("<>"), "Slack would read that as a mention or a link"
        if method == "chat.postEphemeral":
            self.notes.append(html.unescape(body["text"]))
            return 200, {"ok": True, "message_ts": self.new_message_id()}
        if self.is_too_soon(body["channel"]):
            return 429, {"ok": False, "error": "ratelimited"}, {"Retry-After": self.gap}
        text, buttons = html.unescape(body["text"]), {}
        for block in body.get("blocks", []):
            if block["type"] == "section":
                assert block["text"]["type"] == "plain_text"
                text = block["text"]["text"]
            elif block["type"] == "actions":
                buttons = {each["text"]["text"]: each["value"] for each in block["elements"]}
        if len(text) > (3000 if "blocks" in body else 4000):
            return 200, {"ok": False, "error": "msg_too_long"}
        edited = body["ts"] if method == "chat.update" else None
        return 200, {"ok": True, "ts": self.keep(body["channel"], edited, text, buttons)}

    def deliver(self, body, *, secret=SIGNING_SECRET, age=0, **headers):
        at = str(int(time.time()) - age)
        digest = hmac.new(secret.encode(), f"v0:{at}:{body}".encode(), hashlib.sha256).hexdigest()
        signed = {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": f"v0={digest}"}
        kind = "application/json" if body.startswith("{") else "application/x-www-form-urlencoded"
        return Client().post("/api/v1/chat/slack/", body, kind, headers=signed | headers)

    def message(self, person, text, **more):
        event = {"type": "message", "channel_type": "im", "user": f"U{person}", "ts": "1.2"}
        event |= {"channel": self.direct(person), "text": html.escape(text, quote=False), **more}
        envelope = {"type": "event_callback", "team_id": "T1", "event_time": int(time.time())}
        return json.dumps(envelope | {"event_id": f"Ev{next(self.numbers)}", "event": event})

    def press(self, person, message, value):
        action = {"type": "button", "value": value, "action_ts": self.new_message_id()}
        where = {"type": "message", "message_ts": message["id"], "channel_id": message["chat"]}
        payload = {"type": "block_actions", "user": {"id": f"U{person}"}, "container": where}
        return urlencode({"payload": json.dumps(payload | {"actions": [action]})})


class Telegram(_Service):
    name, token, channel = "telegram", "123456:only-a-test", "-100200"
    set_up = {}

    def __init__(self):
        super().__init__()
        self.webhook, self.waiting = None, []

    def new_message_id(self):
        return next(self.numbers)

    def direct(self, person):
        return str(person)

    def serve(self, request):
        bot, _, method = request.target.rpartition("/")
        if bot != f"/bot{self.token}":
            return self.refuse(401, "Unauthorized")
        return getattr(self, f"on_{method}")(request.json)

    def refuse(self, code, said, **more):
        return code, {"ok": False, "error_code": code, "description": said, **more}

    def on_getMe(self, body):
        return 200, {"ok": True, "result": {"id": 123456, "is_bot": True, "username": "ops_bot"}}

    def on_setWebhook(self, body):
        self.webhook = body
        return 200, {"ok": True, "result": True}

    def on_deleteWebhook(self, body):
        return self.on_setWebhook(None)

    def on_getUpdates(self, body):
        if self.webhook:
            return self.refuse(409, "Conflict: can't use getUpdates method while webhook is active")
        self.waiting = [each for each in self.waiting if each["update_id"] >= body["offset"]]
        return 200, {"ok": True, "result": self.waiting[: body["limit"]]}

    def on_answerCallbackQuery(self, body):
        assert len(body["text"]) <= 200
        self.notes.append(body["text"])
        return 200, {"ok": True, "result": True}

    def on_sendMessage(self, body):
        chat, rows = str(body["chat_id"]), body["reply_markup"]["inline_keyboard"]
        buttons = {key["text"]: key["callback_data"] for row in rows for key in row}
        assert "parse_mode" not in body and all(len(each) <= 64 for each in buttons.values())
        if chat.startswith("-") and chat != self.channel:
            return self.refuse(400, "Bad Request: chat not found")
        if len(body["text"].encode("utf-16-le")) > 2 * 4096:
            return self.refuse(400, "Bad Request: message is too long")
        if self.is_too_soon(chat):
            said = f"Too Many Requests: retry after {self.gap}"
            return self.refuse(429, said, parameters={"retry_after": self.gap})
        same = {"id": body.get("message_id"), "chat": chat, "text": body["text"]}
        if same | {"buttons": buttons} in self.messages.get(chat, []):
            return self.refuse(400, "Bad Request: message is not modified")
        kept = self.keep(chat, body.get("message_id"), body["text"], buttons)
        return 200, {"ok": True, "result": {"message_id": kept, "text": body["text"]}}

    on_editMessageText = on_sendMessage

    def deliver(self, update, *, secret=None):
        if self.webhook is None:
            return self.waiting.append(update)
        signed = {"X-Telegram-Bot-Api-Secret-Token": secret or self.webhook["secret_token"]}
        return Client().post("/api/v1/chat/telegram/", update, "application/json", headers=signed)

    def message(self, person, text, **more):
        said = {"message_id": 1, "from": {"id": person}, "date": int(time.time()), "text": text}
        said |= {"chat": {"id": person, "type": "private"}, **more}
        return {"update_id": next(self.numbers), "message": said}

    def press(self, person, message, value):
        number = next(self.numbers)
        pressed = {"message_id": message["id"], "chat": {"id": int(message["chat"])}}
        query = {"id": f"q{number}", "from": {"id": person}, "message": pressed, "data": value}
        return {"update_id": number, "callback_query": query}
