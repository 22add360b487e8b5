"""What a kind of bulk operation must say of itself, and the registry of kinds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from orchestration.core.actors import Actor
from orchestration.core.errors import Refused
from orchestration.core.models import OperationItem
from orchestration.core.util.registry import Registry

Options = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class OperationKind:
    name: str
    permission: str
    noun: str  # what its items are
    # Sets the outcome of each item, in the transaction that stores those. A dry run is rolled back.
    apply: Callable[[Sequence[OperationItem], Options, Actor], None]
    at_once: int = 20  # items in one transaction
    url_of: Callable[[int], str] | None = None  # of an item's target


KINDS = Registry[OperationKind]("kind of operation")


def attempt(item: OperationItem, act: Callable[[], str]) -> None:
    """A refusal takes back only this item's changes. `act` says what it did."""
    try:
        with transaction.atomic():
            item.outcome, item.detail = OperationItem.Outcome.DONE, act()
    except Refused as refusal:
        item.outcome, item.detail, item.run = OperationItem.Outcome.REFUSED, refusal.detail, None
