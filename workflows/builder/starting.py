"""What a new draft can start from."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from django.utils.text import slugify

from orchestration.core.errors import Invalid
from workflows.builder.text import writing
from workflows.language.loading import load


@dataclass(frozen=True)
class Example:
    name: str
    description: str
    source: str


@cache
def examples() -> dict[str, Example]:
    paths = (each for each in files("workflows").joinpath("examples").iterdir() if each.is_file())
    sources = {path.name: path.read_text("utf-8") for path in paths if path.name.endswith(".yaml")}
    loaded = ((load(sources[name]), sources[name]) for name in sorted(sources))
    return {flow.name: Example(flow.name, flow.description, source) for flow, source in loaded}


def blank(name: str, owner: str) -> str:
    return writing.document({"name": name, "owner": owner, "steps": {}})


def usable_name(typed: str) -> str:
    """“Ticket triage” becomes ticket-triage."""
    is_usable = re.fullmatch("[A-Za-z0-9_-]+", typed)
    if name := typed if is_usable else slugify(typed):
        return name
    raise Invalid("bad_name", "Use letters from A to Z, digits, - or _.")
