"""What each scope lets a token do. `tests/site` tries every route with each."""

import pytest
from django.core.management import CommandError
from rest_framework.test import APIClient

from tests.site.filling import ROUTER
from tests.support.commands import answer
from tests.support.definitions import ask, child, post, source
from workflows import services


def holder(*scopes, user="admin"):
    token = answer("token", "create", user, "--scope", *scopes)["token"]
    client = APIClient(headers={"Authorization": f"Bearer {token}"})
    client.default_format = "json"
    return client


def test_start_reaches_one_workflow_and_the_runs_of_that_token(engine):
    engine.publish("theirs", pay=post("/pay"))
    engine.publish("mine", call=child("theirs"))
    token, other = holder("start:mine"), holder("start:mine")
    own, foreign = (
        each.post("/api/v1/runs/", {"workflow": "mine"}).data["id"] for each in (token, other)
    )
    engine.work()
    assert token.get(f"/api/v1/runs/{own}/").data["status"] == "succeeded"
    assert [each["id"] for each in token.get("/api/v1/runs/").data["results"]] == [own]
    assert token.get(f"/api/v1/runs/{foreign}/history/").status_code == 403
    mixed = {"runs": [{"workflow": "mine"}, {"workflow": "theirs"}]}
    for path, body in (("runs/", {"workflow": "theirs"}), ("runs/batch/", mixed), ("runs/", [1])):
        assert token.post(f"/api/v1/{path}", body).data["code"] == "out_of_scope"

    services.publish(source=source("renamed", a=ask()), rename_from="mine", actor=engine.actor)
    assert token.post("/api/v1/runs/", {"workflow": "renamed"}).status_code == 201


def test_a_scope_gives_nothing_that_its_user_lacks(engine, staff):
    engine.publish(a=ask())
    token = holder("start:flow", "read", user=staff("viewer").username)
    assert token.post("/api/v1/runs/", {"workflow": "flow"}).data["code"] == "forbidden"


def test_events_and_chat_are_narrowed_by_name(engine, api):
    engine.publish(a=ask())
    for name in ("new", "other"):
        api.post("/api/v1/routers/", {"source": ROUTER.replace('"new"', f'"{name}"')})
    api.post("/api/v1/conversations/c2/messages/", {"router": "other", "text": "hello"})
    token = holder("events:order paid", "chat:new")
    for path, body, status in (
        ("events/", {"name": "order paid"}, 201),
        ("events/", {"name": "order"}, 403),
        ("conversations/c1/messages/", {"router": "new", "text": "hello"}, 200),
        ("conversations/c1/messages/", {"text": "hello again"}, 200),
        ("conversations/c2/messages/", {"router": "new", "text": "hello"}, 403),
        ("conversations/c3/messages/", {"router": "other", "text": "hello"}, 403),
    ):
        assert token.post(f"/api/v1/{path}", body).status_code == status, path
    reads = [token.get(f"/api/v1/conversations/{key}/messages/") for key in ("c1", "c2")]
    assert [each.status_code for each in reads] == [200, 403]
    assert token.get("/api/v1/schema/").status_code == 403


@pytest.mark.parametrize("scope", ["write", "start:", "orders:approve", "", "events:a\nread"])
def test_a_wrong_scope_makes_no_token(admin, scope):
    with pytest.raises(CommandError, match="is not a scope"):
        holder(scope)
    assert answer("token", "list") == []
