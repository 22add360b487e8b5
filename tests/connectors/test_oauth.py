"""OAuth with the secret in the body, the code flow, and refresh tokens that work only once."""

import base64
import hashlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.db import connections as databases

from orchestration.core.crypto import encryption
from orchestration.core.models import Connection, OAuthGrant
from orchestration.core.outbound import connections, oauth
from tests.support.definitions import get, post

# A call reads its grant in a thread of its own.
pytestmark = pytest.mark.django_db(transaction=True)

CONNECT, CALLBACK = "/admin/core/connection/partner/connect/", "/admin/core/connection/callback/"


class Issuer:
    """Each refresh token works once, as Xero's and QuickBooks' do."""

    def __init__(self, partner):
        self.partner, self.number, self.gate = partner, 0, lambda: None
        partner.script("/token", self.issue)

    @property
    def forms(self):
        return [dict(parse_qsl(each.body.decode())) for each in self.partner.sent("/token")]

    def issue(self, sent):
        self.gate()
        if self.forms[-1].get("refresh_token") not in (None, f"refresh-{self.number}"):
            return 400, {"error": "invalid_grant"}
        self.number += 1
        tokens = {
            "access_token": f"access-{self.number}",
            "refresh_token": f"refresh-{self.number}",
        }
        return 200, tokens | {"token_type": "Bearer", "expires_in": 3600}


@pytest.fixture
def issuer(partner, monkeypatch):
    monkeypatch.setattr(oauth, "_known", {})
    return Issuer(partner)


def sign_in_by(auth, partner, actor, **more):
    urls = {"token_url": f"{partner.url}/token", "authorize_url": f"{partner.url}/ask?offline=1"}
    given = {"auth": auth, "username": "shop", "secret": "s3cret & more"} | urls | more
    return connections.change_connection(name="partner", actor=actor, **given)


def stored_refresh_token():
    return encryption.unseal(OAuthGrant.objects.get().sealed_refresh_token)


def test_the_secret_and_extra_fields_go_in_the_body(engine, partner, issuer):
    sign_in_by("oauth", partner, engine.actor, client_auth="body", token_fields={"audience": "a b"})
    engine.run(read=get("/me"))
    proof = {"client_id": "shop", "client_secret": "s3cret & more"}
    assert issuer.forms == [{"grant_type": "client_credentials", "audience": "a b"} | proof]
    assert [each.headers.get("authorization") for each in partner.requests] == [
        None,
        "Bearer access-1",
    ]


def test_a_new_refresh_token_is_stored_before_its_access_token_is_used(engine, partner, issuer):
    sign_in_by("oauth-code", partner, engine.actor, refresh_token="refresh-0")
    engine.run(read=get("/me"))
    oauth._known.clear()  # as in another worker
    engine.run(read=get("/me"))
    assert (len(issuer.forms), stored_refresh_token()) == (1, "refresh-1")

    engine.later("1h")
    partner.script("/pay", (401, {}), (201, {}))
    engine.run(read=get("/me"))
    run = engine.run(pay=post("/pay"))
    assert (engine.status(run), stored_refresh_token()) == ("succeeded", "refresh-3")
    assert partner.sent("/pay")[-1].headers["authorization"] == "Bearer access-3"


def test_a_revoked_grant_asks_for_a_person_and_sends_nothing(engine, partner, issuer):
    sign_in_by("oauth-code", partner, engine.actor, refresh_token="revoked")
    run = engine.run(pay=post("/pay"))
    assert "(invalid_grant). Press Connect on partner" in engine.story(run)
    assert (engine.kinds(run), partner.sent("/pay")) == (["needs_review"], [])


def test_one_worker_at_a_time_renews(admin, connection, partner, issuer, monkeypatch):
    saved = sign_in_by("oauth-code", partner, admin, refresh_token="refresh-0")
    saved, waiting = Connection.objects.get(pk=saved.pk), set()
    read_or_lease, all_wait = oauth._read_or_lease, threading.Event()

    def counted(*given):
        found = read_or_lease(*given)
        waiting.add(threading.get_ident())
        if len(waiting) == 4:
            all_wait.set()
        return found

    def ask(_):
        try:
            return oauth.access_token(saved, time.monotonic() + 60)[0]
        finally:
            databases.close_all()

    monkeypatch.setattr(oauth, "_read_or_lease", counted)
    issuer.gate = lambda: all_wait.wait(30)
    with ThreadPoolExecutor(4) as workers:
        assert set(workers.map(ask, range(4))) == {"access-1"}
    assert len(issuer.forms) == 1


def consent(console):
    return dict(parse_qsl(urlsplit(console.get(CONNECT).url).query))


def test_the_code_flow_proves_its_challenge_and_works_once(engine, console, partner, issuer):
    sign_in_by("oauth-code", partner, engine.actor, scope="books")
    asked = consent(console)
    back = {"state": asked["state"], "code": "c1"}
    assert "partner is connected" in console.get(CALLBACK, back, follow=True).text
    assert "used already" in console.get(CALLBACK, back, follow=True).text

    (form,) = issuer.forms
    digest = hashlib.sha256(form["code_verifier"].encode()).digest()
    assert base64.urlsafe_b64encode(digest).decode().rstrip("=") == asked["code_challenge"]
    assert (asked["offline"], asked["scope"]) == ("1", "books")
    assert (form["redirect_uri"], stored_refresh_token()) == (asked["redirect_uri"], "refresh-1")


@pytest.mark.parametrize(
    ("back", "wait", "said"),
    [
        ({"state": "forged", "code": "c"}, "1m", "used already"),
        ({"code": "c"}, "16m", "too old"),
        ({"error": "access_denied"}, "1m", "did not grant access: access_denied"),
    ],
)
def test_a_wrong_answer_connects_nothing(engine, console, partner, issuer, back, wait, said):
    sign_in_by("oauth-code", partner, engine.actor)
    state = consent(console)["state"]
    engine.later(wait)
    assert said in console.get(CALLBACK, {"state": state} | back, follow=True).text
    assert (issuer.forms, OAuthGrant.objects.count()) == ([], 0)


def test_a_grant_never_follows_a_changed_address(engine, partner, issuer):
    sign_in_by("oauth-code", partner, engine.actor, refresh_token="refresh-0")
    connections.change_connection(
        name="partner", token_url=f"{partner.url}/other", actor=engine.actor
    )
    assert "Press Connect" in engine.story(engine.run(read=get("/me")))
    assert partner.requests == []
