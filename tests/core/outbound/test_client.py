import gzip
import socket
import time
from base64 import b64encode
from datetime import UTC, datetime, timedelta

import pytest

from orchestration.core.errors import Invalid
from orchestration.core.models import AuditEntry, Connection
from orchestration.core.outbound import client, connections
from orchestration.core.outbound.classifier import classify, retry_after
from orchestration.core.outbound.http.addresses import refuse_address
from orchestration.core.outbound.http_arguments import HttpArguments
from tests.support.partner import Partner

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
SECRET = "s3cret/value"


def send(connection, seconds=10, **arguments):
    checked = HttpArguments(connection="partner", **arguments)
    return client.send(connection, checked, deadline=time.monotonic() + seconds)


@pytest.fixture
def change(admin, connection):
    return lambda **settings: connections.change_connection(name="partner", actor=admin, **settings)


@pytest.mark.parametrize(
    ("status", "headers", "body", "read", "write"),
    [
        (200, {}, '{"error": null, "failed": 0, "timeout": 30}', "ok", "ok"),
        (200, {}, '{"ok": false, "error": "no_such_channel"}', "persistent", "persistent"),
        (200, {}, "API timeout", "transient", "unknown"),
        (200, {}, '{"error": "rate limit exceeded"}', "transient", "transient"),
        (302, {}, "", "persistent", "persistent"),
        (303, {}, "", "persistent", "unknown"),
        (401, {}, "", "persistent", "persistent"),
        (402, {}, "", "persistent", "persistent"),
        (408, {}, "", "transient", "transient"),
        (429, {}, "", "transient", "transient"),
        (500, {}, "", "transient", "unknown"),
        (503, {}, "", "transient", "unknown"),
        (503, {"retry-after": "0"}, "", "transient", "transient"),
        (503, {"retry-after": "soon"}, "", "transient", "unknown"),
    ],
)
def test_outcomes(status, headers, body, read, write):
    verdicts = [
        classify(status=status, headers=headers, body=body, writes=writes, now=NOON).verdict
        for writes in (False, True)
    ]
    assert verdicts == [read, write]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("120", 120), ("Tue, 01 Jan 2030 12:05:00 GMT", 300), ("-5", 0), ("1e99", 3650 * 86400)],
)
def test_retry_after(header, seconds):
    assert retry_after(header, NOON) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("address", "by_default", "if_allowed"),
    [
        ("93.184.216.34", True, True),
        *(
            (each, False, True)
            for each in ("127.0.0.1", "10.1.2.3", "100.64.0.1", "::1", "fd00::1")
        ),
        *((each, False, True) for each in ("::ffff:127.0.0.1", "64:ff9b::a00:1", "2002:7f00:1::")),
        *((each, False, False) for each in ("169.254.0.1", "fe80::1", "0.0.0.0", "224.0.0.1")),
    ],
)
def test_which_addresses_may_be_reached(address, by_default, if_allowed):
    assert (not refuse_address(address, allow_private=False)) == by_default
    assert (not refuse_address(address, allow_private=True)) == if_allowed


def test_a_name_is_judged_by_the_address_it_resolves_to(partner):
    outcome = send(Connection(url=f"http://localhost:{partner.port}"))
    assert (outcome.verdict, partner.requests) == ("persistent", [])
    assert "private address" in outcome.detail


def test_a_path_cannot_leave_its_base(connection, partner):
    for path in (f"{partner.url}/x", f"//127.0.0.1:{partner.port}/x", "/a/../b", "/a/%2E%2E/b"):
        assert send(connection, path=path).verdict == "persistent"
    assert partner.requests == []


def test_redirects_are_followed_only_by_reads_within_the_origin(connection, partner):
    other = Partner()
    partner.script("/near", (302, {}, {"Location": "/there"}))
    partner.script("/far", (302, {}, {"Location": other.url}))
    partner.script("/round", (302, {}, {"Location": "/round"}))
    try:
        assert send(connection, path="/near").ok
        for arguments in (
            {"path": "/far"},
            {"path": "/round"},
            {"path": "/near", "method": "POST"},
        ):
            assert send(connection, **arguments).verdict == "persistent"
    finally:
        other.close()
    assert (other.requests, len(partner.sent("/there"))) == ([], 1)


def test_a_write_that_never_left_is_transient(connection, partner):
    assert send(connection, seconds=-1, method="POST").verdict == "transient"
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        connection.url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        assert send(connection, method="POST").verdict == "transient"
    assert partner.requests == []


def test_what_is_sent(change, partner):
    connection = change(url=f"{partner.url}/v1/")
    send(connection, path="a", query={"q": "x&y", "n": [1, True]}, headers={"X-Name": "é"})
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    send(connection, method="put", path="/b", body={"a": "1 2"}, headers=form)
    read, write = partner.requests
    assert read.target == "/v1/a?q=x%26y&n=1&n=true"
    assert (write.method, write.body) == ("PUT", b"a=1+2")


@pytest.mark.parametrize("headers", [{"X-A": "a\r\nX-B: b"}, {"Host": "other"}, {"a b": "c"}])
def test_headers_cannot_be_smuggled(headers):
    with pytest.raises(ValueError, match="headers"):
        HttpArguments(connection="partner", headers=headers)


def test_size_limits(connection, partner):
    partner.script("/big", (200, gzip.compress(b" " * 50_000_000), {"Content-Encoding": "gzip"}))
    assert "1 MB" in send(connection, path="/big").detail
    written = send(connection, path="/big", method="POST")
    assert (written.ok, written.result["body"]) == (True, None)
    assert "dropped" in written.notes[0]
    assert "1 MB" in send(connection, method="POST", body="x" * 1_100_000).detail
    assert len(partner.requests) == 2


def test_soft_error_rules_of_step_and_connection(change, partner):
    partner.script("/", (200, {"ok": False, "error": "nope"}))
    connection = change(soft_errors=[{"contains": "nope", "kind": "transient"}])
    assert send(connection).verdict == "transient"
    assert send(connection, soft_errors=[{"field": "error", "kind": "ok"}]).ok
    assert send(connection, soft_errors="off").ok
    assert send(change(soft_errors="off")).ok


@pytest.mark.parametrize(
    ("settings", "header", "value"),
    [
        ({"auth": "bearer"}, "authorization", f"Bearer {SECRET}"),
        ({"auth": "header", "header": "X-Key"}, "x-key", SECRET),
        (
            {"auth": "basic", "username": "u"},
            "authorization",
            f"Basic {b64encode(f'u:{SECRET}'.encode()).decode()}",
        ),
    ],
)
def test_credentials_are_sent_and_never_kept(change, partner, settings, header, value):
    connection = change(secret=SECRET, **settings)
    partner.script(
        "/", lambda request: (401, {"error": f"bad {request.headers[header]}"}, {"X-Echo": value})
    )
    outcome = send(connection)
    assert partner.requests[0].headers[header] == value
    kept = repr([outcome, list(Connection.objects.values()), list(AuditEntry.objects.values())])
    assert "[secret]" in kept and SECRET not in kept and value not in kept


def test_an_oauth_token_is_reused_and_renewed_when_refused(change, partner):
    connection = change(
        auth="oauth", username="id", token_url=f"{partner.url}/token", scope="a b", secret=SECRET
    )
    partner.script("/token", *((200, {"access_token": token}) for token in ("token-1", "token-2")))
    partner.script("/", (200, {}), (200, {}), (401, {}), (200, {}))
    assert all(send(connection).ok for _ in range(3))
    assert [each.headers["authorization"][-1] for each in partner.sent("/")] == list("1112")
    assert partner.sent("/token")[0].body == b"grant_type=client_credentials&scope=a+b"


@pytest.mark.parametrize(
    ("status", "verdict"), [(500, "transient"), (400, "persistent"), (200, "persistent")]
)
def test_a_write_with_no_oauth_token_was_not_sent(change, partner, status, verdict):
    connection = change(
        auth="oauth", username="id", token_url=f"{partner.url}/token", secret=SECRET
    )
    partner.script("/token", (status, {}))
    assert (send(connection, method="POST").verdict, partner.sent("/")) == (verdict, [])


def test_a_secret_does_not_follow_a_new_address(change, partner):
    change(auth="bearer", secret=SECRET)
    assert change(rate_limit="1/s").sealed_secret
    with pytest.raises(Invalid, match="Give the secret"):
        change(url=f"{partner.url}/other")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"url": "ftp://example.com"}, "must look like"),
        ({"url": "https://user:password@example.com"}, "no password"),
        ({"allow_private": False}, "private address"),
        ({"auth": "basic", "secret": "x"}, "user name"),
        ({"auth": "bearer", "secret": "a\nb"}, "cannot be sent"),
        ({"soft_errors": [{"kind": "ok"}]}, "soft-error rules"),
        ({"breaker_threshold": 0}, "breaker_threshold"),
    ],
)
def test_bad_settings_are_refused(change, settings, words):
    with pytest.raises(Invalid, match=words):
        change(**settings)


def test_a_secret_echoed_with_json_escapes_is_not_kept(change, partner):
    partner.script("/", (401, b'{"error": "bad key abc\\u002Bdef123"}'))
    assert "def123" not in repr(send(change(auth="bearer", secret="abc+def123")))


def test_a_token_urls_retry_after_is_heeded(change, partner):
    connection = change(
        auth="oauth", username="id", token_url=f"{partner.url}/token", secret=SECRET
    )
    partner.script("/token", (403, {}, {"Retry-After": "90"}))
    outcome = send(connection)
    assert (outcome.verdict, outcome.retry_after.total_seconds()) == ("transient", 90)
