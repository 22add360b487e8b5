"""Expression functions for lists and objects."""

from itertools import chain
from typing import Annotated, Any

from orchestration.core.errors import Invalid
from orchestration.core.util.exact_json import as_key
from workflows.language.expressions.comparisons import identity, sort_key
from workflows.language.expressions.functions.registry import (
    BY_TYPE,
    Accepts,
    Objects,
    register,
    whole_number,
)
from workflows.language.expressions.values import BadValue, Scope, in_words, kind_of
from workflows.language.paths import MISSING, follow, split

Truths = Annotated[list[bool], Accepts(("list",), items=BY_TYPE[bool])]


@register("Lists", "any([false, true])", item_cost=2)
def any_(list_: Truths) -> bool:
    """Whether one item is true. It is false for an empty list."""
    return any(list_)


@register("Lists", "all([false, true])", item_cost=2)
def all_(list_: Truths) -> bool:
    """Whether every item is true. It is true for an empty list."""
    return all(list_)


@register("Lists", "sort([{qty: 3}, {qty: 1}], 'qty')", cost=15, item_cost=10)
def sort(scope: Scope, list_: list[Any], field: str = "") -> list[Any]:
    """The list from least to greatest, by its items or by a field. Ties keep their order."""
    keys = sort_keys(_column(list_, field) if field else list_, scope)
    return [list_[index] for index in sorted(range(len(keys)), key=keys.__getitem__)]


def sort_keys(values: list[Any], scope: Scope) -> list[Any]:
    for index, value in enumerate(values):
        if kind_of(value) not in ("number", "text"):
            raise BadValue(f"item {index + 1:,} has {in_words(value)}, which has no order")
        if kind_of(value) != kind_of(values[0]):
            fault = f"{in_words(values[0])} cannot be compared with {in_words(value)}"
            raise BadValue(f"{fault} in item {index + 1:,}")
    return [sort_key(value, scope) for value in values]


@register("Lists", "reverse([1, 2, 3])")
def reverse(list_: list[Any]) -> list[Any]:
    """The list from its end to its start."""
    return list_[::-1]


@register("Lists", "unique(['north', 'south', 'north'])", item_cost=3)
def unique(scope: Scope, list_: list[Any]) -> list[Any]:
    """The list with only the first of any items that are equal."""
    firsts: dict[Any, Any] = {}
    for item in list_:
        firsts.setdefault(identity(item, scope), item)
    return list(firsts.values())


@register("Lists", "flatten([[1], [2, 3]])", item_cost=2)
def flatten(scope: Scope, list_: list[Any]) -> list[Any]:
    """The list with each inner list replaced by its items, one level deep."""
    parts = [item if isinstance(item, list) else [item] for item in list_]
    scope.spend(sum(map(len, parts)))
    return list(chain.from_iterable(parts))


@register("Lists", "concat([1], [2, 3])")
def concat(a: list[Any], *more: list[Any]) -> list[Any]:
    """One list with the items of each list in turn."""
    return list(chain(a, *more))


@register("Lists", "chunks([1, 2, 3], 2)")
def chunks(list_: list[Any], n: Annotated[int, whole_number(1, 10**9)]) -> list[Any]:
    """The list cut into lists of `n` items. The last may be shorter."""
    return [list_[start : start + n] for start in range(0, len(list_), n)]


@register("Lists", "range(3)")
def range_(scope: Scope, n: Annotated[int, whole_number(0, 10**18)]) -> list[Any]:
    """The first `n` whole numbers, starting from 0."""
    scope.spend(n)
    return list(range(n))


@register("Lists", "group_by([{site: 'north', qty: 3}], 'site')", item_cost=8)
def group_by(list_: Objects, field: str) -> dict[str, Any]:
    """An object with a list of the items for each value of the field."""
    groups: dict[str, list[Any]] = {}
    for key, item in zip(_keys(list_, field), list_, strict=True):
        groups.setdefault(key, []).append(item)
    return groups


@register("Lists", "index_by([{sku: 'TEA', qty: 3}], 'sku')", item_cost=8)
def index_by(list_: Objects, field: str) -> dict[str, Any]:
    """An object with the one item for each value of the field. It is unknown if a value repeats."""
    index: dict[str, Any] = {}
    for key, item in zip(_keys(list_, field), list_, strict=True):
        if key in index:
            raise BadValue(f"two items have {in_words(key)} as their {field}", "use group_by")
        index[key] = item
    return index


def _column(items: list[Any], field: str) -> list[Any]:
    """Each item's value for a key, or else for a path such as `address.country`."""
    try:
        segments = split(field)
    except Invalid:
        segments = (field,)
    values = [
        item[field] if isinstance(item, dict) and field in item else follow(item, segments)
        for item in items
    ]
    for index, value in enumerate(values):
        if value is MISSING:
            raise BadValue(f"item {index + 1:,} has no field {field[:60]!r}")
    return values


def _keys(items: list[Any], field: str) -> list[str]:
    values = _column(items, field)
    for index, value in enumerate(values):
        if value is None or isinstance(value, list | dict):
            raise BadValue(f"the {field} of item {index + 1:,} is {in_words(value)}, not a key")
    return [as_key(value) for value in values]


@register("Objects", "keys({a: 1, b: 2})")
def keys(object_: dict[str, Any]) -> list[Any]:
    """The object's keys, in their order."""
    return list(object_)


@register("Objects", "values({a: 1, b: 2})")
def values(object_: dict[str, Any]) -> list[Any]:
    """The object's values, in their order."""
    return list(object_.values())


@register("Objects", "merge({a: 1, b: 2}, {b: 3})")
def merge(a: dict[str, Any], b: dict[str, Any]) -> dict[str, Any]:
    """An object with the keys of both. Where both have a key, `b` wins."""
    return a | b


def _key_set(given: str | list[Any]) -> set[str]:
    return set(BY_TYPE[str].admit_each(given)) if isinstance(given, list) else {given}


@register("Objects", "without({a: 1, b: 2}, ['b'])", item_cost=2)
def without(
    object_: dict[str, Any], keys: Annotated[set[str], Accepts(("list", "text"), _key_set)]
) -> dict[str, Any]:
    """The object without those keys."""
    return {key: value for key, value in object_.items() if key not in keys}
