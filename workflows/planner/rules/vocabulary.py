"""Loads `vocabulary.toml` and `grammar.toml`, and defines a word with its possible meanings."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

Meaning = dict[str, str]
VOCABULARY, GRAMMAR = (
    tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))
    for name in ("vocabulary", "grammar")
)


class Word(NamedTuple):
    text: str
    meanings: list[Meaning]

    @property
    def role(self) -> str:
        """The first key of its likeliest meaning, such as `period`."""
        return next(iter(self.meanings[0]))

    @property
    def value(self) -> str:
        return self.meanings[0][self.role]

    def says(self, key: str) -> set[str]:
        return {each[key] for each in self.meanings if key in each}


def meaning_of(written: str, *values: str) -> Meaning:
    """Reads `kind=orders, top={1}, money`, with the values in place of the numbers."""
    parts = (part.partition("=") for part in written.split(", "))
    return {key: value.format(*values) for key, _, value in parts}


@cache
def expanded(pattern: str) -> str:
    """With each `<part>` written out. It is for our own patterns, and never a site's names."""
    parts = VOCABULARY["parts"] | GRAMMAR["parts"]
    return re.sub(r"<(\w+)>", lambda name: expanded(parts[name[1]]), pattern.replace("\n", ""))


CLAUSES = {name: re.compile(expanded(it), re.I) for name, it in VOCABULARY["clauses"].items()}
