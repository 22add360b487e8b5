"""The `email.send` action. A message whose end has left, with no answer, is unknown."""

import html
import smtplib
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from email.utils import parseaddr

from orchestration.core.actions import Action, Invocation
from orchestration.core.files.access import Files
from orchestration.core.models import Connection, ConnectionType
from orchestration.core.outbound.credentials import Credentials, secret_of
from orchestration.core.outbound.mail import messages, smtp
from orchestration.core.outbound.mail.messages import Mail
from orchestration.core.outcomes import Blame, Outcome, Verdict, refused_here, unanswered
from orchestration.core.util.words import counted, format_size, name_some, shorten

_SIGN_IN_CODES = (530, 534, 535, 538)


def _send(call: Invocation) -> Outcome:
    mail: Mail = call.arguments
    with ExitStack() as opened:
        files = []
        for each in mail.attachments:
            files.append(Files.of(call).open(each))
            opened.enter_context(files[-1].content)
        content = messages.chunks(mail, call.idempotency_key, files)
        size = (sum(each.size for each in files) + len(mail.text) + len(mail.html)) * 4 // 3
        try:
            with smtp.session(call.connection, call.deadline) as server:
                outcome = _deliver(server, mail, content, size, call.idempotency_key)
        except _Unanswered as failure:
            return unanswered(f"The mail was sent, but {_cause(failure.__cause__)}", writes=True)
        except (OSError, UnicodeError) as error:  # smtplib's own are OSErrors
            outcome = _unsent(error)
    return _redacted(outcome, call.connection)


def try_server(connection: Connection, deadline: float) -> Outcome:
    """Connects and signs in, and sends nothing."""
    try:
        with smtp.session(connection, deadline):
            return Outcome(Verdict.OK, "SMTP is ready")
    except (OSError, UnicodeError) as error:
        return _redacted(_unsent(error), connection)


class _Unanswered(Exception):
    pass


def _deliver(
    server: smtplib.SMTP, mail: Mail, content: Iterable[bytes], size: int, key: str
) -> Outcome:
    most = server.esmtp_features.get("size", "")
    if most.isdecimal() and 0 < int(most) < size:
        limit = format_size(int(most))
        return refused_here(f"The mail is {format_size(size)}, and its server takes only {limit}")
    options = ["BODY=8BITMIME"] if server.has_extn("8bitmime") else []
    _require(server.mail(parseaddr(mail.sender)[1], options), 250)
    refused = []
    for address in mail.recipients:
        code, said = server.rcpt(address)
        if code < 500 or code in _SIGN_IN_CODES:
            # Sending to the others now would leave no way to try this one again.
            _require((code, said), 250, 251, about=address)
        else:
            refused.append({"address": address, "code": code, "message": _words(said)})
    names = [str(each["address"]) for each in refused]
    if not (accepted := [each for each in mail.recipients if each not in names]):
        said_first = f"SMTP {refused[0]['code']}: {refused[0]['message']}"
        return Outcome(Verdict.PERSISTENT, f"{name_some(names, 3)} was refused. {said_first}")
    _require(server.docmd("DATA"), 354)
    for chunk in content:
        server.send(chunk)
    try:
        server.send(b".\r\n")
        code, said = server.getreply()
        if not (200 <= code < 300 or 400 <= code < 600) or said == b"Line too long.":
            raise ConnectionError("the answer is not SMTP")
    except OSError as error:
        raise _Unanswered from error
    _require((code, said), *range(200, 300))
    result = {
        "message_id": messages.message_id(mail, key),
        "accepted": accepted,
        "refused": refused,
    }
    notes = (f"It refused {name_some(names, 5)}.",) if refused else ()
    detail = f"The server took it for {counted(len(accepted), 'recipient')}"
    return Outcome(Verdict.OK, detail, result, notes=notes)


class _Declined(smtplib.SMTPResponseException):
    """Of this one message, while the server itself may be well."""


def _require(reply: tuple[int, bytes], *good: int, about: str = "") -> None:
    if reply[0] not in good:
        raise _Declined(reply[0], reply[1] + (f" (for {about})".encode() if about else b""))


def _unsent(error: Exception) -> Outcome:
    if isinstance(error, smtplib.SMTPResponseException):
        code = error.smtp_code
        is_own = isinstance(error, _Declined) and code not in (421, *_SIGN_IN_CODES)
        verdict = Verdict.PERSISTENT if code >= 500 else Verdict.TRANSIENT
        detail = f"SMTP {code}: {_words(error.smtp_error)}"
        return Outcome(verdict, detail, blame=Blame.ITEM if is_own else Blame.SERVICE)
    is_lasting = isinstance(error, smtplib.SMTPException | UnicodeError)
    if is_lasting and not isinstance(error, smtplib.SMTPServerDisconnected):
        detail = f"The mail server cannot be used as it is set up: {error}"
        return Outcome(Verdict.PERSISTENT, detail, blame=Blame.SERVICE)
    return unanswered(f"Nothing was sent: {_cause(error)}", writes=False)


def _cause(error: BaseException | None) -> str:
    if isinstance(error, smtplib.SMTPServerDisconnected):
        is_late = isinstance(error.__context__, TimeoutError)
        return "no answer came in time" if is_late else "the server hung up with no answer"
    return "no answer came in time" if isinstance(error, TimeoutError) else str(error)


def _words(said: bytes | str) -> str:
    text = said.decode(errors="replace") if isinstance(said, bytes) else said
    return shorten(" ".join(text.split()), 300)


def _redacted(outcome: Outcome, connection: Connection) -> Outcome:
    hidden = Credentials(secrets=(secret_of(connection),))
    return replace(outcome, detail=hidden.redact(outcome.detail))


SEND = Action(
    name="email.send",
    description="Sends a mail through a saved SMTP connection.",
    arguments=Mail,
    perform=_send,
    permission="core.use_connection",
    literal=frozenset({"connection"}),
    escapes={"html": html.escape},
    may_be_blank=frozenset({"html"}),
    max_in_flight=10,  # mail servers allow a client few sessions
    is_bounded=True,
    is_tool=False,
    connection_kind=ConnectionType.MAIL,
    sample=lambda arguments: {"message_id": "<1@example.com>", "accepted": [], "refused": []},
    gives_way=True,
)
