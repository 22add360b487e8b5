"""Reads a list a page at a time: the `pages` argument, and what follows each page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

from orchestration.core.errors import Invalid
from orchestration.core.outbound import http_arguments
from orchestration.core.util import exact_json
from orchestration.core.util.words import counted, describe
from workflows.language import templates
from workflows.language.conditions import Condition
from workflows.language.expressions.expression import Expression
from workflows.language.expressions.functions.registry import ANYTHING, LIST
from workflows.language.expressions.values import Clock, Unknown
from workflows.language.sections import Section
from workflows.language.state.cursor import PagesProgress
from workflows.language.state.position import Position

# httpx's reader of this header cuts a link short at its first semicolon.
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_REL = re.compile(r';\s*rel\s*=\s*("[^"]*"|[^\s;,]+)', re.IGNORECASE)
PAGE_MARK = ",\npage "  # no step's name has a line break
SAMPLE = {"items": [], "pages": 1}
EXAMPLE = "{items: result.body.data, next: result.body.next}"


@dataclass(frozen=True, kw_only=True)
class Pages:
    items: Expression
    next: Expression | None
    query: Mapping[str, Any] | None
    until: Condition | None
    limit: int

    @property
    def paths(self) -> list[str]:
        parts = (self.items, self.next, self.until)
        return [
            *(path for each in parts if each for path in each.paths),
            *templates.paths_in(self.query),
        ]

    def follow(
        self, before: PagesProgress, result: Any, data: Mapping[str, Any], clock: Clock
    ) -> tuple[list[Any], PagesProgress | None]:
        """A page's items, and how to ask for the next one, if there is one.

        Raises Invalid where the list could otherwise come out short.
        """
        number = before.count + 1
        result = {**(result if isinstance(result, dict) else {}), "page": number}
        try:
            if before.count and (status := result.get("status", 200)) >= 300:
                raise Unknown(f"it got HTTP {status}, which only the first page may `accept`")
            items = self.items.evaluate({**data, "result": result}, clock)
            if not isinstance(items, list):
                raise Unknown(f"{self.items.text} is {describe(items)}, and not a list")
            result["count"] = before.items + len(items)
            link, query = self._onward(before, {**data, "result": result}, clock)
        except Unknown as unknown:
            raise Invalid(
                "bad_page", f"Page {number:,} cannot be read: {unknown.sentence}"
            ) from None
        if not (link or query):
            return items, None
        mark = exact_json.fingerprint([link, query])[:12]
        if mark in before.seen:
            raise Invalid("pages_repeat", f"Page {number:,} leads back to a page that was read.")
        if number >= self.limit:
            most = counted(self.limit, "page")
            raise Invalid("too_many_pages", f"The list goes on past its `limit` of {most}.")
        changed = {"count": number, "items": result["count"], "link": link, "query": query}
        return items, before.model_copy(update=changed | {"seen": [*before.seen, mark]})

    def _onward(
        self, before: PagesProgress, data: dict[str, Any], clock: Clock
    ) -> tuple[str, dict[str, Any]]:
        if self.until:
            last = self.until.evaluate(data, clock)
            if last.value is None:
                raise Unknown(f"`until` is unknown: {last.reason}")
            if last.value:
                return "", {}
        if self.query is not None:
            return "", self._next_query(data, clock)
        link = _or_null(self.next, data, clock) if self.next else _link_header(data["result"])
        if not isinstance(link, str | None) and link is not False:
            raise Unknown(f"`next` is {describe(link)}, and not a link", "use `query` for a cursor")
        if not (link := (link or "").strip()):
            if self.until:
                raise Unknown("`until` is false, but there is no link to the next page")
            return "", {}
        # What is relative to the first page is resolved when it is sent.
        is_known = before.link.startswith(("/", "http://", "https://"))
        try:
            return urljoin(before.link, link) if is_known else link, {}
        except ValueError:
            raise Unknown(f"{describe(link)} is not a link") from None

    def _next_query(self, data: dict[str, Any], clock: Clock) -> dict[str, Any]:
        """With no `until`, a cursor that has run out ends the list."""
        try:
            query: dict[str, Any] = templates.render(self.query, data, clock=clock)
        except Unknown as unknown:
            is_cursor = all(path.startswith("result") for path in unknown.paths)
            if self.until or not (unknown.is_missing and is_cursor):
                raise
            return {}
        computed = [
            name for name, each in (self.query or {}).items() if templates.has_placeholder(each)
        ]
        if all(query[name] in (None, "") for name in computed):
            if self.until:
                raise Unknown("`until` is false, but `query` has no value for the next page")
            return {}
        return query


def _or_null(expression: Expression, data: dict[str, Any], clock: Clock) -> Any:
    try:
        return expression.evaluate(data, clock)
    except Unknown as unknown:
        if unknown.is_missing:
            return None
        raise


def _link_header(result: dict[str, Any]) -> str | None:
    headers = result.get("headers")
    written = str(headers.get("link", "")) if isinstance(headers, dict) else ""
    for link, parameters in _LINK.findall(written):
        if (rel := _REL.search(parameters)) and "next" in rel[1].strip('"').lower().split():
            return str(link)
    return None


def for_page(arguments: Mapping[str, Any], progress: PagesProgress | None) -> Mapping[str, Any]:
    """Given the filled-in arguments of the first page."""
    if progress is None or not progress.count:
        return arguments
    if progress.link:  # it has its whole query
        base = arguments.get("url")
        return {
            **arguments,
            "query": {},
            "url": urljoin(base, progress.link) if base else progress.link,
        }
    return {**arguments, "query": {**(arguments.get("query") or {}), **progress.query}}


def keep(at: Position, number: int, items: list[Any]) -> None:
    """Each page is a result of its own until the last has come, so that none is written twice."""
    data = at.data | {"steps": {**at.data["steps"], f"{_prefix(at)}{number}": items}}
    if at.is_too_large(data):
        detail = f"By page {number:,}, the list passes the 4 MB that a run can hold."
        raise Invalid("too_large", f"{detail} Have `items` pick only the fields that are needed.")
    at.data = data


def whole(at: Position, count: int) -> dict[str, Any]:
    kept = [at.data["steps"].get(f"{_prefix(at)}{number + 1}") for number in range(count)]
    return {"items": [item for page in kept for item in page], "pages": count}


def forget(at: Position) -> None:
    at.forget_results({name for name in at.data["steps"] if name.startswith(_prefix(at))})


def _prefix(at: Position) -> str:
    return f"{at.cursor.step}{PAGE_MARK}"


def read_pages(arguments: Section) -> Pages | None:
    section = arguments.section("pages", EXAMPLE)
    if section is None:
        return None
    section.allow(http_arguments.Pages.model_fields, "`pages`")
    section.require("items", "result.body.data")
    items = section.expression("items", "result.body.data", gives=LIST, sees_result=True)
    link = section.expression("next", "result.body.next", gives=ANYTHING, sees_result=True)
    example = '{cursor: "{{ result.body.cursor }}"}'
    query = section.mapping("query", example)
    section.note_templates("query", sees_result=True)
    if "next" in section and "query" in section:
        section.report("query", "`pages` has both `next` and `query`.", "Keep one of them.")
    elif query is not None and not templates.has_placeholder(query):
        message = "This `query` is fixed, so it would ask for the same page each time."
        section.report("query", message, f"Write it like `query: {example}`.")
    until = section.condition("until", sees_result=True)
    limit = section.count("limit", most=http_arguments.MOST_PAGES) or http_arguments.USUAL_PAGES
    return Pages(items=items, next=link, query=query, until=until, limit=limit) if items else None
