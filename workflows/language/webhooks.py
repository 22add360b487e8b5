"""Reads a `webhook` trigger."""

import re

from orchestration.core.outbound.http_arguments import HEADER_NAME
from workflows.language.definition import Scheme, Webhook, WebhookEvent
from workflows.language.outline import Mention
from workflows.language.sections import Section
from workflows.language.spelling import code, keyword, listed
from workflows.language.steps.wait_for import read_event_name

KEYS = ("webhook", "scheme", "when", "id", "event")
SENDERS = ("standard", "stripe", "github", "shopify", "slack", "twilio")
ALGORITHMS = ("sha256", "sha1", "sha384", "sha512")
ENCODINGS = ("hex", "base64")
_OTHER_NAMES = {"gitea": "github", "forgejo": "github", "svix": "standard"}
_HMAC = "{hmac: {header: X-Signature}}"
_TOKEN = "{token: {header: X-Token}}"


def read_webhook(section: Section) -> None:
    """Adds it to the outline."""
    section.allow(KEYS, "a webhook trigger")
    section.require("webhook", "order-paid")
    name, known = section.text("webhook", "order-paid"), section.outline.webhooks
    webhook = Webhook(
        scheme=_read_scheme(section),
        when=section.condition("when"),
        id=_read_id(section),
        event=_read_event(section),
    )
    if name and not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", name):
        message = "A webhook's name is 1 to 100 letters (A to Z), digits, `-` or `_`."
        section.report("webhook", message, "Write it like `webhook: order-paid`.")
    elif name in [each.text for each in known]:
        section.report("webhook", "This webhook is written twice.", "Remove one.")
    elif name:
        known.append(Mention(name, section.locate("webhook"), None))
        section.outline.webhook_settings[name] = webhook


def _read_id(section: Section) -> str | None:
    example = '"{{ input.id }}"'
    template = section.template("id", example)
    if template and "{{" not in template:
        message = "This `id` is fixed, so every delivery after the first would count as a repeat."
        section.report("id", message, f"Write it like `id: {example}`.")
    return template


def _read_event(trigger: Section) -> WebhookEvent | None:
    section = trigger.section("event", '{name: paid, key: "{{ input.id }}"}')
    if section is None:
        return None
    section.allow(("name", "key", "broadcast"), "`event`")
    section.require("name", "paid")
    name = read_event_name(section, "name", "paid", between="deliveries")
    key = section.template("key", '"{{ input.id }}"')
    return WebhookEvent(name=name, key=key or "", broadcast=bool(section.flag("broadcast")))


def _read_scheme(trigger: Section) -> Scheme:
    if not isinstance(trigger.get("scheme"), dict):
        written = keyword(trigger.text("scheme", "stripe") or "standard")
        name = _OTHER_NAMES.get(written, written)
        if name not in SENDERS:
            choice = f"Use {listed([*SENDERS, _HMAC, _TOKEN])}."
            fix = trigger.outline.speller.advice(name, SENDERS, choice)
            trigger.report("scheme", f"{code(name)} is not a scheme as it stands.", fix)
        return Scheme(name=name)
    holder = trigger.section("scheme", _HMAC)
    assert holder is not None
    holder.allow(("hmac", "token"), "`scheme`")
    if ("hmac" in holder) == ("token" in holder):
        fix = f"Write it like `{_HMAC}` or `{_TOKEN}`."
        trigger.report("scheme", "A scheme needs exactly one of `hmac` and `token`.", fix)
    elif section := holder.section("hmac", "{header: X-Signature}"):
        return _read_hmac(section)
    elif section := holder.section("token", "{header: X-Token}"):
        return _read_token(section)
    return Scheme()


def _read_hmac(section: Section) -> Scheme:
    section.allow(("header", "algorithm", "encoding", "prefix"), "`hmac`")
    section.require("header", "X-Signature")
    prefix = section.text("prefix", "sha256=") if section.get("prefix") != "" else ""
    if "{{" in (prefix or ""):
        section.mistyped("prefix", "fixed text", "sha256=")
    return Scheme(
        name="hmac",
        header=_read_name(section, "header", "X-Signature").lower(),
        algorithm=_read_choice(section, "algorithm", ALGORITHMS),
        encoding=_read_choice(section, "encoding", ENCODINGS),
        prefix=prefix or "",
    )


def _read_token(section: Section) -> Scheme:
    section.allow(("header", "query"), "`token`")
    if ("header" in section) == ("query" in section):
        message = "`token` needs exactly one of `header` and `query`."
        section.report(None, message, f"Write it like `{_TOKEN}`.")
    header, query = _read_name(section, "header", "X-Token"), _read_name(section, "query", "token")
    return Scheme(name="token", header=header.lower(), query=query)


def _read_name(section: Section, key: str, example: str) -> str:
    name = (section.text(key, example) or "").strip()
    if name and not HEADER_NAME.fullmatch(name):
        section.mistyped(key, "a plain name", example)
    elif key == "header" and "_" in name:
        message = "Web servers drop a header whose name has an underscore."
        section.report(key, message, "Have the sender use hyphens.")
    return name


def _read_choice(section: Section, key: str, choices: tuple[str, ...]) -> str:
    """The first choice is the default."""
    written = keyword(section.text(key, choices[0]) or choices[0]).replace("_", "")
    if written not in choices:
        fix = section.outline.speller.advice(written, choices, f"Use {listed(choices)}.")
        section.report(key, f"{code(key)} cannot be {code(written)}.", fix)
    return written
