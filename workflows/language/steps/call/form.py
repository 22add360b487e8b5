"""The builder's form for a `call` step, with a field for each argument of its action."""

from collections.abc import Iterator, Mapping
from typing import Any

from orchestration.core import actions
from orchestration.core.actions import Action
from orchestration.core.outbound import http_arguments
from orchestration.core.outbound.http_arguments import USUAL_PAGES
from orchestration.core.outbound.openapi.arguments import is_api, speaks_http
from workflows.language import form_fields, typed_values
from workflows.language.condition_fields import condition
from workflows.language.definition import CHILD_RUN
from workflows.language.form_fields import TEMPLATE, Field, Group, KnownNames, Part, WayFields
from workflows.language.steps.call.operation_form import operation_fields

Schema = Mapping[str, Any]
_SHOWN_AT_ONCE = 3
_FIRST = ("http", "api", "email.send", "notify", "workflow")
_MAIN = ("query", "body", "input", "text", "params", "schema", "attachments")
_LONG = ("message", "text", "html", "sql", "prompt", "schema")
_OF_AN_OPERATION = ("operation", "params", "body")
_LABELS = {
    "url": "Link",
    "sql": "SQL",
    "html": "HTML",
    "params": "Parameters",
    "save": "Save the reply as a file",
}


def arguments(part: Part, action: Action, site: KnownNames, beside: Part) -> None:
    """`beside` is the call itself, where a file may have written an argument instead."""
    schema = action.arguments.model_json_schema()
    required, properties = schema.get("required", ()), schema.get("properties", {})
    names = {"connection": site.connections_for(action), "team": site.teams}
    names |= {"name": site.workflows} if action.name == CHILD_RUN else {}
    folded = []
    for position, name in enumerate(properties):
        is_main = name in required or position < _SHOWN_AT_ONCE or name in _MAIN
        if is_api(action) and name in _OF_AN_OPERATION:
            if name == "operation":
                operation_fields(part, site)
        elif speaks_http(action) and name == "pages":
            _pages(part)
        elif is_main or part.get(name) is not None:
            asked = _argument(part, name, schema, names.get(name), name in action.literal)
            asked.reshapes |= is_api(action) and name == "connection"  # which has the operations
        else:
            folded.append(name)
    if folded:
        more = part.folded("more", "More arguments")
        for name in folded:
            is_beside = name in ("read", "soft_errors") and beside.get(name) is not None
            holder = Part(more.typing, beside.value, more.group, more.prefix) if is_beside else more
            _argument(holder, name, schema, names.get(name), name in action.literal)


def _argument(part: Part, name: str, schema: Schema, known: Any, is_literal: bool) -> Field:
    own, required = schema["properties"][name], name in schema.get("required", ())
    forms = list(_alternatives(own, schema))
    types = {each.get("type") for each in forms}
    label, default = _LABELS.get(name, name.replace("_", " ").capitalize()), own.get("default")
    usual = "" if default in (None, "", [], {}) else typed_values.show_text(default)
    asked = Field(
        label=label, required=required, help=own.get("description", ""), placeholder=usual
    )
    choices = [value for each in forms for value in each.get("enum", ())]
    if known is not None or (choices and all("enum" in each for each in forms)):
        blank = [] if required else [("", f"{usual} (the default)" if usual else "Not set")]
        listed = sorted(known) if known is not None else map(typed_values.show_text, choices)
        asked.widget, asked.options = "select", [*blank, *((each, each) for each in listed)]
        asked.reshapes = name == "method"  # it decides whether the call writes
        part.bind(name, asked, read=str if types == {"string"} else typed_values.read_value)
    elif types == {"boolean"} and not default:
        part.flag(name, label, asked.help)
    elif types == {"object"} and not (isinstance(part.get(name), str) or name in _LONG):
        form_fields.pairs(part, name, Group(label=label), noun=f"a field to the {label.lower()}")
    elif types == {None}:
        form_fields.data(part, name, label)
    elif types == {"string"} and not isinstance(part.get(name), list):
        asked.computes = "" if is_literal else TEMPLATE
        asked.widget = "long" if name in _LONG else "text"
        part.bind(name, asked)
    else:
        asked.computes = "" if is_literal else TEMPLATE
        asked.widget = "long" if name in _LONG else "text"
        asked.help = asked.help or ("A list in JSON, like `[1, 2]`." if "array" in types else "")
        part.bind(name, asked, show=typed_values.show_value, read=typed_values.read_value)
    return asked


def _pages(part: Part) -> None:
    if not part.optional("pages", "Read every page of a list"):
        return
    with part.section("pages", Group(label="Pages", style="boxed")) as pages:
        help = "An expression on `result`, which is one page."
        pages.bind(
            "items",
            Field(label="A page's items", required=True, placeholder="result.body.data", help=help),
        )
        help = "Leave this and the query empty to follow the `Link` header."
        pages.bind(
            "next", Field(label="The next page's link", placeholder="result.body.next", help=help)
        )
        # There is no page to try its values on.
        query = Group(label="Or its query")
        form_fields.pairs(pages, "query", query, noun="a field to the next query", computes="")
        pages.bind(
            "until", Field(label="It is the last page if", placeholder="not result.body.has_more")
        )
        form_fields.count(pages, "limit", "Pages at most", default=str(USUAL_PAGES))


def _alternatives(own: Schema, root: Schema) -> Iterator[Schema]:
    """Each form that a value may take, null aside."""
    if "$ref" in own:
        yield root["$defs"][own["$ref"].rpartition("/")[2]]
    elif "anyOf" in own:
        for each in own["anyOf"]:
            yield from _alternatives(each, root)
    elif own.get("type") != "null":
        yield own


def call_fields(part: Part, ways: WayFields) -> None:
    site = ways.site
    action = request_fields(part, site)
    written = part.get("with") if isinstance(part.get("with"), dict) else {}
    can_be_in_doubt = action and not action.in_transaction and action.writes(written)
    known = site.apis(str(written.get("connection"))) if is_api(action) else None
    if known and (operation := known.get(str(written.get("operation")))):
        can_be_in_doubt = http_arguments.is_write({**written, "method": operation.method})
    if can_be_in_doubt or any(part.get(key) is not None for key in ("key", "idempotent", "verify")):
        _once(part.within(Group(label="So that it happens only once")), site, has_key=True)
    ways.choose(part, "next")
    ways.on_failure(part)
    is_set = any(part.get(key) is not None for key in ("expect", "fallback", "undo"))
    more = part.folded("call", "Retries, fallbacks and undo", is_open=is_set)
    _patience(more)
    _expect(more)
    for fallback in more.listed(
        "fallback", Group(label="Fallbacks", style="boxes"), noun="a fallback", is_ranked=True
    ):
        request_fields(fallback, site)
        _expect(fallback)
    if more.optional("undo", "Undo it if the run fails later"):
        with more.section("undo", Group(label="Undo", style="boxed")) as undo:
            lone_call_fields(undo, site)


def lone_call_fields(part: Part, site: KnownNames) -> None:
    """For an undo or `on_end`, which leads nowhere."""
    request_fields(part, site)
    _once(part, site, has_key=False)
    _patience(part)
    _expect(part)


def request_fields(part: Part, site: KnownNames) -> actions.Action | None:
    known = actions.registered()
    names = [*(name for name in _FIRST if name in known), *sorted(set(known) - set(_FIRST))]
    asked = Field(
        label="Action",
        widget="select",
        options=[(each, each) for each in names],
        required=True,
        reshapes=True,
    )
    before = part.get("call")
    action = known.get(typed_values.show_text(part.bind("call", asked)).strip().lower())
    if action is None:
        return None
    asked.help = action.description
    with part.section("with", Group()) as given:
        if before != part.get("call"):
            for name in set(given.value) - set(action.argument_fields):
                del given.value[name]
        arguments(given, action, site, beside=part)
    return action


def _once(part: Part, site: KnownNames, *, has_key: bool) -> None:
    if has_key:
        help = "Runs with the same key write once between them."
        asked = Field(
            label="Key", help=help, placeholder="ship-{{ input.order_id }}", computes=TEMPLATE
        )
        part.bind("key", asked)
    help = "Tick it only if the partner's documentation says so. A resend is then safe."
    action = actions.registered().get(str(part.get("call")))
    if not action or action.connection_kind in ("", "http") or part.get("idempotent") is not None:
        part.flag("idempotent", "The partner honours Idempotency-Key", help)
    if part.optional("verify", "Look it up before sending it again"):
        with part.section("verify", Group(label="The look-up", style="boxed")) as verify:
            request_fields(verify, site)
            condition(verify, "found", "It went through if")
            form_fields.duration(verify, "after", "Let it settle for", default="the retry delay")


def _patience(part: Part) -> None:
    form_fields.duration(part, "timeout", "Time for one attempt", default="30s")
    with part.section("retry", Group(label="Retries", style="row")) as retry:
        form_fields.count(retry, "attempts", "Attempts", default="3")
        form_fields.duration(retry, "delay", "First delay", default="30s")
        retry.bind(
            "backoff", Field(label="Delays grow by", placeholder="2"), read=typed_values.read_value
        )
        form_fields.duration(retry, "within", "All within", default="1h")


def _expect(part: Part) -> None:
    if part.optional("expect", "Treat it as failed unless the result passes a test"):
        condition(part, "expect", "The result is good if")
