"""Reads a workflow's `search`, `concurrency` and `priority`."""

import re

from workflows.language.definition import PRIORITIES, Concurrency
from workflows.language.sections import Section
from workflows.language.spelling import code

MOST_SEARCH_VALUES = 10
MOST_AT_ONCE = 10_000
WHEN_FULL = ("wait", "skip")
_SEARCH_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,39}")


def read_search(workflow: Section) -> dict[str, str]:
    example = '{order: "{{ input.order_id }}"}'
    written = workflow.mapping("search", example) or {}
    if len(written) > MOST_SEARCH_VALUES:
        message = f"`search` has more values than the limit of {MOST_SEARCH_VALUES}."
        workflow.report("search", message, "Keep those that people look runs up by.")
    for name, value in written.items():
        if not _SEARCH_NAME.fullmatch(name):
            message = f"The name {code(name)} must be up to 40 letters, digits, `-` or `_`."
            workflow.report("search", message, "Begin it with a letter.")
        elif not (isinstance(value, str) and "{{" in value):
            message = f"{code(name)} is fixed, so it would be the same for every run."
            workflow.report("search", message, f"Write it like `search: {example}`.")
    workflow.note_templates("search")
    return written


def read_concurrency(workflow: Section) -> Concurrency | None:
    section = workflow.section("concurrency", '{key: "{{ input.customer }}", limit: 1}')
    if section is None:
        return None
    section.allow(("key", "limit", "when_full"), "`concurrency`")
    return Concurrency(
        key=section.template("key", '"{{ input.customer }}"') or "",
        limit=section.count("limit", most=MOST_AT_ONCE) or 1,
        skips=_one_of(section, "when_full", WHEN_FULL) == "skip",
    )


def read_priority(workflow: Section) -> str:
    return _one_of(workflow, "priority", PRIORITIES) or "normal"


def _one_of(section: Section, key: str, choices: tuple[str, ...]) -> str:
    written = (section.text(key, choices[0]) or "").strip().lower()
    if written and written not in choices:
        section.mistyped(key, " or ".join(choices), choices[0])
    return written
