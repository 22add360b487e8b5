"""The phrases that a site has made its own: its workflows, `search` values, people and teams."""

import re
from collections.abc import Iterator

from orchestration.core.models import User
from orchestration.core.people import visibility
from orchestration.core.records.kinds import KINDS
from workflows.planner.rules.vocabulary import CLAUSES, VOCABULARY, Meaning, meaning_of
from workflows.planner.site import Site, is_amount


def phrases_in(text: str, site: Site) -> Iterator[tuple[str, Meaning]]:
    """Those that may be in the text, each as a regular expression with its meaning."""
    readers = (_people, _workflows, _names, _search_names, _search_values)
    for form, words, *values in (each for read in readers for each in read(text, site)):
        spelt = " ".join(map(re.escape, re.split(r"[\s_.-]+", words.lower())))
        noun, verb = spelt.removesuffix("s"), spelt.removesuffix("s").removesuffix("ing")
        forms = {"noun": f"{noun}(?:e?s)?", "verb": verb, "past": f"{verb}{verb[-1:]}?e?d"}
        for written, phrases in VOCABULARY["site"][form].items():
            yield phrases.format(name=spelt, **forms), meaning_of(written, words, *values)


def _people(text: str, site: Site) -> Iterator[tuple[str, ...]]:
    names = User.objects.values_list("username", flat=True)
    yield from (("person", name, name) for name in names if name.lower() in text.lower())
    if me := site.actor.user and site.actor.user.username:
        yield from (("person", "I", me), ("person", "me", me), ("asker", "my", me))


def _workflows(text: str, site: Site) -> Iterator[tuple[str, ...]]:
    for name, definition in site.workflows.items():
        *first, last = re.split(r"[_.-]", name.lower())
        yield "workflow", name
        if not first:
            yield "verb", name, name, "0"
        elif last not in site.workflows and f"{last}s" not in site.workflows:
            yield "short_name", last, name, first[0]
        for _, step in definition.every_step():
            if "step" in text.lower() or step.id.lower() in text.lower():
                yield "long_step" if "_" in step.id else "step", step.id
        for proper in re.findall(r"(?<=[a-z] )[A-Z][a-z]+", definition.description):
            yield "noun", f"{proper} {last}", name, "0"  # “Shopify orders”
        summary, does = definition.description.lower().partition(".")[0], CLAUSES["does"]
        for verb, noun in does.findall(summary) if does.match(summary) else ():
            yield "noun", noun, name, "1"
            yield from [("verb", verb, name, "1")] if verb else ()


def _names(text: str, site: Site) -> Iterator[tuple[str, ...]]:
    """Of teams, connections, symbols and accounts, and of every field."""
    kinds = [each for each in KINDS.values() if site.actor.may(each.permission)]
    yield from {("field", name) for kind in kinds for name in (*kind.fields, *kind.names)}
    for argument, named in (each for kind in kinds for each in kind.names.items()):
        known = [] if argument == "workflow" else named.known()
        for name in sorted(filter(None, set(visibility.visible(known, site.actor)))):
            if re.split(r"[\s_.-]", name.lower())[0] in text.lower():
                yield "symbol" if argument == "symbol" else "name", name, argument


def _search_names(text: str, site: Site) -> Iterator[tuple[str, ...]]:
    taken = {each.lower().removesuffix("s") for each in (*site.workflows, *KINDS)}
    for workflow, definition in site.workflows.items():
        for name, template in definition.search.items():
            if is_amount(name) or name.lower().removesuffix("s") in taken:
                yield "amount" if is_amount(name) else "taken", name
                continue
            yield "search_name", name, workflow
            is_said = re.split(r"[_-]", name.lower())[0].removesuffix("s") in text.lower()
            if is_said and not CLAUSES["an_id"].search(template) and site.is_numeric(name):
                yield "number", name


def _search_values(text: str, site: Site) -> Iterator[tuple[str, ...]]:
    for value, names in site.search_values(text).items():
        for name in sorted(names):
            yield "value", f"{name} {value}", name, value
            if len(value) > 2 or not value.isdigit():  # the 3 of “largest 3” is no value
                yield "value", value, name, value
