import threading

import pytest
from django.db import connection, connections, transaction

from orchestration.core.inbound import events
from tests.workflows.conversations.test_sessions import BUY
from workflows.conversations import flows
from workflows.conversations.models import FlowRun
from workflows.engine.runtime.batch import Batch

_BLOCKED = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"


@pytest.mark.postgresql
@pytest.mark.django_db(transaction=True)
def test_a_message_with_an_idempotency_key_does_not_deadlock_with_a_worker(visitor, caplog):
    visitor.says(BUY)
    run_id = FlowRun.objects.get().run_id
    locked, answered, turns = threading.Event(), threading.Event(), []

    def take_a_turn():
        try:
            with transaction.atomic(), connection.cursor() as cursor:
                Batch().lock(run_id)
                locked.set()
                # SQLite has one write lock, and no way to see who waits for it.
                while not answered.wait(0.01):
                    if cursor.execute(_BLOCKED).fetchone():
                        break
                turns.append(events.lock(flows.EVENT, str(run_id)))
        finally:
            connections.close_all()

    worker = threading.Thread(target=take_a_turn)
    worker.start()
    assert locked.wait(30)
    try:
        response = visitor.post("VIP", headers={"Idempotency-Key": "a"})
    finally:
        answered.set()
        worker.join()
    assert turns and "deadlock" not in caplog.text
    assert "How many VIP" in response.json()["replies"][0]
