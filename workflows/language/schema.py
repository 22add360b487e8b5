"""The file format as a JSON Schema, for editors. The checker has the last word."""

from typing import Any

from orchestration.core import actions
from workflows.language import calls, fans, steps, triggers
from workflows.language.definition import ESCALATE, REVIEW

Schema = dict[str, Any]

_TEXT: Schema = {"type": ["string", "number", "boolean"]}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _text(description: str, **more: Any) -> Schema:
    return {**_TEXT, "description": description, **more}


def _duration(description: str) -> Schema:
    return {"type": "string", "description": description, "examples": ["30s", "5m", "2h", "14d"]}


def _count(description: str, most: int) -> Schema:
    return {"type": "integer", "minimum": 1, "maximum": most, "description": description}


def _flag(description: str) -> Schema:
    return {"type": "boolean", "description": description}


def _object(properties: Schema, *required: str, **more: Any) -> Schema:
    closed = {"type": "object", "properties": properties, "additionalProperties": False}
    return closed | ({"required": list(required)} if required else {}) | more


def _keys() -> dict[str, Schema]:
    """Every key that a step or one of its parts can have."""
    condition, way = _text("A condition: true, false or unknown."), _text("The step to go to.")
    retry = {
        "attempts": _count("Counts the first.", 100),
        "delay": _duration("The first pause."),
        "backoff": {"type": "number", "minimum": 1, "description": "Multiplies each pause."},
        "within": _duration("No retry starts later than this after the first attempt."),
    }
    limit = {
        "visits": _count("How often it may be entered.", steps.MAX_VISITS),
        "within": _duration("Of its first entry."),
        "then": _text("Where the run goes once the limit is used up."),
    }
    return {
        **dict.fromkeys(("next", "then", "else", "approved", "rejected", "on_timeout"), way),
        "unknown": _text("The step to go to if data is missing or of the wrong type."),
        "if": condition,
        "switch": {
            "type": "array",
            "minItems": 1,
            "items": _object({"when": condition, "then": way}, "when", "then"),
        },
        "set": {"type": "object", "description": "Names and values to write to `vars`."},
        "call": {"enum": sorted(actions.registered()), "description": "The action."},
        "with": {"type": "object", "description": "The action's arguments."},
        "timeout": _duration("How long to wait."),
        "retry": _object(retry),
        "key": _text("For a call: makes a write happen once. For an event: which one."),
        "idempotent": _flag("The partner honours Idempotency-Key."),
        "verify": _ref("verify"),
        "expect": _text("A condition on `result`. If it is not true, the call has failed."),
        "found": _text("A condition on `result` that says that the write is there."),
        "after": _duration("The time to settle before looking."),
        "fallback": {"type": "array", "items": _ref("fallback")},
        "undo": _ref("undo"),
        "on_failure": _text("`review`, `escalate` or a step.", examples=[REVIEW, ESCALATE]),
        "read": _flag("This POST changes nothing."),
        "soft_errors": {"description": "`off`, or rules for judging a 2xx."},
        "wait": _duration("How long to wait. It may hold {{ }}."),
        "wait_until": _text("The time to wait for, usually as {{ }}."),
        "wait_for": _text("The event's name."),
        "block": _text("What a person must supply."),
        "approve": _text("What a person must decide."),
        "four_eyes": _flag("Whoever started or changed the run cannot approve."),
        "parallel": {"type": "object", "minProperties": 1, "additionalProperties": _ref("body")},
        "for_each": _text("An expression that gives a list. Its element is `item`."),
        "do": _ref("body"),
        "concurrency": _count("How many run at once.", fans.MAX_CONCURRENCY),
        "end": {"enum": ["succeeded", "failed", "cancelled"]},
        "output": {"description": "What the run, branch or item hands back."},
        "reason": _text("Why it ends this way. It may hold {{ }}."),
        "quiet": _flag("This failure alerts nobody."),
        "escalate": _flag("This failure opens an escalation."),
        "limit": _object(limit, *limit),
        "owner": _text("The team that gets its incidents."),
    }


_REQUIRED = {
    "if": ("then", "else", "unknown"),
    "switch": ("else", "unknown"),
    "approve": ("timeout", "approved", "rejected", "on_timeout"),
    "wait_for": ("timeout", "next", "on_timeout"),
    "for_each": ("do", "next"),
    "end": (),
}


def _arguments(action: actions.Action) -> Schema:
    """Names and descriptions only, because any value may be a placeholder."""
    fields = action.arguments.model_fields
    described = {name: {"description": field.description or ""} for name, field in fields.items()}
    needed = [name for name, field in fields.items() if field.is_required()]
    shape = _object(described, *needed, description=action.description)
    return {
        "if": {"properties": {"call": {"const": action.name}}, "required": ["call"]},
        "then": {"properties": {"with": shape}},
    }


def _webhook() -> Schema:
    header = _text("The name of the header.")
    hmac = {
        "header": header,
        "algorithm": {"enum": list(triggers.ALGORITHMS)},
        "encoding": {"enum": list(triggers.ENCODINGS)},
        "prefix": _text("What comes before the signature, such as sha256=."),
    }
    token = {"header": header, "query": _text("The name of the query parameter.")}
    event = {
        "name": _text("The event's name."),
        "key": _text("Which one. It may hold {{ }}."),
        "broadcast": _flag("Every run that is under way may hear it."),
    }
    schemes = [
        {"enum": list(triggers.SENDERS)},
        _object({"hmac": _object(hmac, "header")}, "hmac"),
        _object({"token": _object(token)}, "token"),
    ]
    keys = {
        "webhook": _text("Its name."),
        "scheme": {"oneOf": schemes, "description": "How the sender signs."},
        "when": _text("A condition. If it is false, the delivery is ignored."),
        "id": _text("A {{ }} by which a repeat is known."),
        "event": _object(event, "name", description="Posts this in place of starting a run."),
    }
    return _object(keys, "webhook")


def workflow_schema() -> Schema:
    keys = _keys()

    def part(names: tuple[str, ...], *required: str) -> Schema:
        more = {"allOf": [_ref("arguments")]} if "call" in names else {}
        return _object({name: keys[name] for name in names}, *required, **more)

    kinds = [
        {
            "if": {"required": [name]},
            "then": part((name, *kind.keys, *steps.COMMON_KEYS), *_REQUIRED.get(name, ("next",))),
        }
        for name, kind in steps.KINDS.items()
    ]
    body = {
        "start": _text("The first step."),
        "steps": {"type": "object", "minProperties": 1, "additionalProperties": _ref("step")},
    }
    cron = {
        "cron": _text("Minute, hour, day, month and weekday."),
        "timezone": _text("Such as Europe/Paris. The default is UTC."),
        "missed": {"enum": ["once", "skip"], "description": "What to do after downtime."},
        "input": {"type": "object"},
    }
    top = body | {
        "name": _text("Up to 100 letters, digits, - and _.", pattern="^[A-Za-z0-9_-]{1,100}$"),
        "owner": keys["owner"],
        "description": _TEXT,
        "deadline": _duration("Then the run fails with an escalation. The default is 90d."),
        "input": {"type": "object", "description": "A JSON Schema, checked at the start."},
        "defaults": {"type": "object", "description": "Paths, and values for missing or null."},
        "triggers": {
            "anyOf": [
                {"type": "array", "maxItems": triggers.MOST_TRIGGERS, "items": _ref("trigger")},
                _ref("trigger"),
            ]
        },
    }
    looking = ("call", "with", "read", "soft_errors")
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "opsconsole workflow",
        **_object(top, "name", "owner", "start", "steps"),
        "definitions": {
            "body": _object(body, *body),
            "step": {
                "type": "object",
                "properties": {name: keys[name] for name in steps.KINDS},
                "oneOf": [{"required": [name]} for name in steps.KINDS],
                "allOf": kinds,
            },
            "arguments": {"allOf": [_arguments(each) for each in actions.registered().values()]},
            "verify": part((*looking, "found", "after"), "call", "found"),
            "fallback": part((*looking, "expect"), "call"),
            "undo": part(("call", *calls.UNDO_KEYS), "call"),
            "trigger": {
                "oneOf": [
                    _object(cron, "cron"),
                    _webhook(),
                ]
            },
        },
    }
