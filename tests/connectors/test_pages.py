"""Reading a whole list."""

import pytest

from tests.support.definitions import lookup, output, post, request, source
from tests.support.partner import DROP, query_of
from workflows.checker import check
from workflows.simulation.script import Script
from workflows.simulation.simulator import simulate

ITEMS = "result.body.data"


def serve(partner, pages, shape, *, fails=()):
    """Page n holds n and -n. `fails` lists pages that get a 503, once for each mention."""
    fails = list(fails)

    def page(sent):
        number = int(query_of(sent).get("page", 1))
        if number in fails:
            fails.remove(number)
            return 503, {}
        body, headers = shape(number + 1 if number < pages else None)
        return 200, {"data": [number, -number], **body}, headers

    partner.script("/list", page)


def read(engine, more=None, **pages):
    step = request("GET", "/list", "out", query={"size": 2}, pages={"items": ITEMS, **pages})
    return engine.run(read=step | (more or {}), out=output("{{ steps }}"))


def asked(partner):
    return [int(query_of(each).get("page", 1)) for each in partner.sent("/list")]


def link(n):
    return {}, {
        "Link": f'</list?page=1>; rel="first", </list?a=1;2&page={n}>; rel=next'
    } if n else {}


@pytest.mark.parametrize(
    ("shape", "pages"),
    [
        (link, {}),
        (lambda n: ({"next": n and f"?page={n}"}, {}), {"next": "result.body.next"}),
        (
            lambda n: ({"links": {"next": f"list?page={n}"} if n else {}}, {}),
            {"next": "result.body.links.next"},
        ),
        (lambda n: ({"cursor": n or ""}, {}), {"query": {"page": "{{ result.body.cursor }}"}}),
        (
            lambda n: ({"more": bool(n)}, {}),
            {"query": {"page": "{{ result.page + 1 }}"}, "until": "not result.body.more"},
        ),
        (
            lambda n: ({}, {}),
            {"query": {"page": "{{ result.count / 2 + 1 }}"}, "until": "result.count >= 6"},
        ),
    ],
)
def test_every_page_is_read_once(engine, partner, shape, pages):
    serve(partner, 3, shape)
    whole = {"items": [1, -1, 2, -2, 3, -3], "pages": 3}
    assert engine.output(read(engine, **pages)) == {"read": whole}
    assert asked(partner) == [1, 2, 3]
    assert ("size" in query_of(partner.requests[-1])) == ("query" in pages)


@pytest.mark.field_fault(28)
@pytest.mark.parametrize("is_own", [True, False])
def test_a_whole_url_is_followed_within_the_origin(engine, partner, is_own):
    base = partner.url if is_own else partner.url.replace("127.0.0.1", "localhost")
    serve(partner, 2, lambda n: ({"next": n and f"{base}/list?page={n}"}, {}))
    run = read(engine, next="result.body.next")
    assert (engine.status(run), asked(partner)) == (
        ("succeeded", [1, 2]) if is_own else ("blocked", [1])
    )


def test_a_fault_resumes_at_its_page_and_each_page_has_all_the_attempts(engine, partner):
    serve(partner, 4, link, fails=[2, 2, 3, 3])
    run = read(engine)
    assert engine.why(run).evidence["facts"]["Read so far"] == "2 items in 1 page"
    engine.settle()
    assert engine.output(run)["read"]["pages"] == 4
    assert asked(partner) == [1, 2, 2, 2, 3, 3, 3, 4]


def test_a_worker_that_dies_loses_only_its_page(engine, partner):
    serve(partner, 3, link, fails=[3])
    run = read(engine)
    engine.clock.shift(60)
    engine.begin_call()
    engine.expire_leases()
    engine.settle()
    assert engine.output(run)["read"]["items"] == [1, -1, 2, -2, 3, -3]
    assert asked(partner) == [1, 2, 3, 3]


@pytest.mark.parametrize(("patch", "again"), [({}, [2]), ({"input.kind": "b"}, [1, 2])])
def test_a_review_goes_on_unless_the_request_has_changed(engine, partner, patch, again):
    serve(partner, 2, link, fails=[2])
    step = request(
        "GET", "/list", "out", query={"kind": "{{ input.kind }}"}, pages={"items": ITEMS}
    )
    run = engine.run(
        {"kind": "a"}, read=step | {"retry": {"attempts": 1}}, out=output("{{ steps.read.items }}")
    )
    engine.resolve(run, "retry", "It is back", patch)
    assert (engine.output(run), asked(partner)[2:]) == ([1, -1, 2, -2], again)


@pytest.mark.parametrize(
    ("shape", "pages", "said"),
    [
        (link, {"limit": 3}, "past its `limit` of 3 pages"),
        (lambda n: ({"next": "?page=2"}, {}), {"next": "result.body.next"}, "leads back"),
        (link, {"items": "result.body.rows"}, "result.body.rows is missing"),
        (link, {"items": "result.body"}, "not a list"),
        (link, {"until": "result.body.done"}, "`until` is unknown"),
        (lambda n: ({"next": n}, {}), {"next": "result.body.next"}, "not a link"),
        (
            link,
            {"query": {"page": "{{ result.body.typo }}"}, "until": "result.page > 8"},
            "typo is missing",
        ),
        (lambda n: ({"pad": "x" * 900_000}, link(n)[1]), {"items": "[result.body.pad]"}, "4 MB"),
    ],
)
def test_a_list_is_never_short(engine, partner, shape, pages, said):
    serve(partner, 9, shape)
    step = request("GET", "/list", pages={"items": ITEMS, **pages}) | {"on_failure": "out"}
    run = engine.run(
        read=step, out=output({"failure": "{{ failures.read }}", "kept": "{{ steps }}"})
    )
    failure = engine.output(run)["failure"]
    assert (
        said in failure["message"] and failure["kind"] == "persistent" and run.output["kept"] == {}
    )


def test_a_list_of_exactly_the_limit_is_whole(engine, partner):
    serve(partner, 3, link)
    assert engine.output(read(engine, limit=3))["read"]["pages"] == 3


@pytest.mark.parametrize(
    ("found", "status"), [("-3 in result.items", "succeeded"), ("result.nothing", "blocked")]
)
def test_a_look_up_reads_every_page_and_its_rounds_are_bounded(engine, partner, found, status):
    serve(partner, 3, link)
    partner.script("/pay", DROP)
    verify = lookup(found=found)
    verify["with"]["pages"] = {"items": ITEMS}
    run = engine.run(pay=post("/pay", verify=verify))
    engine.settle()
    assert (engine.status(run), len(partner.sent("/pay"))) == (status, 1)
    assert len(asked(partner)) <= 9


def test_the_checker_counts_pages_and_the_simulator_takes_them(engine):
    pages = {"items": ITEMS, "next": "result.body.next", "limit": 10}
    report = check(
        source(
            read=request("GET", "/list", "out", pages=pages), out=output("{{ steps.read.items }}")
        )
    )
    assert report.worst_case.calls == 2 * 3 * 10

    def rehearse(*answers):
        return simulate(
            report.workflow, {}, Script(report.workflow, {"read": list(answers)})
        ).output

    first, last = (
        {"ok": {"body": {"data": [n], "next": onward}}} for n, onward in [(1, "?p=2"), (2, None)]
    )
    assert rehearse(first, "transient", last) == [1, 2]
    assert (rehearse("ok"), rehearse({"ok": {"items": [7]}})) == ([], [7])


@pytest.mark.parametrize(
    ("pages", "said"),
    [
        ({}, "`items` is missing"),
        ({"items": ITEMS, "nxt": "result.body.next"}, "Did you mean `next`?"),
        ({"items": ITEMS, "query": {"page": 2}}, "same page each time"),
        ({"items": ITEMS, "next": "result.a", "query": {"a": "{{ result.b }}"}}, "both"),
        ({"items": ITEMS, "limit": 5000}, "from 1 to 1,000"),
    ],
)
def test_wrong_pages_are_refused(engine, pages, said):
    (finding,) = engine.findings(read=request("GET", "/list", pages=pages))
    assert said in finding


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"pages": {"items": ITEMS, "until": "not result.body.more"}}, "no link"),
        (
            {
                "pages": {
                    "items": ITEMS,
                    "query": {"c": "{{ result.body.next }}", "n": "{{ input.n }}"},
                }
            },
            "input.n is missing",
        ),
        (
            {"accept": [404], "pages": {"items": f"{ITEMS} ?? []", "next": "result.body.next"}},
            "404",
        ),
    ],
)
def test_a_list_does_not_end_while_there_is_more(engine, partner, arguments, said):
    partner.script("/list", (200, {"data": [1], "more": True, "next": "/list?c=2"}), (404, {}))
    run = engine.run(read=request("GET", "/list", **arguments))
    assert (engine.status(run), said in engine.why(run).cause) == ("blocked", True)
