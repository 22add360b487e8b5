"""A dictionary of named things that apps add to at start-up."""

from typing import TypeVar

from django.core.exceptions import ImproperlyConfigured

Entry = TypeVar("Entry")


class Registry(dict[str, Entry]):
    """Keeps its entries in the order of adding, and refuses a name that is taken."""

    def __init__(self, noun: str) -> None:
        self.noun = noun

    def add(self, name: str, entry: Entry) -> None:
        if name in self:
            raise ImproperlyConfigured(f"The {self.noun} {name} is registered twice.")
        self[name] = entry
