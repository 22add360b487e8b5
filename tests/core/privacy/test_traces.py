"""What erasure takes for a mention, and where it looks."""

import pytest
from django.apps import apps
from django.db import models

from orchestration.core.privacy import erasure
from orchestration.core.privacy.traces import Traces
from tests.support.talks import THEM
from workflows import privacy
from workflows.models import HistoryEntry, OverflowValue, Run, Strand
from workflows.planner.models import Plan
from workflows.planner.privacy import PLAN_FIELDS

TRACES = Traces(["ann@example.com", THEM])

NOT_SEARCHED = {
    "sealed or configured": [
        *("Connection.soft_errors", "Connection.also_origins", "Connection.headers"),
        *("Connection.token_fields", "Connection.ca_certificates", "TokenScopes.names"),
    ],
    "variables and names of steps": ["Variable.value", "Run.env", "Run.first_names"],
    "copies from a run that it restarts, which go with it": ["ReusableResult.data"],
    "from an OpenAPI file": ["ApiDescription.operations", "Version.operations"],
    "references and counts": [
        *("Alert.delivered_routes", "Heartbeat.lanes", "StoredAnswer.about", "Task.progress"),
        *("Account.recent_decisions", "Run.defaulted", "Run.changed_by", "HistoryEntry.scope"),
        *("Position.take_profit", "Order.take_profit", "BulkApproval.digests", "Run.trace"),
    ],
    "of signing in and chat apps, and about no contact": ["CacheEntry.value", "ChatApp.trouble"],
    "items from the market, which go with their owner": ["Inventory.lines"],
}


@pytest.mark.parametrize(
    ("value", "left"),
    [
        ("Mail ANN@example.com.", "Mail [erased]."),
        ("/people/ann%40example.com/", "/people/[erased]/"),
        (f"to%3Dann%40example.com%26id%20{THEM}", "to%3D[erased]%26id%20[erased]"),
        ("邮箱是ann@example.com谢谢", "邮箱是[erased]谢谢"),
        ("ann@example.com으로", "[erased]으로"),
        ("'ann@example.com', _ann@example.com_", "'[erased]', _[erased]_"),
        ("Hi\\nann@example.com-2030", "Hi\\n[erased]-2030"),
        ({"id": int(THEM), THEM: [f"id{THEM}"]}, {"id": "[erased]", "[erased]": ["id[erased]"]}),
    ],
)
def test_an_identifier_is_found_whatever_sets_it_off(value, left):
    assert TRACES.blot(value) == left


@pytest.mark.parametrize(
    "other",
    [
        *(f"{start}ann@example.com" for start in ("jo", "zoë", "jo.", "jo_", "jo__", "jo-", "o'")),
        *("jo+ann@example.com", "jo%2Bann%40example.com"),
        *(f"ann@example.com{end}" for end in (".au", "-mail.org", "munity")),
        *(f"{THEM}0", 7),
    ],
)
def test_a_longer_identifier_is_someone_elses(other):
    assert TRACES.blot(other) == other


def column(model, path):
    *through, name = path.split("__")
    for each in through:
        model = model._meta.get_field(each).related_model
    return f"{model.__name__}.{name}"


def test_every_column_of_free_text_is_searched():
    searches = [
        *((place.rows().model, place.fields) for place in erasure.PLACES.values()),
        (Run, privacy.RUN_FIELDS),
        (HistoryEntry, privacy.HISTORY_FIELDS),
        (Strand, privacy.STRAND_FIELDS),
        (OverflowValue, privacy.OVERFLOW_FIELDS),
        (Plan, PLAN_FIELDS),
    ]
    searched = {column(model, path) for model, paths in searches for path in paths}
    free = {
        column(model, field.name)
        for model in apps.get_models()
        if model.__module__.startswith(("opsconsole.", "orchestration.", "workflows.", "orders."))
        for field in model._meta.local_concrete_fields
        if isinstance(field, models.TextField | models.JSONField)
        and not field.name.startswith("sealed_")
    }
    assert free - searched == {name for names in NOT_SEARCHED.values() for name in names}
