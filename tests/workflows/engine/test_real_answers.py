"""Answers that real services give, and that a plain mock does not."""

import gzip

import pytest

from orchestration.core.models import Connection
from orchestration.core.queue.handlers import Reply
from orchestration.core.worker import turns
from tests.support.definitions import get, post
from workflows.models import Run

QUOTA = [{"error": {"message": "You exceeded your current quota. Please retry in 20.512345678s."}}]


@pytest.mark.parametrize(
    "answer", [(429, QUOTA), (403, {"message": "Slow down"}, {"Retry-After": "21"})]
)
def test_an_answer_that_says_when_to_come_back_is_a_rate_limit(engine, partner, answer):
    partner.script("/pay", answer, (201, {"id": 1}))
    run = engine.run(pay=post("/pay", retry={"delay": "1s"}))
    engine.later("19s")
    assert engine.status(run) == "waiting"
    engine.later("8s")
    assert engine.status(run) == "succeeded"


def test_x_gzip_is_gzip(engine, partner):
    partner.script("/stock", (200, gzip.compress(b'{"n": 5}'), {"Content-Encoding": "X-GZIP"}))
    engine.run(
        read=get("/stock", next="out"),
        out={"end": "succeeded", "output": "{{ steps.read.body.n }}"},
    )
    assert (Run.objects.get().output, partner.requests[0].headers["accept-encoding"]) == (
        5,
        "gzip, deflate",
    )


@pytest.mark.parametrize(("step", "status"), [(get, "blocked"), (post, "succeeded")])
def test_a_coding_that_cannot_be_read_fails_a_read_and_is_noted_on_a_write(
    engine, partner, step, status
):
    partner.script("/coded", (200, b"\x8b\x03\x80", {"Content-Encoding": "br"}))
    run = engine.run(call=step("/coded"))
    assert engine.status(run) == status and "Content-Encoding br" in engine.story(run)


def test_scattered_failures_that_are_heard_together_do_not_open_the_breaker(engine, partner):
    Connection.objects.update(breaker_threshold=3)
    partner.script("/patchy", *[(200, {}), (503, {})] * 5)
    engine.publish(read=get("/patchy"))
    for _ in range(10):
        engine.start()
    calls = [engine.begin_call() for _ in range(10)]
    group = [turns.Turn(job, Reply(call.ticket, call.perform())) for job, call in calls]
    turns.take_together(group)
    assert Connection.objects.get().opened_at is None
    assert Run.objects.filter(status="succeeded").count() == 5
