"""The arguments of `email.send`, and the message that Django's mail classes make of them."""

import base64
import re
import secrets
from collections.abc import Iterator, Sequence
from email.mime.base import MIMEBase
from email.utils import formataddr, parseaddr
from typing import Annotated, Any, Self

from django.core.exceptions import ValidationError
from django.core.mail import EmailMultiAlternatives
from django.core.mail.message import sanitize_address
from django.core.validators import validate_email
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from orchestration.core.files import references
from orchestration.core.files.access import OpenFile
from orchestration.core.files.references import FileArgument
from orchestration.core.util.words import as_text, describe

MOST_RECIPIENTS = 100  # all that a server must take for one message
MOST_ATTACHMENTS = 50
_NAMED = re.compile(r"([^<>]*)<([^<>]+)>")
_BETWEEN = re.compile(r'[,;](?=(?:[^"]*"[^"]*")*[^"]*$)')  # outside quotes
_LINE_BYTES = 57  # base64 makes 76 characters of them


def _address(text: Any) -> str:
    if not isinstance(text, str) or len(text) > 500 or not text.strip(" ").isprintable():
        raise ValueError(f"{describe(text)} is not a mail address")
    named = _NAMED.fullmatch(text.strip())
    name, address = (named[1].strip().strip('"'), named[2].strip()) if named else ("", text.strip())
    try:
        if named and "@" in name and name != address and '"' not in named[1]:
            raise ValueError  # two addresses that lack the comma between them
        validate_email(address)
        return formataddr((name, sanitize_address(address, "utf-8")))
    except (ValidationError, ValueError):
        raise ValueError(f"{describe(text)} is not a mail address") from None


def _addresses(given: Any) -> list[str]:
    """A list, or text with commas between them."""
    if isinstance(given, str) and len(given) < 500 * MOST_RECIPIENTS:
        given = given.strip(" ,;")
        is_one = given.count("@") == 1  # so that its name may hold a comma
        given = [given] if is_one else [each for each in _BETWEEN.split(given) if each.strip()]
    return [_address(each) for each in _listed(given)]


def _listed(given: Any) -> list[Any]:
    return [each for each in (given if isinstance(given, list) else [given]) if each is not None]


def _one_line(value: Any) -> Any:
    return value if value is None else " ".join(as_text(value).split())


_AS_TEXT = WithJsonSchema({"type": "string"})
Addresses = Annotated[list[str], BeforeValidator(_addresses), _AS_TEXT]
Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else as_text(value))]


class Mail(BaseModel):
    model_config = ConfigDict(extra="forbid")

    connection: str
    sender: Annotated[str, BeforeValidator(_address)] = Field(
        alias="from", description="Such as Shop <shop@example.com>."
    )
    to: Addresses = Field([], description="One address, or several with commas between them.")
    subject: Annotated[str, BeforeValidator(_one_line)] = Field(max_length=900)
    text: Text = ""
    html: Text = Field("", description="Data that is filled in is escaped.")
    attachments: Annotated[list[FileArgument], BeforeValidator(_listed)] = Field(
        [], max_length=MOST_ATTACHMENTS, description="A file, or a list of files."
    )
    cc: Addresses = []
    bcc: Addresses = []
    reply_to: Addresses = []

    @property
    def recipients(self) -> list[str]:
        """Each bare address, once."""
        named = (*self.to, *self.cc, *self.bcc)
        return list(dict.fromkeys(parseaddr(each)[1] for each in named))

    @model_validator(mode="after")
    def _has_recipients(self) -> Self:
        if not 0 < len(self.recipients) <= MOST_RECIPIENTS:
            raise ValueError(f"a mail needs 1 to {MOST_RECIPIENTS} addresses in to, cc and bcc")
        return self


def message_id(mail: Mail, key: str) -> str:
    return f"<{key}@{parseaddr(mail.sender)[1].rpartition('@')[2]}>"


def chunks(mail: Mail, key: str, files: Sequence[OpenFile]) -> Iterator[bytes]:
    """The message as SMTP's DATA takes it, without the closing dot.

    Django would hold each attachment whole, so it is given a marker in place of the bytes.
    """
    message = EmailMultiAlternatives(
        subject=mail.subject,
        body=mail.text or mail.html,
        from_email=mail.sender,
        to=mail.to,
        cc=mail.cc,
        reply_to=mail.reply_to,
        headers={"Message-ID": message_id(mail, key)},
        alternatives=[(mail.html, "text/html")] if mail.html and mail.text else [],
    )
    if mail.html and not mail.text:
        message.content_subtype = "html"
    marker = secrets.token_hex(16)
    for file in files:
        message.attach(_part(file, marker))
    made: Any = message.message()
    written = made.as_bytes(linesep="\r\n").removesuffix(b"\r\n") + b"\r\n"
    first, *following = re.sub(rb"(?m)^\.", b"..", written).split(marker.encode())
    return _spliced(first, files, following)


def _part(file: OpenFile, marker: str) -> MIMEBase:
    media_type, _, charset = file.type.partition("; charset=")
    if media_type.startswith(("multipart/", "message/")):  # these may not be base64
        media_type = references.BINARY
    part = MIMEBase(*media_type.partition(";")[0].split("/"))
    if charset:
        part.set_param("charset", charset)
    name = file.name if file.name.isascii() else ("utf-8", "", file.name)
    part.add_header("Content-Disposition", "attachment", filename=name)
    part["Content-Transfer-Encoding"] = "base64"
    part.set_payload(marker)
    return part


def _spliced(first: bytes, files: Sequence[OpenFile], following: list[bytes]) -> Iterator[bytes]:
    yield first
    for file, after in zip(files, following, strict=True):
        while chunk := file.content.read(1000 * _LINE_BYTES):
            yield base64.encodebytes(chunk).replace(b"\n", b"\r\n")
        yield after
