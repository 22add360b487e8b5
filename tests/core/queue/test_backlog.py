"""A backlog can arrive just after PostgreSQL has found the job table empty."""

from contextlib import contextmanager

import pytest
from django.db import connection
from django.utils import timezone

from orchestration.core.models import Job
from orchestration.core.queue import jobs, leases

pytestmark = [pytest.mark.django_db, pytest.mark.postgresql]
BACKLOG = 2000


def add_jobs():
    common = {"kind": "test", "lane": "orchestration", "due_at": timezone.now()}
    Job.objects.bulk_create(
        Job(subject_type="thing", subject_id=number, held_by="pause" * (number < 100), **common)
        for number in range(BACKLOG)
    )


@pytest.fixture(autouse=True)
def unforeseen_backlog(db):
    add_jobs()
    Job.objects.all().delete()
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE core_job")
    add_jobs()


def rows_read():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables "
            "WHERE relname = 'core_job'"
        )
        return cursor.fetchone()[0]


@contextmanager
def reading_the_table_a_few_times_at_most():
    before = rows_read()
    yield
    assert rows_read() - before <= 4 * BACKLOG


def test_claiming_does_not_read_the_table_once_for_each_job():
    with reading_the_table_a_few_times_at_most():
        assert len(leases.claim("orchestration", 100)) == 100


def test_renewing_does_not_read_the_table_once_for_each_job():
    held = leases.claim("orchestration", 100)
    Job.objects.exclude(fence=None).update(lease_until=timezone.now())
    with reading_the_table_a_few_times_at_most():
        leases.renew(held)
    assert Job.objects.filter(lease_until__gt=timezone.now()).count() == 100


def test_releasing_does_not_read_the_table_once_for_each_job():
    with reading_the_table_a_few_times_at_most():
        jobs.release("pause")
    assert not Job.objects.exclude(held_by="").exists()
