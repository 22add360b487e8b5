"""Functions of objects."""

from typing import Annotated, Any

from workflows.language.expressions.functions.parameters import BY_TYPE, Accepts
from workflows.language.expressions.functions.registry import register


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
