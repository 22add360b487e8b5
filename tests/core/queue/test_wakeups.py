import pytest
from django.db import connection, connections, transaction

from orchestration.core.queue import wakeups


@pytest.mark.django_db(transaction=True)
@pytest.mark.timeout(60)
def test_a_listener_hears_of_a_commit_without_waiting_for_its_next_look():
    listener = wakeups.Listener()
    listener.wait(0)
    with transaction.atomic():
        wakeups.announce()
    listener.wait(3600)
    assert not connection.in_atomic_block
    connections.close_all()
