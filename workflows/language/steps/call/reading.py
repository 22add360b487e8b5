"""Reads a `call` and its `with`, wherever a file has them: in a step, a poll or `on_end`."""

from typing import Any

from orchestration.core import actions
from orchestration.core.outbound.openapi.arguments import is_api, speaks_http
from orchestration.core.outbound.openapi.operations import Operation
from workflows.language.outline import Mention, RequestOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.spelling import code
from workflows.language.steps.call.pages import read_pages
from workflows.language.steps.call.requests import Request

# Arguments that say how to judge the call, and so read well beside `with` too.
FOLDED = ("read", "soft_errors")


def read_request(section: Section, step: StepOutline, role: str) -> Request | None:
    if role != "call":
        section.require("call", "http")
    name = (section.text("call", "http") or "").strip().lower()
    given = section.mapping("with", "{connection: NAME, path: /items}")
    arguments, action = dict(given or {}), actions.registered().get(name)
    pages, is_paged = None, speaks_http(action) and arguments.pop("pages", None) is not None
    if is_paged:
        written = {"pages": section.get("with")["pages"]}
        pages = read_pages(Section(section.outline, written, section.locate("with"), section.step))
    section.note_templates("with", value=arguments if given is not None else None)
    folded = {}
    for key in [key for key in FOLDED if key in section]:
        if key in arguments:
            message = f"{code(key)} is written both here and under `with`."
            section.report(key, message, "Remove one of the two.")
        arguments[key], folded[key] = section.get(key), section.locate(key)
    expect = (
        section.condition("expect", sees_result=True) if role not in ("verify", "poll") else None
    )
    if not name:
        return None
    operation = _find_operation(section, arguments) if is_api(action) else None
    step.requests.append(
        RequestOutline(
            role=role,
            action=Mention(name, section.locate("call"), step.id),
            arguments=None if given is None and "with" in section else arguments,
            at=section.locate("with"),
            folded=folded,
            operation=operation,
            is_paged=is_paged,
        )
    )
    return Request(
        action=name, arguments=arguments, expect=expect, pages=pages, operation=operation
    )


def _find_operation(section: Section, arguments: dict[str, Any]) -> Operation | None:
    outline, connection = section.outline, str(arguments.get("connection"))
    found = (outline.apis(connection) or {}).get(str(arguments.get("operation")))
    if found:
        outline.operations.setdefault(connection, {})[found.id] = found
    return found
