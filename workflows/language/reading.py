"""Reads a workflow file as far as it can be read."""

import re
from typing import Any

from django.utils.text import slugify

from orchestration.core.values import describe
from workflows.language.definition import DEFAULT_DEADLINE, Workflow
from workflows.language.document import SPLIT_IT, Document, read_document
from workflows.language.findings import Finding, Unusable
from workflows.language.outline import Outline
from workflows.language.sections import Section
from workflows.language.spelling import code, keyword
from workflows.language.steps import read_body

MAX_STEPS = 2000

_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
_KEYS = ("name", "owner", "start", "steps", "description", "deadline")
_UNSUPPORTED_KEYS = ("input", "defaults", "triggers")


def read_outline(source: str) -> Outline:
    """Never raises: what is malformed becomes the outline's findings."""
    try:
        document = read_document(source)
        outline = Outline(document=document, findings=_flaws_of(document))
        _read_workflow(Section(outline, _top_level(document), (), None))
    except Unusable as error:
        return Outline(findings=[error.finding])
    return outline


def _flaws_of(document: Document) -> list[Finding]:
    return [
        Finding(
            code="invalid",
            step=str(flaw.at[1]) if flaw.at[1:] and keyword(str(flaw.at[0])) == "steps" else None,
            line=flaw.line,
            message=flaw.message,
            fix=flaw.fix,
        )
        for flaw in document.flaws
    ]


def _top_level(document: Document) -> dict[str, Any]:
    if isinstance(document.value, dict):
        return document.value
    holds = "nothing" if document.value is None else describe(document.value)
    raise Unusable(
        "invalid",
        document.line_of(()),
        f"This is not a workflow: the file holds {holds}.",
        "Write a mapping with `name`, `owner`, `start` and `steps`.",
    )


def _read_workflow(section: Section) -> None:
    outline = section.outline
    section.allow(_KEYS, "a workflow", _UNSUPPORTED_KEYS)
    steps = section.get("steps")
    if isinstance(steps, dict) and len(steps) > MAX_STEPS:
        message = f"The workflow has {len(steps):,} steps, more than the limit of {MAX_STEPS:,}."
        raise Unusable("invalid", section.line("steps"), message, SPLIT_IT)
    name, owner = _read_name(section), _read_owner(section)
    description = section.text("description", "TEXT") if _filled(section, "description") else ""
    outline.deadline = section.duration("deadline") if "deadline" in section else DEFAULT_DEADLINE
    outline.body = body = read_body(section)

    built = {name: step.step for name, step in body.steps.items() if step.step}
    if len(built) < len(body.steps) or any(each.severity == "error" for each in outline.findings):
        return
    if name and owner and body.start and outline.deadline:
        outline.workflow = Workflow(
            name=name,
            owner=owner,
            start=body.start.target,
            steps=built,
            description=description or "",
            deadline=outline.deadline,
        )


def _filled(section: Section, key: str) -> bool:
    return key in section and bool(str(section.get(key)).strip())


def _read_name(section: Section) -> str | None:
    section.require("name", "my-workflow")
    name = section.text("name", "my-workflow")
    if name and not _NAME.fullmatch(name):
        usable = slugify(name)[:100] or "my-workflow"
        message = f"The name {code(name)} must be 1 to 100 letters (A to Z), digits, `-` or `_`."
        section.report("name", message, f"Write it like `name: {usable}`.")
    return name


def _read_owner(section: Section) -> str | None:
    if _filled(section, "owner"):
        return section.team("owner")
    message = "The workflow names no owner, so nobody would be told when a run needs a person."
    section.report("owner", message, "Add `owner: TEAM` at the top.", "no-owner")
    return None
