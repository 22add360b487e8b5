import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.definitions import child, get, post, source
from tests.support.site import Site, until

TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


@pytest.mark.once(on="sqlite")
def test_a_run_is_a_trace_from_its_caller_to_its_partner(tmp_path, migrated, partner):
    def spans():
        sent = (ExportTraceServiceRequest.FromString(r.body) for r in partner.sent("/v1/traces"))
        scopes = (s for each in sent for of in each.resource_spans for s in of.scope_spans)
        return {span.name: span for scope in scopes for span in scope.spans}

    partner.script("/v1/traces", (200, b""))
    partner.script("/stock", (404, {}))
    with Site(tmp_path, like=migrated, OTEL_EXPORTER_OTLP_ENDPOINT=partner.url) as site:
        site.up()
        site.set_up(partner)
        site.post("workflows/", source=source("inner", look=get("/stock", on_failure="done")))
        steps = {"pay": post("/pay", next="nap"), "nap": {"wait": "1s", "next": "ask"}}
        site.post("workflows/", source=source(**steps, ask=child("inner")))
        site.post("workflows/", source=source("long", rest={"wait": "1h", "next": "done"}))
        request = {"workflow": "flow", "input": {"card": "4242-4242"}}
        header = {"traceparent": f"00-{TRACE}-{CALLER}-01"}
        site.http.post("/api/v1/runs/", json=request, headers=header).raise_for_status()
        cancelled = site.reaches(site.start("long"), "waiting")["id"]
        site.post(f"runs/{cancelled}/cancel/")
        until(
            lambda: spans().keys() >= {"flow", "inner", "look", "pay", "nap", "ask", "rest", "long"}
        )

    found = spans()
    names = {span.span_id: name for name, span in found.items()} | {bytes.fromhex(CALLER): "caller"}
    parents = {name: names.get(span.parent_span_id) for name, span in found.items()}
    del parents["done"]  # both workflows have one
    assert parents == {
        **{"flow": "caller", "pay": "flow", "nap": "flow", "ask": "flow"},
        **{"inner": "ask", "look": "inner", "long": None, "rest": "long"},
    }
    assert {name for name in found if found[name].trace_id.hex() != TRACE} == {"long", "rest"}
    for path, step in (("/pay", "pay"), ("/stock", "look")):
        sent = partner.sent(path)[0].headers["traceparent"]
        assert sent == f"00-{TRACE}-{found[step].span_id.hex()}-01"
    assert found["nap"].end_time_unix_nano - found["nap"].start_time_unix_nano >= 1e9
    assert [name for name, span in found.items() if span.status.code] == ["look"]
    assert not any(b"4242-4242" in request.body for request in partner.sent("/v1/traces"))
