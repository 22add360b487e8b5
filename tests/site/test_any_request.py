"""No input gives a 500 or a traceback, and what cannot be stored is refused by its field's name."""

import json
import random
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from urllib.parse import urlencode

import pytest
import schemathesis
from django.core.management import CommandError
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from requests import Request, RequestException
from schemathesis import GenerationMode

from tests.site import filling, people
from tests.site.calls import call_for, sound_calls
from tests.site.walking import (
    EFFORT,
    MARKUP,
    Form,
    asked,
    crawl,
    door,
    every_route,
    match,
    shows_markup,
    undone,
)
from tests.support.commands import manage
from tests.support.talks import signed
from workflows.models import Trigger
from workflows.triggers import services

FORM = "application/x-www-form-urlencoded"
ODD_TEXT = [
    *("NaN", "Infinity", "-1", "1e999", "9" * 30, "9" * 5000, "²", "", "x" * 3000, "a\r\nb: c"),
    *('"\\ud800"', '{"a": "\\u0000"}', '{"a": NaN}', "[" * 2000, "{{", "../..", "%", "\0", MARKUP),
]
READ_NO_BODY = ("secret", "claim", "withdraw", "confirm", "stop", "resume", "remove")
UNSTORABLE = {'"\\u0000"': "NUL", '"\\ud800"': "surrogate", "NaN": "NaN", "-Infinity": "Infinity"}


def queries(pages):
    """Each page that takes a query, with the names that links give it."""
    names = {}
    for url in pages:
        if asked(url):
            names.setdefault(door(url), (url.partition("?")[0], {"q", "page"}))[1].update(
                asked(url)
            )
    return [Form(path, "get", dict.fromkeys(sorted(keys), "")) for path, keys in names.values()]


def faults_of_typing(client, form, name, texts):
    def send(value):
        cookies = deepcopy(client.cookies)
        with undone():
            if form.method == "get":
                return client.get(form.url, {name: value})
            response = client.post(form.url, urlencode(form.data | {name: value}), FORM)
        client.cookies = cookies  # a new session was rolled back with the rest
        return response

    for raw, what in ((b"a\0", "NUL"), (b"\xed\xa0\x80", "lone surrogate")):
        # The builder names them beside the field, as its own tests show.
        if "/builder/" not in form.url and f"“{name}” holds a {what}" not in send(raw).text:
            yield f"{form.url}: {name} takes a {what}"
    for text in texts:
        if (response := send(text)).status_code >= 500 or shows_markup(response):
            yield f"{form.url}: {name}={text[:20]!r} gave {response.status_code}, or markup"


@pytest.mark.slow
@pytest.mark.once(on="postgresql")
@pytest.mark.timeout(900 * EFFORT)
def test_any_typing_in_any_form_or_query(everything, staff, partner):
    client, chance, faults = people.browsers(staff)["admin"], random.Random(12), []
    pages = crawl(client)
    forms = {door(form.url): form for form in filling.forms_of(pages, client, partner)}
    for form in [*forms.values(), *queries(pages)]:
        names = [name for name in form.data if name != "next"] or ["next"]
        for name in chance.sample(names, min(len(names), EFFORT)):
            texts = chance.sample(ODD_TEXT, min(len(ODD_TEXT), EFFORT))
            faults += faults_of_typing(client, form, name, texts)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("/admin/conversations/conversation/a%00/", "The address holds a NUL"),
        ("/admin/login/?next=%ED%A0%80", "“next” holds a lone surrogate"),
        ("/admin/?a%00=1", "“a\ufffd” holds a NUL"),
        ("/api/v1/runs/?workflow=%ED%A0%80", "“workflow” holds a lone surrogate"),
        ("/api/v1/runs/?root=NaN", "root: "),
        pytest.param("/api/v1/runs/?" + "a=1&" * 2000, "more fields than the limit", id="many"),
    ],
)
def test_a_bad_address_is_refused_by_name(api, path, said):
    response = api.get(path)
    assert response.status_code == 400
    assert said in (response.json()["detail"] if "/api/" in path else response.text)


@pytest.mark.slow
def test_no_route_takes_what_cannot_be_stored(everything, staff):
    client, calls = people.programs(staff)["admin"], sound_calls()
    for route, pattern in every_route().items():
        if getattr(pattern.callback, "actions", {}).get("post") not in (None, *READ_NO_BODY):
            if pattern.name == "storedfile-list":  # it takes no JSON
                continue
            url, body = call_for(route, pattern.name, calls)
            field = next(iter(body), "reason")
            for written, what in UNSTORABLE.items():
                text = json.dumps(body | {field: "@"}).replace('"@"', written)
                with undone() as changes:
                    response = client.post(url, text, "application/json")
                assert (response.status_code, changes) == (400, []), url
                assert response.json()["detail"].startswith(field) and what in response.text


@pytest.mark.slow
@pytest.mark.once(on="postgresql")
@pytest.mark.timeout(900 * EFFORT)
def test_schemathesis_finds_no_server_error(everything, staff, talks, engine, record_property):
    client, calls, statuses = people.programs(staff)["admin"], sound_calls(), Counter()
    hook = Trigger.objects.get(kind="webhook").pk
    secrets = {
        "webhook": services.renew_secret(trigger_id=hook, actor=engine.actor)[1],
        "account-events": talks.secrets["front"],
    }
    schema = schemathesis.openapi.from_dict(client.get("/api/v1/schema/?format=json").json())

    def send(case, on_real_work):
        parts = case.as_transport_kwargs(base_url="http://testserver")
        request = Request(**parts).prepare()
        url, body, headers = request.path_url, request.body or b"", dict(request.headers)
        # Made-up ids and names would never get past the first look-up.
        if on_real_work:
            shown = case.operation.path.replace("{order}", "buy-1")
            shown = shown.replace("files/{id}", f"files/{calls['storedfile'][0]}")
            found = match(shown.format_map(Counter()))
            path, sound = call_for(found.route, found.url_name, calls)
            url = "?".join([path, *url.split("?", 1)[1:]])
            if isinstance(case.body, dict):
                body = json.dumps(case.body | sound | dict(list(case.body.items())[-1:])).encode()
            if found.url_name in secrets:
                headers |= signed(secrets[found.url_name], body.decode(errors="replace"))
        kind = headers.pop("Content-Type", "application/json")
        headers = {k: v for k, v in headers.items() if k not in ("Authorization", "Content-Length")}
        with undone():
            return client.generic(case.method, url, body, kind, headers=headers)

    for operation in (each.ok() for each in schema.get_all_operations()):

        @settings(
            max_examples=8 * EFFORT,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of(*map(operation.as_strategy, GenerationMode)), st.integers(0, 3))
        def answers(case, on_real_work):
            with suppress(RequestException):  # it could not be sent
                status = send(case, on_real_work).status_code
                statuses[status] += 1
                assert status < 500

        answers()
    record_property("statuses", dict(statuses))
    assert statuses[200] + statuses[201] > statuses.total() / 10


@pytest.mark.slow
def test_any_argument_of_any_command(everything, partner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calls, chance = sound_calls(), random.Random(12)
    run, order, talk = (calls[name][0] for name in ("run", "order", "negotiation"))
    buy = "--action buy --symbol NEW --chain base --amount 5 --entry-price 1 --scores risk=4"
    lines = [
        *("workflow start flow --input {} --by admin", "workflow export flow --number 1"),
        *(f"workflow show {run}", f"workflow cancel {run} --reason x", f"why run {run}"),
        *("workflow event paid --key 1 --data {}", "trigger off paid --reason x"),
        *("team add night --member lead --lead lead", "team on-call ops approver"),
        *("token create lead --lifetime 1d", "pause --workflow flow --reason x"),
        "connection change partner --rate-limit 5/s --breaker-threshold 3 --soft-errors off",
        *("connection test partner --path /x", "model set small --connection llm"),
        *(f"orders propose-order {buy}", f"orders reject-order --id {order} --by admin --reason x"),
        *("orders post-price --symbol ABC --chain base --price 1", "orders chat --by admin orders"),
        *("orders get-order-history --limit 3", "account change front --owner ops"),
        "orders add-venue signer --connection partner --quote USD --max-price-age 5m",
        f"negotiation start {filling.NEW_CONTACT} --account front --name x",
        *(f"negotiation close {talk} --reason x", "negotiation price Rifle 5 --playbook default"),
        f"file download {calls['storedfile'][0]} --to copy --by admin",
        f"workflow restart {run} --map a=b --patch {{}} --note x --dry-run",
        *("workflow cancel --filter workflow=flow", "variable set LIMIT 5", "workflow archive old"),
        f"operation show {calls['operation'][0]}",
        *("router export desk", "ask 1+1 --by admin --wait 1s --plan-only"),
    ]
    for words in map(str.split, lines):
        with undone():
            assert manage(*words)[0] == 0, words
        for place in range(2, len(words)):
            if words[place].startswith("--"):
                continue
            for text in ["\udcff", *chance.sample(ODD_TEXT, min(2 * EFFORT, len(ODD_TEXT)))]:
                try:
                    with undone():
                        manage(*words[:place], text, *words[place + 1 :])
                except CommandError as refusal:
                    said = str(refusal)
                    assert text != "\udcff" or "surrogate" in said or "argument" in said, words
                else:
                    assert text != "\udcff", words
