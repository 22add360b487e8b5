"""Forms, JSON text, links and accepted statuses."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from orchestration.core.models import Effect
from orchestration.core.outbound import connections
from tests.support.definitions import call, output, request, undo
from tests.support.partner import DROP, Partner

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
NESTED = {
    "amount": 19.9,
    "live": False,
    "gone": None,
    "metadata": {"order": "a&b=é", "none": None},
    "items": [{"price": "p", "tags": ["x"]}],
    "expand": ["a", None, "b"],
}
SHARED = [
    ("amount", "19.9"),
    ("live", "false"),
    ("metadata[order]", "a&b=é"),
    ("items[0][price]", "p"),
]
INDEXED = [*SHARED, ("items[0][tags][0]", "x"), ("expand[0]", "a"), ("expand[1]", "b")]
REPEATED = [*SHARED, ("items[0][tags]", "x"), ("expand", "a"), ("expand", "b")]


@pytest.mark.field_fault(26)
@pytest.mark.parametrize(
    ("arguments", "fields"),
    [
        ({"form": NESTED}, INDEXED),
        ({"form": NESTED, "lists": "repeat"}, REPEATED),
        ({"body": NESTED, "headers": FORM}, REPEATED),
        ({"form": {"ids[]": [1, 2]}}, [("ids[]", "1"), ("ids[]", "2")]),
    ],
)
def test_a_form_nests_in_brackets(engine, partner, arguments, fields):
    engine.run(send=request("POST", "/form", **arguments))
    (sent,) = partner.requests
    assert parse_qsl(sent.body.decode()) == fields
    assert sent.headers["content-type"] == FORM["Content-Type"]


def test_a_query_nests_too_and_repeats_its_lists(engine, partner):
    engine.run(read=request("GET", "/list?fixed=1", query=NESTED))
    assert parse_qsl(urlsplit(partner.requests[0].target).query) == [("fixed", "1"), *REPEATED]


def test_a_key_from_data_cannot_set_another_field(engine, partner):
    send = request("POST", "/form", form={"metadata": "{{ input.notes }}"})
    run = engine.run({"notes": {"a][admin": 1}}, send=send)
    assert "square bracket" in engine.why(run).cause and not partner.requests


@pytest.mark.field_fault(29)
@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ('{"note": "{{ input.text }}"}', {"note": '", "admin": "\\\n'}),
        ('{"a": "\\"", "note": {{ input.text }} }', {"a": '"', "note": '", "admin": "\\\n'}),
        ("[{{ input.n }}, {{ input.list }}, {{ input.none }}]", [1.5, ["x"], None]),
        ('{"list": {{ to_json(input.list) }} }', {"list": ["x"]}),
        ("{{ input.json }}", {"id": 7}),
        ("{{ to_json(input.list) }}", ["x"]),
        ("[{{ input.n }}] says {{ input.text }}", '[1.5] says ", "admin": "\\\n'),
        ("7", "7"),
    ],
)
def test_text_that_is_json_is_sent_as_that_json(engine, partner, written, sent):
    given = {
        "text": '", "admin": "\\\n',
        "n": 1.5,
        "list": ["x"],
        "none": None,
        "json": '{"id": 7}',
    }
    engine.run(given, send=request("POST", "/raw", body=written))
    assert partner.requests[0].json == sent


@pytest.fixture
def elsewhere():
    other = Partner()
    yield other
    other.close()


def follow(engine, link):
    return engine.run(
        {"link": link}, read=call("http", connection="partner", url="{{ input.link }}")
    )


def test_a_link_is_followed_only_where_the_connection_allows(engine, partner, elsewhere):
    settings = {"auth": "bearer", "secret": "secret-token", "headers": {"Api-Version": "3"}}
    connections.change_connection(name="partner", actor=engine.actor, **settings)
    signed = "/a%2Fb?sig=x%2By&b=1"
    follow(engine, partner.url + signed)
    refused = follow(engine, f"{elsewhere.url}/file")
    assert f"--also-origin {elsewhere.url}" in engine.why(refused).cause and not elsewhere.requests

    connections.change_connection(name="partner", actor=engine.actor, also_origins=[elsewhere.url])
    partner.script("/moved", (302, {}, {"Location": f"{elsewhere.url}/moved"}))
    for link in (f"{elsewhere.url}/file", "/moved"):
        assert engine.status(follow(engine, link)) == "succeeded"
    own = partner.requests[0]
    assert (own.target, own.headers["authorization"], own.headers["api-version"]) == (
        signed,
        "Bearer secret-token",
        "3",
    )
    assert len(elsewhere.requests) == 2
    assert not any(
        {"authorization", "api-version"} & each.headers.keys() for each in elsewhere.requests
    )


@pytest.mark.parametrize("link", [None, " ", "http://user:password@127.0.0.1/", "file:///x"])
def test_a_link_that_is_none_is_not_taken_for_the_base_url(engine, partner, link):
    assert engine.status(follow(engine, link)) == "blocked" and not partner.requests


def test_a_key_in_the_query_is_sent_once_and_never_stored(engine, partner):
    key = {"auth": "query", "header": "api_key", "secret": "s3cret/key"}
    connections.change_connection(name="partner", actor=engine.actor, **key)
    partner.script("/list", lambda sent: (200, {"self": sent.target}))
    run = follow(engine, "/list?api_key=old&sig=a%20b")
    assert partner.requests[0].target == "/list?sig=a%20b&api_key=s3cret%2Fkey"
    assert "s3cret" not in f"{run.trunk.results} {engine.story(run)}"


def test_an_accepted_status_is_a_result(engine, partner):
    partner.script("/item", (404, {"error": "no such item"}))
    run = engine.run(
        read=request("GET", "/item", "out", accept=[404]), out=output("{{ steps.read }}")
    )
    assert (engine.output(run)["status"], run.output["body"]) == (404, {"error": "no such item"})


def test_a_write_that_was_declined_is_not_undone_and_frees_its_key(engine, partner):
    partner.script("/make", (409, {}), (201, {}))
    make = request("POST", "/make", "lost", accept=[409]) | {"key": "k", "undo": undo("/unmake")}
    engine.run(make=make)
    assert not partner.sent("/unmake") and Effect.objects.get().state == "not_applied"
    engine.run(make=make)
    first, second = partner.sent("/make")
    assert first.key != second.key and len(partner.sent("/unmake")) == 1


@pytest.mark.parametrize(("method", "status"), [("POST", "blocked"), ("DELETE", "succeeded")])
def test_accepting_the_refusal_of_a_resend_does_not_hide_the_first_send(
    engine, partner, method, status
):
    partner.script("/item", DROP, (404, {}))
    run = engine.run(send=request(method, "/item", accept=[404]) | {"idempotent": True})
    engine.settle()
    assert engine.status(run) == status


def test_a_connection_sets_its_largest_reply(engine, partner):
    partner.script("/big", (200, {"text": "x" * 1_500_000}))
    assert "limit of 1 MB" in engine.why(engine.run(read=request("GET", "/big"))).cause
    connections.change_connection(name="partner", actor=engine.actor, max_reply=2 * 2**20)
    assert engine.status(engine.run(read=request("GET", "/big"))) == "succeeded"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"form": {"a": "{{ input.a }}"}, "body": {}}, "cannot have `body` and `form`"),
        ({"url": "{{ input.a }}"}, "takes the place of `path`"),
        ({"accept": [503], "body": "{{ input.a }}"}, "cannot `accept` a 5xx"),
        ({"accept": "{{ input.a }}"}, "must not choose it"),
        ({"pages": {"items": "result.body"}}, "Only a read can have `pages`"),
        ({"body": '{"a": "{{ input.a }}",}'}, "not valid JSON"),
    ],
)
def test_the_checker_knows_these_arguments(engine, arguments, said):
    assert said in " ".join(engine.findings(send=request("POST", "/x", **arguments)))
