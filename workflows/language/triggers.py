"""Reads what a workflow file says about starting: `input`, `defaults` and `triggers`."""

import re
from collections.abc import Mapping
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.outbound.http_arguments import HEADER_NAME
from workflows.language import inputs, polls, schedules, templates
from workflows.language.definition import LONGEST_WAIT, Cron, Poll, Scheme, Webhook, WebhookEvent
from workflows.language.expressions.functions.registry import ANYTHING
from workflows.language.expressions.nodes import Field
from workflows.language.outline import Mention, Reference, WrittenExpression
from workflows.language.paths import split
from workflows.language.sections import Section
from workflows.language.spelling import code, keyword, listed
from workflows.language.steps.wait_for import read_event_name

KEYS = ("webhook", "scheme", "when", "id", "event", "wait")
SENDERS = ("standard", "stripe", "github", "shopify", "slack", "twilio")
ALGORITHMS = ("sha256", "sha1", "sha384", "sha512")
ENCODINGS = ("hex", "base64")
_OTHER_NAMES = {"gitea": "github", "forgejo": "github", "svix": "standard"}
_HMAC = "{hmac: {header: X-Signature}}"
_TOKEN = "{token: {header: X-Token}}"
MOST_TRIGGERS = 20
CRON_KEYS = ("cron", "timezone", "missed", "input")
_SCHEMA = "{type: object, required: [order_id], properties: {order_id: {type: integer}}}"
_TRIGGER = '{cron: "0 9 * * 1-5", timezone: Europe/Paris}'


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
        wait=section.duration("wait", most=LONGEST_WAIT),
    )
    if webhook.wait and (webhook.event or webhook.scheme.name in ("slack", "twilio")):
        why = "it starts no run" if webhook.event else "its sender expects a fixed answer"
        section.report("wait", f"This webhook cannot wait, because {why}.", "Remove `wait`.")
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


def read_schema(section: Section) -> Mapping[str, Any] | None:
    schema = section.mapping("input", _SCHEMA)
    if schema is None:
        return None
    problems = list(inputs.schema_problems(schema, "input schema"))
    for at, message in problems:
        at = (*section.locate("input"), *at)
        fix = f"Write a JSON Schema, like `input: {_SCHEMA}`."
        section.outline.report("invalid", message, fix, at=at, step=None)
    return None if problems else schema


def read_defaults(section: Section) -> dict[str, Any]:
    defaults = {}
    for path, value in (section.mapping("defaults", "{input.priority: normal}") or {}).items():
        at = (*section.locate("defaults"), path)
        try:
            root, *rest = split(path)
        except Invalid:
            root, rest = "", []
        if root not in ("input", "steps") or not rest:
            message = f"{code(path)} is not a field of `input`, or of a step's result."
            fix = "Write it like `input.ticket.priority: normal`."
            section.outline.report("bad-reference", message, fix, at=at, step=None)
        elif value is None or any(templates.texts_in(value)):
            message = f"The default of {code(path)} must be a fixed value, and not null."
            section.outline.report("invalid", message, "Write the value out.", at=at, step=None)
        else:
            defaults[path] = value
            nested = {step.id for body, step in section.outline.places.values() if body.outer}
            if root == "input" or str(rest[0]) not in nested:
                section.outline.references.append(Reference(path, at, None))
            if root == "input":
                field = Field(path, split(path), source=path)
                section.outline.expressions.append(
                    WrittenExpression(field, at, None, ANYTHING, is_in_braces=False)
                )
    return defaults


def read_triggers(
    section: Section, defaults: Mapping[str, Any]
) -> tuple[tuple[Cron, ...], tuple[Poll, ...]]:
    """Returns the schedules and the polls. Webhooks go to the outline."""
    alone = isinstance(section.get("triggers"), dict)
    written = (
        [section.section("triggers", _TRIGGER)] if alone else section.sections("triggers", _TRIGGER)
    )
    if len(written) > MOST_TRIGGERS:
        section.report("triggers", f"There are more than {MOST_TRIGGERS} triggers.", "Remove some.")
        return (), ()
    crons: dict[str, Cron] = {}
    polled: dict[str, Poll] = {}
    for trigger in filter(None, written):
        if "webhook" in trigger.names():
            read_webhook(trigger)
            continue
        if "poll" in trigger.names():
            trigger.allow(polls.KEYS, "a trigger that polls")
            poll = polls.read_poll(trigger, _read_schedule(trigger))
            if poll and polled.setdefault(poll.name, poll) is not poll:
                message = "Two polls read the same place, so their items would be mixed up."
                trigger.report("poll", message, "Give this one a `name`, beside `poll`.")
            continue
        cron = _read_cron(trigger, defaults)
        if cron and crons.setdefault(str(cron.schedule), cron) is not cron:
            trigger.report("cron", "This schedule is written twice.", "Remove one.")
    return tuple(crons.values()), tuple(polled.values())


def _read_cron(section: Section, defaults: Mapping[str, Any]) -> Cron | None:
    section.allow(CRON_KEYS, "a trigger")
    schedule = _read_schedule(section)
    missed = keyword(section.text("missed", "once") or "once")
    if missed not in ("once", "skip"):
        section.mistyped("missed", "`once` or `skip`", "once")
    given = section.mapping("input", "{region: north}") or {}
    if any(templates.texts_in(given)):
        fix = "Read the due time in a step, as `run.scheduled_for`."
        section.report("input", "A trigger's input is fixed, so it cannot hold {{ }}.", fix)
    try:
        inputs.admit(section.outline.input_schema, defaults, given)
    except Invalid as refusal:
        section.report("input", refusal.detail, "Give the trigger an `input` that fits.")
    return Cron(schedule=schedule, catches_up=missed == "once", input=given) if schedule else None


def _read_schedule(section: Section) -> schedules.Schedule | None:
    section.require("cron", '"0 9 * * 1-5"')
    written = (section.text("timezone", "Europe/Paris") or "UTC").strip()
    zone = schedules.zones().get(written.lower().replace(" ", "_"))
    if zone is None:
        known = schedules.zones().values()
        fix = section.outline.speller.advice(written, known, "Use a name such as `Europe/Paris`.")
        section.report("timezone", f"{code(written)} is not a time zone.", fix)
    if (text := section.text("cron", '"0 9 * * 1-5"')) is None:
        return None
    try:
        schedule = schedules.Schedule.of(text, zone or "UTC")
    except Invalid as refusal:
        fix = 'Write minute, hour, day, month and weekday, like `cron: "0 9 * * 1-5"`.'
        section.report("cron", f"{code(text)} is not a schedule. {refusal.detail}", fix)
        return None
    if schedule.names_both_days:
        section.outline.report(
            "either-day",
            f"{code(text)} names days of the month and of the week, and fires on either.",
            "Write * for one of them. For a month's first Monday, write `* * 1#1`.",
            at=section.locate("cron"),
            step=None,
            severity="warning",
        )
    return schedule
