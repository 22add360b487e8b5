"""A job is not blamed for what befell its worker."""

import pytest
from django.db import OperationalError, connection

from orchestration.core.models import Job
from orchestration.core.queue import leases
from orchestration.core.worker import turns
from workflows.engine.pure import machine

SET = {"set": {"a": 1}, "next": "done"}


def test_a_suspect_that_was_only_locked_out_gathers_no_crashes(engine, monkeypatch):
    def locked(at):
        raise OperationalError("database is locked")

    engine.publish(first=SET)
    run = engine.start()
    with monkeypatch.context() as patch:
        patch.setattr(machine, "advance", locked)
        for _ in range(turns.MOST_CRASHES):  # workers that die of something else while it waits
            (job,) = leases.claim("orchestration", 1)
            with pytest.raises(turns.Locked):
                turns.take_alone(turns.Turn(job))
            engine.expire_leases()
    engine.work()
    assert engine.status(run) == "succeeded"


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("times", "status"), [(2, "succeeded"), (3, "blocked")])
def test_a_turn_whose_session_ends_is_taken_again_but_not_for_ever(
    engine, monkeypatch, times, status
):
    advance, cuts = machine.advance, iter(range(times))

    def cut_off(at):
        if next(cuts, None) is not None:
            connection.connection.close()
        return advance(at)

    engine.publish(first=SET)
    run = engine.start()
    monkeypatch.setattr(machine, "advance", cut_off)
    engine.work()
    assert engine.status(run) == status
    assert not Job.objects.exclude(fence=None).exists()
