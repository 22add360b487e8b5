import sys

import pytest

from orchestration.core import tracing
from tests.support.commands import manage
from tests.support.definitions import post

HEADER = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        pytest.param(HEADER, HEADER, id="valid"),
        pytest.param(f"01{HEADER[2:]}-more", HEADER, id="a later version"),
        pytest.param(f"{HEADER[:-2]}00", f"{HEADER[:-2]}00", id="not sampled"),
        pytest.param(f"{HEADER}-more", None, id="too long"),
        pytest.param(f"ff{HEADER[2:]}", None, id="the forbidden version"),
        pytest.param(f"00-{'0' * 32}-00f067aa0ba902b7-01", None, id="no trace id"),
        pytest.param(HEADER.upper(), None, id="capitals"),
        pytest.param("", None, id="none"),
    ],
)
def test_with_no_collector_a_callers_header_is_passed_on(engine, api, partner, given, sent):
    engine.publish(pay=post("/pay"))
    response = api.post("/api/v1/runs/", {"workflow": "flow"}, headers={"traceparent": given})
    engine.work()
    assert (response.status_code, partner.requests[0].headers.get("traceparent")) == (201, sent)


def test_without_the_extra_work_goes_on_and_doctor_names_it(engine, settings, monkeypatch, request):
    settings.OPSCONSOLE_TRACING = True
    monkeypatch.setitem(sys.modules, "opentelemetry.exporter.otlp.proto.http.trace_exporter", None)
    tracing._sdk.cache_clear()
    request.addfinalizer(tracing._sdk.cache_clear)
    assert engine.status(engine.run(pay=post("/pay"))) == "succeeded"
    assert "opsconsole[otel]" in manage("doctor")[1]
