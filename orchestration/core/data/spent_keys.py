"""Erases effects' keys and results, and still keeps those writes from being made twice."""

from collections.abc import Collection, Iterable

from orchestration.core.data import hashes
from orchestration.core.data.hashes import PREFIX
from orchestration.core.models import Effect, EffectState

PURPOSE = "effect keys"


def erase(effects: Iterable[Effect], *, can_recur: bool = True) -> None:
    """For locked effects that are settled. A key that cannot recur need not be recognised."""
    for effect in effects:
        if effect.key.startswith(PREFIX):
            continue
        key = f"{PREFIX}{effect.pk}"
        if can_recur and effect.state == EffectState.APPLIED:
            hashed = PREFIX + hashes.created(PURPOSE)(effect.key)
            if not Effect.objects.filter(connection=effect.connection, key=hashed).exists():
                key = hashed
        effect.key, effect.result, effect.fingerprint = key, None, ""
        effect.save(update_fields=["key", "result", "fingerprint"])


def among(wanted: Collection[Effect]) -> dict[tuple[str, str], Effect]:
    """By connection and key, the erased writes that had the keys of these."""
    if not (wanted and (hasher := hashes.existing(PURPOSE))):
        return {}
    plain = {PREFIX + hasher(each.key): each.key for each in wanted}
    targets = {each.connection for each in wanted}
    found = Effect.objects.filter(connection__in=targets, key__anyof=plain)
    return {(each.connection, plain[each.key]): each for each in found}
