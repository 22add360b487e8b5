"""What Slack and Telegram have in common: an update, a post, and the calls that we make."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from opsconsole.chat.models import ChatApp
from orchestration.core.crypto import encryption
from orchestration.core.errors import Refused
from orchestration.core.models import Connection
from orchestration.core.outbound import client
from orchestration.core.outbound.credentials import Credentials
from orchestration.core.outbound.http_arguments import HttpArguments
from orchestration.core.outcomes import Outcome, refused_here

SECONDS = 15
# In UTF-16 units. A Slack section takes 3,000 characters, and a Telegram message 4,096.
LONGEST_TEXT = 2900


def length_of(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


@dataclass(frozen=True, kw_only=True)
class Update:
    """A message or a press of a button."""

    key: str  # the same in each delivery
    account_id: str
    chat_id: str
    is_direct: bool = False
    text: str = ""
    sent_at: float = 0  # if the service says
    button: str = ""  # the value of the one that was pressed
    message_id: str = ""  # that had the button
    answer_to: str = ""  # names the recipient of a note about the press


@dataclass(frozen=True)
class Post:
    text: str
    link: str = ""
    buttons: Sequence[tuple[str, str]] = ()  # each one's label and value


class Gateway(ABC):
    """One service. Its calls use no database, so they can be made in a worker's thread."""

    usual_url: ClassVar[str]
    passing_errors: ClassVar[Sequence[str]] = ()  # that come with a 200, and are worth a retry

    def __init__(self, app: ChatApp) -> None:
        self.app, self.token = app, encryption.unseal(app.sealed_token)

    @abstractmethod
    def connection(self) -> Connection:
        """An unsaved one, which carries the token."""

    @abstractmethod
    def start(self, our_url: str) -> tuple[str, str]:
        """Proves the token, and has updates come to us. Returns the bot's id and name."""

    @abstractmethod
    def read_request(self, body: bytes, headers: Mapping[str, str]) -> tuple[Update | None, str]:
        """Raises Unsigned for a forged one. The text is the body to answer with."""

    @abstractmethod
    def post(self, chat_id: str, post: Post, message_id: str = "") -> Outcome:
        """With a `message_id`, it edits that message. The result is the message's id."""

    @abstractmethod
    def note(self, chat_id: str, recipient: str, text: str) -> Outcome: ...

    def bare_connection(self) -> Connection:
        app = self.app
        route = {"allow_private": app.allow_private, "proxy": app.proxy}
        return Connection(name=app.service, url=app.url, max_reply=2**22, **route)

    def call(self, method: str, body: Mapping[str, Any], seconds: float = SECONDS) -> Outcome:
        """The result is the reply's body."""
        rules = [
            {"field": "ok", "equals": True, "kind": "ok"},  # whatever words the message held
            *(
                {"field": "error", "equals": each, "kind": "transient"}
                for each in self.passing_errors
            ),
        ]
        arguments = HttpArguments.model_validate(
            {"connection": self.app.service, "method": "POST", "path": f"/{method}"}
            | {"body": dict(body), "soft_errors": rules}
        )
        outcome = client.send(self.connection(), arguments, deadline=time.monotonic() + seconds)
        found = (outcome.result or {}).get("body")
        answer = found if isinstance(found, dict) else {}
        detail = Credentials(secrets=(self.token,)).redact(outcome.detail)
        if outcome.ok and answer.get("ok") is not True:
            return refused_here(f"The answer is not {self.app}'s: {answer.get('error', detail)}")
        return replace(outcome, detail=detail, result=answer)

    def require(self, outcome: Outcome) -> Any:
        if not outcome.ok:
            raise Refused("chat_refused", f"{self.app} did not accept that. {outcome.detail}")
        return outcome.result
