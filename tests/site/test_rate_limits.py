import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext

from orchestration.core.api import access, problems
from tests.support.commands import manage
from tests.support.definitions import ask
from tests.support.talks import signed
from workflows.models import Run

RUNS = "/api/v1/runs/"


@pytest.fixture(autouse=True)
def low_limits(settings, clock):
    settings.OPSCONSOLE_API_RATE, settings.OPSCONSOLE_STRANGER_RATE = 3, 2


def statuses(client, times, path=RUNS, **how):
    return [client.get(path, **how).status_code for _ in range(times)]


def test_a_token_over_its_limit_is_told_how_long_to_wait(engine, api, api_as, clock):
    clock.shift(20)
    assert statuses(api, 3) == [200] * 3
    refused = api.get(RUNS)
    assert (refused.status_code, refused["Content-Type"]) == (429, problems.CONTENT_TYPE)
    assert (refused.json()["code"], refused["Retry-After"]) == ("rate_limited", "40")
    assert statuses(api_as(engine.actor.user), 1) == [200]
    clock.shift(39)
    assert statuses(api, 1) == [429]
    clock.shift(1)
    assert statuses(api, 1) == [200]


def test_a_limited_post_does_nothing_and_keeps_its_key_usable(engine, api, clock):
    def start():
        return api.post(RUNS, {"workflow": "flow"}, headers={"Idempotency-Key": "once"})

    engine.publish(ask=ask())
    statuses(api, 3)
    assert (start().status_code, Run.objects.count()) == (429, 0)
    clock.shift(60)
    assert (start().status_code, Run.objects.count()) == (201, 1)


def test_forbidden_requests_count(api_as, staff):
    assert statuses(api_as(staff("integration")), 4, "/api/v1/audit/") == [403, 403, 403, 429]


def test_strangers_are_limited_by_address_and_crowd_out_no_token(api, client):
    assert statuses(client, 1) + statuses(client, 1, "/metrics") == [401, 401]
    assert statuses(client, 1, headers={"Authorization": "Bearer wrong"}) == [429]
    assert statuses(client, 1, headers={"X-Forwarded-For": "192.0.2.1"}) == [429]
    assert statuses(client, 1, REMOTE_ADDR="192.0.2.1") == [401]
    assert statuses(api, 1) == statuses(client, 1, "/healthz") == [200]


def test_only_badly_signed_webhooks_are_limited(engine, client):
    def deliver(secret, name="paid"):
        text = json.dumps({"id": 1})
        path, headers = f"/api/v1/hooks/{name}/", signed(secret, text)
        return client.post(path, text, "application/json", headers=headers).status_code

    engine.publish(top={"triggers": [{"webhook": "paid"}]}, ask=ask())
    ours, wrong = manage("trigger", "secret", "paid")[1].strip(), "whsec_d3Jvbmc="
    assert [deliver(wrong), deliver(wrong), deliver(wrong, "nothing")] == [401, 401, 429]
    assert {deliver(ours) for _ in range(5)} == {201}


def test_zero_is_no_limit(settings, api, client):
    settings.OPSCONSOLE_API_RATE = settings.OPSCONSOLE_STRANGER_RATE = 0
    assert (set(statuses(api, 5)), set(statuses(client, 5))) == ({200}, {401})


def test_counting_writes_nothing(api):
    with CaptureQueriesContext(database) as seen:
        statuses(api, 4)
    assert {query["sql"].split()[0] for query in seen} == {"SELECT"}


def test_threads_share_one_exact_count(settings):
    def admitted(_):
        with suppress(problems.TooManyRequests):
            access.count_token("shared")
            return True
        return False

    settings.OPSCONSOLE_API_RATE = 500
    with ThreadPoolExecutor(8) as threads:
        assert sum(threads.map(admitted, range(1000))) == 500


def test_every_route_documents_the_refusal(api):
    paths = api.get("/api/v1/schema/?format=json").json()["paths"]
    refusals = [each["responses"]["429"] for path in paths.values() for each in path.values()]
    assert {(*each["headers"], *each["content"]) for each in refusals} == {
        ("Retry-After", problems.CONTENT_TYPE)
    }
