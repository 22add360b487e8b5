"""Each scheme, against its sender's own library where it has one."""

import hashlib
from base64 import b64encode
from functools import partial
from urllib.parse import urlencode

import pytest
from django.http import QueryDict
from twilio.request_validator import RequestValidator

from tests.support.webhooks import (
    FORM,
    PATH,
    SECRET,
    from_github,
    from_shopify,
    from_slack,
    from_stripe,
    mac,
    standard,
)
from workflows.models import Run

BODY = '{"id": "evt_1", "event_id": "Ev1", "note": "café"}'.encode()
BASE64_SHA1 = {"header": "X-Sig", "algorithm": "SHA-1", "encoding": "base64", "prefix": "sha1 "}
SCHEMES = {
    "standard": ("standard", partial(standard, id="m1"), 201),
    "svix": ("standard", partial(standard, id="m1", prefix="svix"), 201),
    "stripe": ("stripe", from_stripe, 200),
    "github": ("github", from_github, 200),
    "shopify": ("shopify", from_shopify, 200),
    "slack": ("slack", from_slack, 200),
    "hmac": (
        {"hmac": {"header": "X-Sig"}},
        lambda body, secret=SECRET: {"X-Sig": mac(secret, body).hex().upper()},
        200,
    ),
    "hmac with options": (
        {"hmac": BASE64_SHA1},
        lambda body, secret=SECRET: {
            "X-Sig": f"sha1 {b64encode(mac(secret, body, 'sha1')).decode()}"
        },
        200,
    ),
    "token": ({"token": {"header": "X-Key"}}, lambda body, secret=SECRET: {"X-Key": secret}, 200),
}


@pytest.mark.parametrize(("scheme", "sign", "status"), SCHEMES.values(), ids=SCHEMES)
def test_a_signed_delivery_starts_one_run_and_no_other_gets_in(hook, scheme, sign, status):
    hook = hook(scheme=scheme)
    forgeries = [{}, sign(BODY, "whsec_b3RoZXI="), dict.fromkeys(sign(BODY), "é=,t=é,v1=é")]
    assert [hook.post(BODY, each).status_code for each in forgeries] == [401] * 3
    assert [hook.post(BODY, sign(BODY)).status_code for _ in range(2)] == [status] * 2
    assert hook.outcomes() == ["refused", "refused", "refused", "started", "repeat"]
    run = Run.objects.get()
    assert run.input["note"] == "café"
    assert not {SECRET, sign(BODY).get("X-Sig")} & set(run.webhook["headers"].values())


@pytest.mark.parametrize("name", [each for each in SCHEMES if each != "token"])
def test_a_body_that_was_changed_is_refused(hook, name):
    scheme, sign, _ = SCHEMES[name]
    assert hook(scheme=scheme).post(BODY + b" ", sign(BODY)).status_code == 401


@pytest.mark.parametrize("name", ["standard", "stripe", "slack"])
def test_a_signature_lasts_five_minutes(hook, engine, name):
    scheme, sign, status = SCHEMES[name]
    hook, headers = hook(scheme=scheme), sign(BODY)
    engine.later("290s")
    assert hook.post(BODY, headers).status_code == status
    engine.later("20s")
    assert "timestamp" in hook.post(BODY, headers).json()["detail"]


def test_stripe_may_sign_with_two_secrets_while_it_rolls_one(hook):
    old, new = (from_stripe(BODY, each)["Stripe-Signature"] for each in ("whsec_old", SECRET))
    headers = {"Stripe-Signature": f"{old},{new.partition(',')[2]}"}
    assert hook(scheme="stripe").post(BODY, headers).status_code == 200


@pytest.mark.field_fault(25)
def test_a_json_list_starts_a_run(hook):
    hook = hook()
    assert hook.send([{"event": "delivered"}]).status_code == 201
    assert hook.inputs() == [{"items": [{"event": "delivered"}]}]


@pytest.mark.field_fault(25)
def test_slack_gets_its_challenge(hook):
    hook = hook(scheme="slack", when="input.event.type = 'message'")
    answer = hook.send({"type": "url_verification", "challenge": "c-1"}, from_slack)
    assert (answer.json(), hook.outcomes()) == ({"challenge": "c-1"}, ["answered"])


def test_a_slash_command_gets_an_empty_answer(hook):
    hook, body = hook(scheme="slack"), b"command=%2Fship&text=order+7"
    assert hook.post(body, from_slack(body), FORM).content == b""
    hook.post(b"ssl_check=1", from_slack(b"ssl_check=1"), FORM)
    assert hook.inputs() == [{"command": "/ship", "text": "order 7"}]


def test_githubs_ping_starts_nothing_and_its_form_is_unwrapped(hook):
    hook, body = hook(scheme="gitea"), urlencode({"payload": '{"ref": "main"}'}).encode()
    assert hook.send({"zen": "Hi"}, from_github, id="d0", event="ping").status_code == 200
    hook.post(body, from_github(body), FORM)
    assert hook.inputs() == [{"ref": "main"}]


@pytest.mark.parametrize("host", ["ops.example.com", "ops.example.com:443"])
@pytest.mark.parametrize("algorithm", ["HMAC_SHA1", "HMAC_SHA256"])
def test_twilio_signs_the_public_address_and_its_form(hook, settings, host, algorithm):
    settings.OPSCONSOLE_URL = "https://ops.example.com"
    hook, body = hook(scheme="twilio"), "Body=caf%C3%A9+%26+tea&To=b&To=a&Empty="
    url = f"https://{host}{PATH}?line=2"
    headers = {
        "X-Twilio-Signature": RequestValidator(SECRET).compute_signature(
            url, QueryDict(body), algorithm
        ),
        "X-Twilio-Webhooks-Signature-Settings": f"key=k,algorithm={algorithm}",
        "Accept": "text/xml",
    }
    assert hook.post(body, headers, FORM, "?line=3").status_code == 401
    answers = [hook.post(body, headers, FORM, "?line=2") for _ in range(2)]
    assert {(each["Content-Type"], each.text[-11:]) for each in answers} == {
        ("text/xml", "<Response/>")
    }
    assert hook.inputs() == [{"Body": "café & tea", "To": ["b", "a"], "Empty": ""}]
    assert Run.objects.get().webhook["query"] == {"line": "2"}


def test_twilios_json_is_covered_by_its_hash(hook, settings):
    hook, signer = hook(scheme="twilio"), RequestValidator(SECRET)

    def post(body, query):
        signature = signer.compute_signature(settings.OPSCONSOLE_URL + PATH + query, {})
        return hook.post(body, {"X-Twilio-Signature": signature}, query=query).status_code

    query = f"?bodySHA256={hashlib.sha256(BODY).hexdigest()}"
    assert [post(b"{}", query), post(BODY, ""), post(BODY, query)] == [401, 401, 200]


def test_a_token_in_the_address_reaches_no_run(hook):
    hook, query = hook(scheme={"token": {"query": "k"}}), f"?k={SECRET}&shop=north&format=xml"
    assert hook.post(BODY, {}, query="?k=wrong").status_code == 401
    hook.post(
        BODY, {"X-Original-Uri": PATH + query, "Cookie": "a=b", "X-Topic": "paid"}, query=query
    )
    facts = Run.objects.get().webhook
    assert facts["query"] == {"shop": "north", "format": "xml"}
    assert facts["headers"].keys() == {"content-length", "content-type", "x-topic"}


def test_with_no_id_the_same_body_is_a_repeat_for_a_day(hook, engine):
    hook = hook(scheme={"token": {"header": "X-Key"}})
    for pause in ("23h", "2h", "23h", "0s"):
        hook.post(BODY, {"X-Key": SECRET})
        engine.later(pause)
    assert hook.outcomes() == ["started", "repeat", "started", "repeat"]


def test_with_no_body_the_query_tells_deliveries_apart(hook):
    hook = hook(scheme={"token": {"header": "X-Key"}})
    for order in (1, 2, 2):
        hook.post(b"", {"X-Key": SECRET}, query=f"?order={order}")
    assert hook.outcomes() == ["started", "started", "repeat"]


MULTIPART = b'--x\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--x--\r\n'


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        ("application/vnd.api+json; charset=utf-8", b'\xef\xbb\xbf{"a": 1}', {"a": 1}),
        (FORM, b'{"a": 1}', {"a": 1}),
        ("text/plain", b'{"a": 1}', {"a": 1}),
        (FORM, b"a=1&b=x+y", {"a": "1", "b": "x y"}),
        ("multipart/form-data; boundary=x", MULTIPART, {"a": "1"}),
        ("text/xml", b'\n<o id="7"><l>a</l><l>b</l></o>', {"o": {"@id": "7", "l": ["a", "b"]}}),
        ("application/xml", b'<?xml version="1.0" encoding="ISO-8859-1"?><o>\xe9</o>', {"o": "é"}),
        ("text/csv; charset=ISO-8859-1", b"caf\xe9", {"text": "café"}),
        ("application/json", b"", {}),
        ("application/json", rb'{"a": "cut \ud83d"}', {"a": "cut \ufffd"}),
        (f"{FORM}; charset=iso-8859-1", b"a=%E9", {"a": "é"}),
    ],
)
def test_a_body_is_read_by_its_type(hook, content_type, body, expected):
    hook = hook()
    assert hook.post(body, standard(body), content_type).status_code == 201
    assert hook.inputs() == [expected]


@pytest.mark.parametrize(
    ("content_type", "body", "words"),
    [
        ("application/json", b'{"a": ', "not valid JSON"),
        ("application/json", b"5", "must be an object"),
        ("text/plain", b"caf\xe9", "charset"),
        ("text/plain; charset=rot13", b"a", "charset"),
        ("text/plain", b"a\0", "NUL"),
        (FORM, b"a=%ff", "charset"),
        ("text/xml", b'<!DOCTYPE o [<!ENTITY a "b">]><o>&a;</o>', "not XML"),
        (
            "multipart/form-data; boundary=x",
            MULTIPART.replace(b'"a"', b'"a"; filename="f"'),
            "holds a file",
        ),
    ],
)
def test_a_body_that_cannot_be_read_is_kept(hook, content_type, body, words):
    hook = hook()
    assert words in hook.post(body, standard(body), content_type).json()["detail"]
    assert hook.outcomes() == ["kept"]
