"""A query whose SQL is built once must give what the ORM would."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, connections, transaction

from orchestration.core.models import User
from orchestration.core.prebuilt import prebuilt


def staff_among(ids, names):
    found = User.objects.filter(pk__anyof=ids, is_staff=True, username__anyof=names)
    return found.order_by("pk")


@pytest.fixture
def users():
    names = ["a", "b", "c's %s", "visitor"]
    return [User.objects.create(username=name, is_staff=name != "visitor") for name in names]


@pytest.mark.django_db
def test_each_call_has_its_own_arguments_and_fresh_rows(users):
    fetch = prebuilt(staff_among)
    ids, names = [user.pk for user in users], [user.username for user in users]
    assert fetch(ids[:1], names) == users[:1]
    assert fetch(set(ids), names[1:]) == users[1:3]
    assert fetch([], names) == fetch(ids, ["nobody"]) == []
    User.objects.filter(pk=ids[0]).update(first_name="Changed")
    assert fetch(ids[:1], names)[0].first_name == "Changed"


@pytest.mark.django_db
def test_postgresql_has_it_built_once(users):
    builds = []
    fetch = prebuilt(lambda *lists: builds.append(lists) or staff_among(*lists))
    for user in users[:3]:
        assert fetch([user.pk], [user.username]) == [user]
    assert len(builds) == (1 if connection.vendor == "postgresql" else 3)


@pytest.mark.django_db(transaction=True)
def test_a_thread_reads_through_its_own_connection(users):
    fetch = prebuilt(staff_among)

    def elsewhere():
        try:
            return fetch([users[0].pk], ["a"])
        finally:
            connections.close_all()

    with transaction.atomic(), ThreadPoolExecutor() as pool:
        User.objects.update(is_staff=False)
        assert fetch([users[0].pk], ["a"]) == []
        assert pool.submit(elsewhere).result() == users[:1]
