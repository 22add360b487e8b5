"""Plans the part of a question that asks for one piece of work, a search, a notice or a tool."""

import re
from itertools import pairwise, product
from typing import Any

from orchestration.core.inbox.notify_action import NOTIFY
from orchestration.core.records.kinds import KINDS
from workflows.language.templates import paths_in
from workflows.planner import labels
from workflows.planner.draft import Draft
from workflows.planner.rules.vocabulary import CLAUSES, expanded
from workflows.planner.steps import PLACEHOLDER, CannotPlan, as_literal, map_texts, value_of
from workflows.planner.tools.find import FIND, WHY
from workflows.planner.tools.http_tools import HttpToolSpec
from workflows.planner.tools.search import SEARCH_WEB
from workflows.planner.tools.toolbox import Toolbox
from workflows.planner.wording import language_of


def plan(clause: str, draft: Draft, toolbox: Toolbox) -> bool:
    for spec in (tool.spec for tool in toolbox.tools.values() if tool.spec):
        for phrase in spec.phrases:
            if found := _pattern(phrase).fullmatch(clause):
                _call(spec, found, draft)
                return True
    if found := CLAUSES["search"].fullmatch(clause):
        query = as_literal(next(filter(None, found.groups())).strip('"“”'))
        draft.add(SEARCH_WEB.name, {"query": query})
        return True
    found = CLAUSES["notice"].fullmatch(clause)
    if found and (team := (found[1] or found[3]).lower()) in toolbox.teams:
        message = as_literal(found[2] or "") or _figures(draft, language_of(clause))
        draft.add(NOTIFY.name, {"team": team, "message": message})
        return True
    if CLAUSES["about_one"].match(clause) and len(named := _named_work(clause, toolbox)) == 1:
        tool = toolbox.name_of(WHY if CLAUSES["in_trouble"].search(clause) else FIND)
        draft.figures = draft.latest = [draft.once(tool, map_texts(named[0], as_literal))]
        return True
    return False


def _named_work(clause: str, toolbox: Toolbox) -> list[dict[str, str]]:
    """Each “order 4821”, “buy-3” or known `search` value that could single out a piece of work."""
    site, found = toolbox.site, dict[str, dict[str, str]]()
    nouns = {*site.search_names(), *site.workflows, *(each.removesuffix("s") for each in KINDS)}
    known = {value.lower(): value for value in site.search_values(clause)}
    asks_after = re.search(r"\b(?:wheres?|why|happened)\b", clause, re.IGNORECASE)
    for noun, value in pairwise(["", *CLAUSES["value"].findall(clause)]):
        noun, has_digit = noun.lower() if noun.lower() in nouns else "", re.search("[0-9]", value)
        is_known = value.lower() in known and (len(value) > 2 if has_digit else asks_after)
        is_unique = re.fullmatch(r"(?:buy|sell)-[0-9]+|\S+@\S+", value.lower())
        if is_known or (has_digit and noun) or is_unique:
            named = {"value": known.get(value.lower(), value)} | ({"name": noun} if noun else {})
            found.setdefault(value, named)
    named_so = ((name, CLAUSES[name].search(clause)) for name in ("negotiation", "order"))
    return list(found.values()) or [{"value": m[1], "name": name} for name, m in named_so if m]


def _pattern(phrase: str) -> re.Pattern[str]:
    parts = [
        f"(?P<{paths_in(piece)[0]}>.{{1,200}}?)"
        if odd % 2
        else re.escape(piece).replace(r"\ ", r"\s+")
        for odd, piece in enumerate(PLACEHOLDER.split(phrase.strip(" ?.!")))
    ]
    # Each slot but the last ends where its next words first fit, or four would take minutes.
    first, *slots = [parts[0], *map("".join, zip(parts[1::2], parts[2::2], strict=True))]
    body = "".join([first, *(f"(?>{each})" for each in slots[:-1]), *slots[-1:]])
    return re.compile(expanded("<lead_in>") + body + expanded("<tail>"), re.IGNORECASE)


def _call(spec: HttpToolSpec, found: re.Match[str], draft: Draft) -> None:
    """A read is made for each item of a list. A write is made once, with what was written."""
    options = [
        [_typed(spec, name, each, draft) for each in ([text] if spec.writes else _items(text))]
        for name, text in found.groupdict().items()
    ]
    add = draft.add if spec.writes else draft.once
    calls = (dict(zip(found.groupdict(), each, strict=True)) for each in product(*options))
    draft.figures = draft.latest = [add(spec.name, args) for args in calls]
    for role, words in (("difference", "compare|vs|versus|비교해"), ("total", ""), ("average", "")):
        if draft.figures[1:] and re.search(rf"\b(?:{words or role})", found[0], re.IGNORECASE):
            draft.latest = [draft.combine(role, draft.figures)]


def _items(text: str) -> list[str]:
    marked = CLAUSES["joint"].sub(lambda found: found[1] or "\0", text)
    return list(dict.fromkeys(item for item in marked.split("\0") if item.strip()))


def _typed(spec: HttpToolSpec, name: str, text: str, draft: Draft) -> Any:
    text, kind = text.strip(), spec.arguments[name].type
    if text.lower() in ("it", "that", "the result") and len(draft.latest) == 1:
        return value_of(draft.latest[0])
    if kind == "text":
        return as_literal(text.strip('"“”'))
    if kind == "boolean" and text.lower() in ("true", "yes", "false", "no"):
        return text.lower() in ("true", "yes")
    if kind == "number" and re.fullmatch(r"-?[0-9]{1,12}(\.[0-9]{1,3})?|-?0\.[0-9]{1,15}", text):
        return float(text) if "." in text else int(text)
    form = "a number like 1234.5" if kind == "number" else "yes or no"
    raise CannotPlan(f"The {name} of {spec.name} must be {form}, and not “{text}”.")


def _figures(draft: Draft, language: str) -> str:
    wanted = dict.fromkeys([*draft.figures, *draft.latest])
    if not wanted:
        raise CannotPlan("Say what to tell them, as in “notify ops: the stock is low”.")
    return "\n".join(
        f"{as_literal(labels.label(step, draft.steps, language))}: {value_of(step.id)}"
        for step in draft.steps
        if step.id in wanted
    )
