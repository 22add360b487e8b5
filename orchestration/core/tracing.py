"""Sends traces to an OpenTelemetry collector, and reads and writes the `traceparent` header.

Work outlasts the process that began it. So its ids are chosen here and stored, and each span is
handed to the SDK whole, once the transaction that ended it has committed.
"""

import hashlib
import logging
import os
import re
import secrets
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from typing import Any, TypedDict

from django.conf import settings
from django.db import transaction

logger = logging.getLogger(__name__)

NEEDS_EXTRA = "Traces are asked for, but need the otel extra: pip install 'opsconsole[otel]'."
# W3C Trace Context: a later version may add fields, and an id of zeros is no id.
_TRACEPARENT = re.compile(
    r"(?:00(?=.{53}$)|(?!00|ff)[0-9a-f]{2})-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})"
    r"-([0-9a-f]{2})(?:-.*)?"
)


class Trace(TypedDict):
    id: str
    parent: str  # the span of whoever started the work, if any
    span: str  # the work's own; empty if none is recorded, and the caller's header is passed on
    is_sampled: bool


@dataclass(frozen=True, kw_only=True)
class Span:
    name: str
    trace_id: str
    id: str
    parent: str
    began: datetime
    ended: datetime
    has_failed: bool
    attributes: Mapping[str, str | int]


_exporting: ContextVar[Span] = ContextVar("exporting")


def new_trace(traceparent: str = "") -> Trace | None:
    """A header that is not valid counts as none, as the standard asks."""
    given, is_on = _TRACEPARENT.fullmatch(traceparent.strip()), _sdk(os.getpid()) is not None
    if given:
        trace_id, parent, is_sampled = given[1], given[2], bool(int(given[3], 16) & 1)
    elif is_on:
        trace_id, parent = secrets.token_hex(16), ""
        decision = _sampler().should_sample(None, int(trace_id, 16), "run").decision
        is_sampled = decision.is_sampled()
    else:
        return None
    span = secrets.token_hex(8) if is_sampled and is_on else ""
    return Trace(id=trace_id, parent=parent, span=span, is_sampled=is_sampled)


def span_id(trace: Trace, *part: object) -> str:
    """Of a part of the work. Any process can work it out."""
    return hashlib.sha256(f"{trace['span']} {part}".encode()).hexdigest()[:16]


def traceparent(trace: Trace, *part: object) -> str:
    span = trace["parent"] if trace["parent"] and not trace["span"] else span_id(trace, *part)
    return f"00-{trace['id']}-{span}-{int(trace['is_sampled']):02x}"


def export(spans: Sequence[Span]) -> None:
    if spans and (tracer := _sdk(os.getpid())):
        transaction.on_commit(partial(_hand_over, tracer, spans), robust=True)


def lacks_extra() -> bool:
    return bool(settings.OPSCONSOLE_TRACING) and _sdk(os.getpid()) is None


def _hand_over(tracer: Any, spans: Sequence[Span]) -> None:
    from opentelemetry import context, trace

    for span in spans:
        _exporting.set(span)
        above = context.Context()
        if span.parent:
            ids = int(span.trace_id, 16), int(span.parent, 16)
            parent = trace.SpanContext(*ids, is_remote=True, trace_flags=trace.TraceFlags(1))
            above = trace.set_span_in_context(trace.NonRecordingSpan(parent))
        began, ended = (round(at.timestamp() * 1e6) * 1000 for at in (span.began, span.ended))
        recorded = tracer.start_span(span.name, above, attributes=span.attributes, start_time=began)
        if span.has_failed:
            recorded.set_status(trace.StatusCode.ERROR)
        recorded.end(ended)


@cache
def _sampler() -> Any:
    from opentelemetry.sdk.trace import TracerProvider

    return TracerProvider(shutdown_on_exit=False).sampler  # as OTEL_TRACES_SAMPLER chooses


@cache
def _sdk(pid: int) -> Any:
    """This process's tracer, which sends from a thread. None if tracing is off."""
    if not settings.OPSCONSOLE_TRACING:
        return None
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk import resources, trace
        from opentelemetry.sdk.trace import export, id_generator, sampling
    except ImportError:
        logger.warning(NEEDS_EXTRA)
        return None

    class StoredIds(id_generator.IdGenerator):
        def generate_span_id(self) -> int:
            return int(_exporting.get().id, 16)

        def generate_trace_id(self) -> int:
            return int(_exporting.get().trace_id, 16)

    service = {"service.name": os.environ.get("OTEL_SERVICE_NAME") or "opsconsole"}
    provider = trace.TracerProvider(
        sampling.ALWAYS_ON, resources.Resource.create(service), id_generator=StoredIds()
    )
    provider.add_span_processor(
        export.BatchSpanProcessor(OTLPSpanExporter(), schedule_delay_millis=1000)
    )
    return provider.get_tracer("opsconsole")
