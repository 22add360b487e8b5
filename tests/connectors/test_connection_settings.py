"""A connection's proxy, certificates, headers and limits, by command and in the console."""

import ssl
from contextlib import closing

import pytest
from django.core.management import CommandError

from orchestration.core.models import Connection
from tests.support import servers
from tests.support.certificates import self_signed
from tests.support.commands import manage
from tests.support.definitions import call, get, output, post
from tests.support.partner import Partner


def change(*options):
    manage("connection", "change", "partner", *options)


@pytest.fixture
def secure(engine, tmp_path):
    """A partner that speaks only TLS, and only to a client with the certificate client.pem."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(self_signed(tmp_path / "server.pem"))
    tls.load_verify_locations(self_signed(tmp_path / "client.pem", "shop").with_suffix(".crt"))
    tls.verify_mode = ssl.CERT_REQUIRED
    with closing(Partner(tls)) as partner:
        change("--url", f"https://localhost:{partner.port}", "--ca-file", tmp_path / "server.crt")
        yield partner


def test_a_call_shows_its_client_certificate(engine, secure, tmp_path):
    with pytest.raises(CommandError, match="The read from partner failed"):
        manage("connection", "test", "partner")
    change("--client-cert", tmp_path / "client.pem")
    assert engine.status(engine.run(pay=post("/pay"))) == "succeeded"
    assert [each.target for each in secure.requests] == ["/pay"]
    assert "PRIVATE KEY" not in str(list(Connection.objects.values()))


@pytest.mark.slow
def test_a_call_goes_through_tinyproxy(engine, partner, tmp_path, monkeypatch):
    with servers.tinyproxy(tmp_path, "BasicAuth shop only-a-test") as port:
        proxy = ["--proxy", f"http://shop@127.0.0.1:{port}", "--proxy-secret-env", "PASSWORD"]
        monkeypatch.setenv("PASSWORD", "wrong-one")
        change(*proxy)
        with pytest.raises(CommandError, match=r"HTTP 40[17]"):
            manage("connection", "test", "partner")
        monkeypatch.setenv("PASSWORD", "only-a-test")
        change(*proxy)
        assert engine.status(engine.run(pay=post("/pay"))) == "succeeded"
    (sent,) = partner.requests
    assert ("tinyproxy" in sent.headers["via"], sent.json) == (True, {"n": 1})
    assert "proxy-authorization" not in sent.headers


@pytest.mark.slow
def test_tls_is_tunnelled_through_tinyproxy(engine, secure, tmp_path):
    with servers.tinyproxy(tmp_path, "LogLevel Connect") as port:
        change("--proxy", f"http://127.0.0.1:{port}", "--client-cert", tmp_path / "client.pem")
        assert engine.status(engine.run(pay=post("/pay"))) == "succeeded"
    assert f"CONNECT localhost:{secure.port}" in (tmp_path / "proxy.log").read_text()
    assert len(secure.sent("/pay")) == 1


def test_the_address_guard_holds_before_the_proxy_is_asked(engine, partner):
    with closing(Partner()) as proxy:
        change("--proxy", proxy.url)
        Connection.objects.update(allow_private=False)
        run = engine.run(read=get("/"))
        assert (engine.kinds(run), proxy.requests, partner.requests) == (["needs_review"], [], [])
    assert "private" in engine.story(run)


def test_fixed_headers_are_sent_unless_the_step_sets_them(engine, partner):
    change("--headers", "Api-Version: 3", "--headers", '{"X-Shop": "a"}')
    engine.run(read=call("http", connection="partner", path="/", headers={"x-shop": "b"}))
    assert {"api-version": "3", "x-shop": "b"}.items() <= partner.requests[0].headers.items()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--max-reply", "17MB"], "from 1 KB to 16 MB"),
        (["--max-reply", "big"], "is not a size"),
        (["--headers", "no colon"], "like `Name: value`"),
        (["--headers", "Host: elsewhere"], "Headers:"),
        (["--proxy", "socks5://127.0.0.1:1"], "must look like http://"),
        (["--also-origin", "https://files.example/a"], "has no path"),
        (["--ledger-table", "keys"], "only a database"),
        (["--url", "smtp://127.0.0.1:1"], "another kind"),
        (["--ca-file", __file__], "certificate"),
    ],
)
def test_a_wrong_setting_is_named_and_changes_nothing(connection, options, said):
    before = list(Connection.objects.values())
    with pytest.raises(CommandError, match=said):
        change(*options)
    assert list(Connection.objects.values()) == before


@pytest.mark.parametrize(
    ("page", "url", "more"),
    [
        ("add-mail", "smtp://127.0.0.1:1", {"username": "shop"}),
        ("add-sql", "postgresql://shop@127.0.0.1:1/erp", {"ledger_table": "writes"}),
    ],
)
def test_the_console_adds_other_kinds_and_shows_no_secret(console, partner, page, url, more):
    given = {"name": "new", "allow_private": "on", "secret": "only-a-test", "breaker_threshold": 10}
    refused = console.post(f"/admin/core/connection/{page}/", given | {"url": partner.url})
    added = console.post(
        f"/admin/core/connection/{page}/", given | more | {"url": url}, follow=True
    )
    assert "That is not the URL of" in refused.text
    assert "Saved the connection new" in added.text
    assert "only-a-test" not in refused.text + added.text


@pytest.mark.slow
def test_localstripe_takes_a_nested_form_and_pages_its_list(engine, monkeypatch):
    def customers(then, **more):
        return call("http", then, connection="partner", path="/v1/customers", **more)

    form = {"email": "{{ item }}", "metadata": {"order": 1, "note": "a&b=é"}, "description": None}
    make = {"start": "make", "steps": {"make": customers("made", method="POST", form=form)}}
    make["steps"]["made"] = {"end": "succeeded"}
    pages = {
        "items": "result.body.data",
        "query": {"starting_after": "{{ result.body.data[-1].id }}"},
        "until": "not result.body.has_more",
    }
    emails = [f"n{number}@example.com" for number in range(5)]
    monkeypatch.setenv("KEY", "sk_test_12345")
    with servers.localstripe() as port:
        change("--url", f"http://127.0.0.1:{port}", "--auth", "bearer", "--secret-env", "KEY")
        run = engine.run(
            {"emails": emails},
            each={"for_each": "input.emails", "do": make, "next": "list"},
            list=customers("out", query={"limit": 2}, pages=pages),
            out=output("{{ steps.list }}"),
        )
    listed = engine.output(run)
    assert (sorted(each["email"] for each in listed["items"]), listed["pages"]) == (emails, 3)
    assert listed["items"][0]["metadata"] == {"order": "1", "note": "a&b=é"}
