from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, connections
from django.test.utils import CaptureQueriesContext

from workflows.api import run_batches
from workflows.models import Run

PATH = "/api/v1/runs/batch/"


@pytest.fixture(autouse=True)
def flow(engine):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    engine.publish(top={"input": schema}, first={"set": {"a": 1}, "next": "done"})


def item(n, **more):
    return {"workflow": "flow", "input": {"n": n}, "key": f"k{n}"} | more


def send(api, *items):
    response = api.post(PATH, {"runs": items})
    assert response.status_code == 200, response.text
    return response.json()["results"]


def test_each_key_starts_one_run_however_it_is_repeated(engine, api):
    first = send(api, item(1), item(2), item(1), {"workflow": "flow"})
    again = send(api, item(2), item(3), {"workflow": "flow"})
    assert [each["outcome"] for each in first] == ["started", "started", "repeat", "started"]
    assert (first[2]["id"], again[0]) == (first[0]["id"], first[1] | {"outcome": "repeat"})
    engine.work()
    assert list(Run.objects.values_list("status", flat=True)) == ["succeeded"] * 5
    assert Run.objects.get(pk=again[1]["id"]).input == {"n": 3}


def test_a_key_is_shared_with_the_single_route(api):
    def single(n):
        body = {"workflow": "flow", "input": {"n": n}}
        return api.post("/api/v1/runs/", body, headers={"Idempotency-Key": f"k{n}"}).json()["id"]

    before = single(1)
    ids = [each["id"] for each in send(api, item(1), item(2))]
    assert ([before, single(2)], Run.objects.count()) == (ids, 2)


@pytest.mark.parametrize(
    ("wrong", "code"),
    [
        (item(2, workflow="nonesuch"), "unknown_workflow"),
        (item(2, input={"n": "two"}), "bad_input"),
        (item(2, input=[2]), "bad_input"),
        (item(2, key=2), "bad_idempotency_key"),
        (item(2, key="k" * 256), "bad_idempotency_key"),
        (item(2, inptu={}), "invalid"),
        (item(2, key="k1"), "idempotency_key_reused"),
        ("flow", "invalid"),
        (None, "invalid"),
    ],
)
def test_a_wrong_item_is_refused_alone_and_can_be_mended(api, wrong, code):
    answer = api.post(PATH, {"runs": [item(1), wrong, item(3)]}).json()
    assert [each.get("code") for each in answer["results"]] == [None, code, None]
    assert (answer["refused"], Run.objects.count()) == (1, 2)
    assert send(api, item(2))[0]["outcome"] == "started"


def test_a_refused_items_key_goes_to_the_next_item_with_it(api):
    _, mended = send(api, item(2, input={"n": "two"}), item(2))
    assert mended["outcome"] == "started"


@pytest.mark.parametrize("runs", [[], [item(1)] * 1001, {"workflow": "flow"}])
def test_the_list_has_one_to_a_thousand_items(api, runs):
    assert (api.post(PATH, {"runs": runs}).status_code, Run.objects.count()) == (400, 0)


def test_a_viewer_starts_nothing(api_as, staff):
    assert api_as(staff("viewer")).post(PATH, {"runs": [item(1)]}).status_code == 403


def test_many_take_as_many_statements_as_one(api):
    def statements(numbers):
        with CaptureQueriesContext(connection) as queries:
            send(api, *map(item, numbers))
        return len(queries)

    send(api, item(0))
    assert statements([1]) == statements(range(2, 200))


@pytest.mark.django_db(transaction=True)
def test_rival_requests_in_opposite_orders_start_each_key_once(engine):
    def start(numbers):
        try:
            return run_batches.start([item(n) for n in numbers], engine.actor)["results"]
        finally:
            connections.close_all()

    with ThreadPoolExecutor() as pool:
        up, down = pool.map(start, [range(100), range(99, -1, -1)])
    assert [each["id"] for each in up] == [each["id"] for each in reversed(down)]
    assert Run.objects.count() == 100
