"""The short form of `make chaos`. The machine may be busy, so no recovery is timed."""

import os
from math import isfinite

import pytest

from tests.chaos import plan
from tests.chaos.faults import IDLE_KILL, kinds_for
from tests.chaos.trial import run_trial


@pytest.mark.slow
@pytest.mark.database
@pytest.mark.timeout(600)
def test_the_promise_holds_under_each_kind_of_fault(tmp_path):
    database = "postgresql" if os.environ.get("TEST_DATABASE_URL") else "sqlite"
    kinds = kinds_for(database)
    short = plan.Plan(
        seed=6, runs=120, faults=len(kinds), lease=3, pace=4, misdeeds=20, database=database
    )
    result = run_trial(short, tmp_path)
    verdict = result.verdict
    assert verdict.breaches == []
    assert verdict.control_twice
    assert verdict.with_a_person[plan.BARE]
    assert all(
        verdict.finished[kind] for kind in (plan.VERIFIED, plan.COMPOUND, "order", "negotiation")
    )
    assert {fault.kind for fault in result.faults} == set(kinds)
    for fault in result.faults:
        assert isfinite(fault.resumed_after) and bool(fault.held) == (fault.kind != IDLE_KILL)
