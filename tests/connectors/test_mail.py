"""`email.send`."""

from copy import deepcopy

import httpx2
import pytest
from pydantic import create_model

from orchestration.core import actions
from orchestration.core.errors import Invalid
from orchestration.core.models import Connection, Effect
from orchestration.core.outbound import connections
from orchestration.core.outcomes import Outcome, Verdict
from tests.support import servers
from tests.support.certificates import self_signed
from tests.support.definitions import call, get, output
from tests.support.mail_server import DROP, END, HANG, MailServer


@pytest.fixture
def server(engine):
    server = MailServer()
    connections.add_connection(name="mail", url=server.url, allow_private=True, actor=engine.actor)
    yield server
    server.close()


def mail(**more):
    usual = {
        "from": "Shop <shop@example.com>",
        "to": "ann@example.com",
        "subject": "Hi",
        "text": "Hello",
    }
    return call("email.send", "out", connection="mail", **usual | more)


def send(engine, given=None, step=None, **more):
    run = engine.run(given, send=mail(**more) | (step or {}), out=output("{{ steps.send }}"))
    engine.settle()
    return run


def test_data_stays_text_and_adds_no_header(engine, server):
    who = "<b>Zoë</b>\r\nBcc: eve@example.com\n.\n"
    run = send(
        engine,
        {"who": who, "name": "Doe, Zoë", "blank": ""},
        to="{{ input.name }} <zoe@bücher.example>",
        cc="a@example.com, B <b@example.com>",
        bcc=["hidden@example.com", "a@example.com"],
        reply_to="help@example.com",
        subject="For {{ input.who }}",
        text="{{ input.who }}",
        html="<p>{{ input.who }}{{ input.blank }}</p>",
    )
    (message,) = server.messages
    # A long header may be folded before its first word, and the parser keeps that space.
    assert message["Subject"].lstrip() == "For <b>Zoë</b> Bcc: eve@example.com ."
    assert message["Bcc"] is None
    assert message["To"].addresses[0].display_name == "Doe, Zoë"
    assert message.get_body(("plain",)).get_content().split() == who.split()
    assert message.get_body(("html",)).get_content().startswith("<p>&lt;b&gt;Zoë")
    recipients = [
        "zoe@xn--bcher-kva.example",
        "a@example.com",
        "b@example.com",
        "hidden@example.com",
    ]
    key = Effect.objects.get().idempotency_key
    assert engine.output(run) == {
        "message_id": f"<{key}@example.com>",
        "accepted": recipients,
        "refused": [],
    }
    assert message["Message-ID"] == run.output["message_id"]


@pytest.mark.parametrize(
    "to", ["a@example.com\r\nBcc: eve@example.com", "nobody", "", None, 7, "a@example.com> x"]
)
def test_a_bad_address_sends_nothing(engine, server, to):
    run = send(engine, {"to": to}, to="{{ input.to }}")
    assert engine.kinds(run) == ["needs_review"] and not server.lines


@pytest.mark.parametrize(
    ("script", "ends", "delivered"),
    [
        ({"HELLO": ["421 busy", DROP]}, "succeeded", 1),
        ({"MAIL": ["451 later"]}, "succeeded", 1),
        ({"RCPT TO:<ann": ["450 greylisted"]}, "succeeded", 1),
        ({"DATA": [DROP]}, "succeeded", 1),
        ({END: ["452 disk full"]}, "succeeded", 2),
        ({"QUIT": [DROP]}, "succeeded", 1),
        ({"MAIL": ["553 not yours"]}, "needs_review", 0),
        ({"RCPT": ["550 unknown", "550 unknown"]}, "needs_review", 0),
        ({END: ["554 spam"]}, "needs_review", 1),
        ({"EHLO": ["250-hi\r\n250 SIZE 3"]}, "needs_review", 0),
        ({END: [DROP]}, "unknown_outcome", 1),
        ({END: ["what?"]}, "unknown_outcome", 1),
        ({END: [HANG]}, "unknown_outcome", 1),
    ],
)
def test_outcomes(engine, server, script, ends, delivered):
    server.script = script
    timeout = "500ms" if script == {END: [HANG]} else "20s"
    run = send(engine, step={"timeout": timeout}, cc="bob@example.com")
    assert ((engine.kinds(run) or [engine.status(run)]), len(server.messages)) == (
        [ends],
        delivered,
    )
    assert len({each["Message-ID"] for each in server.messages}) <= 1


def test_the_result_names_a_recipient_that_was_refused(engine, server):
    server.script = {"RCPT TO:<bob": ["550 no such user"]}
    result = engine.output(send(engine, cc="bob@example.com"))
    assert result["accepted"] == ["ann@example.com"]
    assert result["refused"] == [
        {"address": "bob@example.com", "code": 550, "message": "no such user"}
    ]


def test_a_server_elsewhere_must_offer_starttls(engine, server, monkeypatch):
    monkeypatch.setattr("ipaddress.IPv4Address.is_loopback", False)
    assert "STARTTLS" in engine.why(send(engine)).cause
    assert [line.split()[0] for line in server.lines] == ["ehlo"]


def test_the_address_guard_holds(engine, server):
    with pytest.raises(Invalid, match="allow-private"):
        connections.add_connection(name="other", url=server.url, actor=engine.actor)
    Connection.objects.filter(name="mail").update(allow_private=False)
    assert "private address" in engine.why(send(engine)).cause and not server.lines


def test_the_checker_knows_mail(engine, server):
    def said(step):
        return " ".join(engine.findings(send=step, out=output(1)))

    assert "error unsafe-retry" in said(mail() | {"idempotent": True})
    assert "Did you mean `from`?" in said(
        call("email.send", "out", connection="mail", frm="a@example.com", subject="x")
    )
    assert "`email.send` cannot use `partner`" in said(
        mail() | {"with": mail()["with"] | {"connection": "partner"}}
    )
    assert "which is a mail server" in said(
        get("/") | {"with": {"connection": "mail"}, "next": "out"}
    )


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("scheme", "option"), [("smtp", "--smtp-require-starttls"), ("smtps", "--smtp-require-tls")]
)
def test_mailpit_gets_a_mail_with_an_attachment(engine, tmp_path, scheme, option):
    pem, content = self_signed(tmp_path / "mail.pem"), b"\r\n.\r\n" + bytes(range(256)) * 5000
    (tmp_path / "users").write_text("shop:only-a-test\n")
    options = [
        "--smtp-tls-cert",
        pem,
        "--smtp-tls-key",
        pem,
        "--smtp-auth-file",
        tmp_path / "users",
        option,
    ]
    with servers.mailpit(tmp_path, *options) as (port, api):
        settings = {
            "url": f"{scheme}://localhost:{port}",
            "allow_private": True,
            "username": "shop",
        }
        trusted = pem.with_suffix(".crt").read_text()
        connections.add_connection(
            name="mail", secret="wrong-one", ca_certificates=trusted, actor=engine.actor, **settings
        )
        assert "SMTP 535" in connections.try_connection(name="mail", actor=engine.actor).detail
        connections.change_connection(name="mail", secret="only-a-test", actor=engine.actor)
        files = [engine.upload(content, "Übersicht 1.pdf"), engine.upload(b"", "empty.txt")]
        run = send(engine, {"files": files}, subject="Grüße", attachments="{{ input.files }}")

        with httpx2.Client(base_url=api, trust_env=False) as client:
            message = client.get("message/latest").json()
            first = message["Attachments"][0]
            assert client.get(f"message/latest/part/{first['PartID']}").content == content
    assert (message["Subject"], first["FileName"], first["ContentType"]) == (
        "Grüße",
        "Übersicht 1.pdf",
        "application/pdf",
    )
    assert f"<{message['MessageID']}>" == engine.output(run)["message_id"]


def test_an_app_that_had_the_name_first_keeps_it(engine, monkeypatch):
    monkeypatch.setattr(actions, "_every", deepcopy(actions._every))
    monkeypatch.setattr(actions, "_public", dict(actions._public))
    own = actions.Action(
        name="email.send",
        description="The app's own.",
        arguments=create_model("Own", to=(str, ...)),
        perform=lambda call: Outcome(Verdict.OK, "Sent", {"by": "the app"}),
        permission="core.use_connection",
    )
    actions.register(own)
    run = engine.run(send=call("email.send", "out", to="x"), out=output("{{ steps.send }}"))
    assert engine.output(run) == {"by": "the app"}


def test_a_missing_comma_does_not_drop_a_recipient(engine, server):
    run = send(engine, {"to": "a@example.com Bob <b@example.com>"}, to="{{ input.to }}")
    assert "is not a mail address" in engine.why(run).cause
