"""Starts many runs in one request, each at most once for its key."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from django.db import transaction
from rest_framework import serializers

from orchestration.core import erased_keys
from orchestration.core.actors import Actor
from orchestration.core.api.base import KEY_REUSED, Input, require_key
from orchestration.core.db import bulk
from orchestration.core.errors import Invalid, Refused
from orchestration.core.models import StoredAnswer
from orchestration.core.util import exact_json
from workflows.engine.runtime import new_runs
from workflows.selectors import find_version

MOST_RUNS = 1000
_FIELDS = ("workflow", "input", "key")
# An item's key is the Idempotency-Key of this request, so either can repeat the other.
_SINGLE = "/api/v1/runs/"


class BatchItemInput(Input):
    workflow = serializers.CharField()
    input = serializers.DictField(required=False)
    key = serializers.CharField(required=False, help_text="This item's idempotency key.")


class BatchInput(Input):
    runs = serializers.ListField(
        min_length=1,
        max_length=MOST_RUNS,
        error_messages={"max_length": f"Send at most {MOST_RUNS:,} in one request."},
    )


class BatchSchema(Input):
    """For the API's description. Items are checked one by one, so that each has its own result."""

    runs = serializers.ListField(child=BatchItemInput(), min_length=1, max_length=MOST_RUNS)


class BatchResultSerializer(serializers.Serializer[Any]):
    outcome = serializers.CharField(help_text="started, repeat or refused.")
    id = serializers.IntegerField(allow_null=True, help_text="The run.")
    code = serializers.CharField(required=False, help_text="Of a refusal.")
    detail = serializers.CharField(required=False)


class BatchResultsSerializer(serializers.Serializer[Any]):
    results = BatchResultSerializer(many=True, help_text="In the order of `runs`.")
    refused = serializers.IntegerField(help_text="How many of them were refused.")


@transaction.atomic
def start(items: Sequence[Any], actor: Actor, traceparent: str = "") -> dict[str, Any]:
    """A refused item stops no other, and leaves its key free."""
    actor.require(new_runs.PERMISSION)
    drafts, refusals, current_version = {}, {}, cache(find_version)
    keys: dict[int, StoredAnswer] = {}
    for index, item in enumerate(items):
        try:
            _require_shape(item)
            if item.get("key") is not None:
                keys[index] = _unsaved_answer(item, actor)
            version, given = current_version(item["workflow"]), item.get("input", {})
            drafts[index] = new_runs.draft(version, given, actor, traceparent=traceparent)
        except Refused as refusal:
            refusals[index] = refusal
    # A repeat is answered as one even if it would be refused by now. Of items that share a key, the
    # first claims it, so those that can start go first.
    order = sorted(keys, key=lambda index: index in refusals)
    claims = dict(
        zip(order, erased_keys.claim_request_keys([keys[at] for at in order]), strict=True)
    )
    repeats = {index: stored for index, (stored, is_first) in claims.items() if not is_first}

    results = {index: _refused(refusal) for index, refusal in refusals.items()}
    new = {index: draft for index, draft in drafts.items() if index not in repeats}
    for index, run in zip(new, new_runs.store(list(new.values())), strict=True):
        results[index] = {"outcome": "started", "id": run.pk}
    _keep_answers({keys[at]: results[at] for at in keys if at not in repeats})
    results |= {index: _repeat(stored, items[index]) for index, stored in repeats.items()}
    ordered = [results[index] for index in range(len(items))]
    return {"results": ordered, "refused": sum(each["id"] is None for each in ordered)}


def _require_shape(item: Any) -> None:
    if not (isinstance(item, dict) and isinstance(item.get("workflow"), str)):
        raise Invalid("invalid", 'Each item is an object, such as {"workflow": "refund"}.')
    if unknown := [name for name in item if name not in _FIELDS]:
        raise Invalid("invalid", f"{unknown[0]}: Unknown field. Use: {', '.join(_FIELDS)}.")
    if item.get("key") is not None:
        require_key(item["key"], "key")


def _request_of(item: Mapping[str, Any]) -> list[Any]:
    return [_SINGLE, {name: value for name, value in item.items() if name != "key"}]


def _unsaved_answer(item: Mapping[str, Any], actor: Actor) -> StoredAnswer:
    assert actor.user is not None
    return StoredAnswer(
        user_id=actor.user.pk,
        key=item["key"],
        fingerprint=exact_json.fingerprint(_request_of(item)),
        about=StoredAnswer.subject_of(_SINGLE),
    )


def _keep_answers(results: Mapping[StoredAnswer, Mapping[str, Any]]) -> None:
    for stored, result in results.items():
        stored.status = 201 if result["id"] else 422
        stored.body = exact_json.dumps({"id": result["id"]} if result["id"] else result)
    bulk.update([each for each in results if each.status == 201], ["status", "body"])
    if unused := [each.pk for each in results if each.status != 201]:
        StoredAnswer.objects.filter(pk__anyof=unused).delete()


def _repeat(stored: StoredAnswer, item: Mapping[str, Any]) -> dict[str, Any]:
    if not exact_json.matches(stored.fingerprint, _request_of(item)):
        return _refused(Invalid("idempotency_key_reused", KEY_REUSED.format("key")))
    first = exact_json.loads(stored.body)
    if stored.status == 201:
        return {"outcome": "repeat", "id": first["id"]}
    return _refused(Refused(first["code"], first["detail"]))


def _refused(refusal: Refused) -> dict[str, Any]:
    return {"outcome": "refused", "id": None, "code": refusal.code, "detail": refusal.detail}
