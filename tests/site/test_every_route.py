"""Every route outside the console, with every method, as every kind of person."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.site import people
from tests.site.calls import call_for, sound_calls
from tests.site.walking import SECRET, every_route, match, text_of, undone

PROBES = {"/healthz", "/readyz"}
SIGNED = {"webhook", "account-events", "chat-updates", "widget-session", "widget-messages"}
# Walked with the console, and in `test_api`: making the schema for each person would be slow.
ELSEWHERE = {"", "api/v1/docs/", "api/v1/schema/"}


def takes_posts(pattern):
    view = pattern.callback
    return "post" in getattr(view, "actions", {}) or pattern.name in (*SIGNED, "mcp")


def knock(client, method, url, body, partners):
    with undone(*partners) as changes:
        if (method, url) == ("POST", "/api/v1/files/"):
            response = client.post(url, {"file": SimpleUploadedFile("a.txt", b"a")})
        else:
            response = client.generic(method, url, json.dumps(body), "application/json")
    # A refusal is logged, and the probe writes a row that it deletes.
    harmless = "core_heartbeat" if url == "/readyz" else "workflows_webhookdelivery"
    changes = [each for each in changes if each != harmless]
    is_fine = response.status_code < 500 or url == "/readyz"
    return response, changes + [f"status {response.status_code}"] * (not is_fine)


@pytest.mark.slow
@pytest.mark.once(on="sqlite")
def test_every_route_as_everyone(everything, staff, partner, talks):
    clients, partners, calls = people.programs(staff), (partner, talks.steam), sound_calls()
    browser = people.browsers(staff)["admin"]
    faults, seen, expected = [], {}, {}
    for route, pattern in every_route().items():
        if route.startswith("admin/") or route in ELSEWHERE:
            continue
        name = pattern.name or route
        url, body = call_for(route, name, calls)
        assert match(url).route == route
        for method in ("HEAD", "OPTIONS", "PUT", "PATCH", "DELETE"):
            if changes := knock(clients["admin"], method, url, body, partners)[1]:
                faults.append(f"{method} {url} changed {changes}")

        if knock(browser, "POST", url, body, partners)[1]:
            faults.append(f"POST {url} takes a session for a token")

        readers, changers = set(), set()
        for person, client in clients.items():
            read, changes = knock(client, "GET", url, body, partners)
            faults += [f"{person}: GET {url} changed {changes}"] * bool(changes)
            readers |= {person} if read.status_code == 200 else set()
            posted, changes = knock(client, "POST", url, body, partners)
            changers |= {person} if changes else set()
            if person == "outsider" and SECRET in text_of(read) + text_of(posted):
                faults.append(f"{url} tells an outsider of private work")
            if (
                person == "outsider"
                and people.is_hidden(name)
                and read.status_code not in (404, 405)
            ):
                faults.append(f"{url} gives an outsider {read.status_code}")
            if person == "stranger" and url not in PROBES:
                assert {read.status_code, posted.status_code} <= {401, 403, 404, 405}, url
        if readers and url not in PROBES:
            seen["GET", url], expected["GET", url] = (
                readers,
                people.who_sees(name) | people.scopes_for("GET", name),
            )
        seen["POST", url] = changers
        acts = takes_posts(pattern) and name not in SIGNED
        expected["POST", url] = (
            people.who_does(name) | people.scopes_for("POST", name) if acts else set()
        )

    faults += [
        f"{call} is for {sorted(expected[call])}, and worked for {sorted(seen[call])}"
        for call in seen
        if seen[call] != expected[call]
    ]
    assert not faults, "\n".join(faults)
