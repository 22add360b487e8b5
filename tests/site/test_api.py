import io
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connections
from knox.models import AuthToken

from orchestration.core.people import users
from tests.support.definitions import ask, source
from workflows.models import Run

START = {"workflow": "flow", "input": {"n": 1}}


@pytest.fixture(autouse=True)
def flow(engine):
    engine.publish(ask=ask())


def problem(response, status):
    assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json")
    return response.json()


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Bearer wrong", "Bearer a b", "Basic YQ==", "Bearer é"]
)
def test_a_stranger_gets_401(console, header):
    for path in ("runs/", "incidents/1/", "audit/"):
        response = console.get(f"/api/v1/{path}", headers={"Authorization": header})
        assert problem(response, 401)["code"]
        assert response["WWW-Authenticate"] == "Bearer"


def test_tokens_expire_and_are_revoked_one_by_one(engine, api, api_as, clock):
    clock.shift(1)
    other = api_as(engine.actor.user)
    users.revoke_token(token_id=AuthToken.objects.latest("created").token_key, actor=engine.actor)
    assert (api.get("/api/v1/runs/").status_code, other.get("/api/v1/runs/").status_code) == (
        200,
        401,
    )
    clock.shift(91 * 86400)
    assert api.get("/api/v1/runs/").status_code == 401


def test_a_run_from_start_to_finish(engine, api):
    started = api.post("/api/v1/runs/", START)
    assert (started.status_code, started.json()["status"]) == (201, "running")
    path = f"/api/v1/runs/{started.json()['id']}/"
    engine.work()
    why = api.get(f"{path}why/").json()
    assert (why["disposition"], why["step"], why["owner"]) == ("blocked", "ask", "ops")
    (incident,) = api.get("/api/v1/incidents/?status=open&owner=ops").json()["results"]
    assert (incident["subject_type"], incident["actions"]) == ("run", ["resume", "cancel"])

    base = f"/api/v1/incidents/{incident['id']}/"
    assert api.post(f"{base}claim/").json()["assignee"] == "admin"
    assert api.post(f"{base}reassign/", {"user": "lead"}).json()["assignee"] == "lead"
    assert api.post(f"{base}comment/", {"text": "On it"}).json()["comments"][0]["author"] == "admin"
    assert api.post(f"{base}snooze/", {"duration": "1h"}).json()["snoozed_until"]
    resolve = {"action": "resume", "patch": {"input.n": 2}}
    assert api.post(f"{base}resolve/", resolve).json()["status"] == "resolved"
    assert problem(api.post(f"{base}resolve/", resolve), 409)["code"] == "already_resolved"
    engine.work()
    assert [api.get(path).json()[key] for key in ("status", "input")] == ["succeeded", {"n": 2}]
    assert api.get(f"{path}history/").json()["results"][0]["kind"] == "started"
    assert problem(api.post(f"{path}cancel/"), 409)["code"] == "already_finished"
    assert (
        api.get("/api/v1/audit/?event=incident.resolved").json()["results"][0]["channel"] == "api"
    )


def test_bulk_resolution_and_pauses(engine, api):
    run = engine.start()
    engine.work()
    ids = [engine.incident(run).pk, 999_999]
    results = api.post("/api/v1/incidents/resolve/", {"ids": ids, "action": "cancel"}).json()[
        "results"
    ]
    assert [each["result"] for each in results] == ["cancelled", "refused"]
    assert api.post("/api/v1/pauses/", {"scope": "all"}).status_code == 201
    assert api.post("/api/v1/pauses/resume/", {"scope": "all"}).status_code == 200
    assert api.get("/api/v1/pauses/").json()["results"] == []


def test_publishing_refuses_errors_and_unknown_names(api):
    text = source(top={"owner": "opps"}, a={"call": "http", "with": {"connection": "nope"}})
    findings = problem(api.post("/api/v1/workflows/", {"source": text}), 422)["findings"]
    assert {"unknown-team", "unknown-connection", "dead-end"} <= {each["code"] for each in findings}
    assert all(each["line"] and each["fix"] for each in findings)
    good = source("good", a=ask())
    assert api.post("/api/v1/workflows/", {"source": good}).json()["worst_case"]["steps"] == 2
    assert api.get("/api/v1/workflows/good/").json()["source"] == good


@pytest.mark.parametrize(
    ("role", "statuses"),
    [
        ("viewer", [200, 403, 403, 403, 403]),
        ("operator", [200, 201, 403, 201, 200]),
        ("approver", [200, 403, 403, 403, 403]),
        ("author", [200, 201, 201, 403, 403]),
        ("integration", [200, 201, 403, 403, 403]),
    ],
)
def test_roles(engine, api_as, staff, role, statuses):
    incident = engine.incident(engine.run(ask=ask()))
    api = api_as(staff(role))
    responses = [
        api.get("/api/v1/incidents/"),
        api.post("/api/v1/runs/", START),
        api.post("/api/v1/workflows/", {"source": source("new", a=ask())}),
        api.post("/api/v1/pauses/", {"scope": "all"}),
        api.post(f"/api/v1/incidents/{incident.pk}/resolve/", {"action": "resume"}),
    ]
    assert [response.status_code for response in responses] == statuses


def test_a_repeated_post_gets_the_first_answer(api, api_as, staff):
    key = {"Idempotency-Key": "k"}
    first, second = (api.post("/api/v1/runs/", START, headers=key) for _ in range(2))
    assert (second.status_code, second.json(), second["Idempotent-Replayed"]) == (
        201,
        first.json(),
        "true",
    )
    other_body = api.post("/api/v1/runs/", START | {"input": {}}, headers=key)
    assert problem(other_body, 422)["code"] == "idempotency_key_reused"
    assert Run.objects.count() == 1
    api_as(staff("integration")).post("/api/v1/runs/", START, headers=key)
    assert Run.objects.count() == 2


def test_a_repeated_refusal_is_the_same_refusal(engine, api):
    def start():
        return api.post("/api/v1/runs/", {"workflow": "later"}, headers={"Idempotency-Key": "k"})

    first = problem(start(), 422)
    engine.publish("later", ask=ask())
    assert problem(start(), 422) == first


@pytest.mark.django_db(transaction=True)
def test_simultaneous_repeats_start_one_run(engine, api_as):
    clients, together = [api_as(engine.actor.user) for _ in range(6)], threading.Barrier(6)

    def start(api):
        together.wait()
        response = api.post("/api/v1/runs/", START, headers={"Idempotency-Key": "k"})
        connections.close_all()
        return response.json()["id"]

    with ThreadPoolExecutor(6) as pool:
        answers = set(pool.map(start, clients))
    assert answers == {Run.objects.get().pk}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('{"workflow": "flow", "input": {"a": "\\u0000"}}', "input.a holds a NUL"),
        ('{"workflow": "flow", "input": {"a": NaN}}', "input.a is NaN"),
        ('{"workflow": "flow", "inptu": {}}', "inptu: Unknown field"),
        ('{"workflow": "flow", "input": [1]}', "input: Expected a dictionary"),
        ("{}", "workflow: This field is required"),
        ("[]", "Expected a dictionary"),
        ("{", "not valid JSON"),
        pytest.param('{"workflow": "' + "x" * 1_100_000 + '"}', "1 MB", id="too large"),
    ],
)
def test_bad_input_names_its_cause(api, body, words):
    response = api.post("/api/v1/runs/", body, content_type="application/json")
    assert words in problem(response, 400)["detail"]
    assert not Run.objects.exists()


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *(
            (path, 404)
            for path in ("runs/9/", "runs/9/why/", "runs", f"runs/{'9' * 30}/", "nothing/")
        ),
        *(
            (f"runs/?{query}", 400)
            for query in (
                "status=odd",
                "stauts=failed",
                "retrying=banana",
                "workflow=%00",
                "cursor=cD14",
            )
        ),
    ],
)
def test_bad_addresses(api, path, status):
    assert problem(api.get(f"/api/v1/{path}"), status)["detail"]


def test_lists_are_cursor_pages(engine, api, django_assert_max_num_queries):
    ids = [engine.start().pk for _ in range(30)]
    engine.work()
    with django_assert_max_num_queries(7):
        assert len(api.get("/api/v1/incidents/").json()["results"]) == 30
    seen, url = [], "/api/v1/runs/?page_size=12&status=blocked"
    while url:
        with django_assert_max_num_queries(4):
            page = api.get(url).json()
        seen, url = seen + [run["id"] for run in page["results"]], page["next"]
    assert seen == ids[::-1]


def test_the_schema_is_valid_private_and_offline(api, console):
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=io.StringIO())
    start = api.get("/api/v1/schema/?format=json").json()["paths"]["/api/v1/runs/"]["post"]
    assert (start["parameters"][0]["name"], set(start["responses"])) == (
        "Idempotency-Key",
        {"201", "429", "4XX"},
    )
    assert type(console)().get("/api/v1/schema/").status_code == 401
    docs = console.get("/api/v1/docs/")
    assert docs.status_code == 200 and "https://" not in docs.text
