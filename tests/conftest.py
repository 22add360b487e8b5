import os
from collections import Counter
from datetime import UTC, datetime

import pytest
import time_machine
from django.contrib.auth.models import Group
from rest_framework.test import APIClient

from orchestration.core.actors import ENGINE, Actor
from orchestration.core.inbox import delivery
from orchestration.core.models import User
from orchestration.core.monitoring import watchdog
from orchestration.core.outbound import connections
from orchestration.core.people import teams, users
from orchestration.core.util import shared_counts
from tests.support.engine import Engine
from tests.support.partner import Partner
from tests.support.site import Site
from tests.support.steam import Steam
from tests.support.talks import Talks

pytest_plugins = ["tests.support.migrated"]

QUICK_CASES = 2  # of each table of cases that needs the database; `make test-all` runs the rest
SHARED_BY_A_FILE = {"shared_demo", "port_of"}  # servers, which each process would start again


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(config, items):
    _add_markers(items)  # before `-m` chooses among them
    if not os.environ.get("TEST_DATABASE_URL"):
        unfit = [item for item in items if item.get_closest_marker("postgresql")]
        config.hook.pytest_deselected(items=unfit)
        items[:] = [item for item in items if item not in unfit]
    yield
    # The longest begin first, so that no process is left running alone at the end.
    items.sort(key=lambda item: item.path.parent.name not in ("browser", "chaos", "live"))


def _add_markers(items):
    cases = Counter()
    for item in items:
        folder = item.path.parent.name
        if folder in ("browser", "live"):
            item.add_marker("slow")
        if folder == "browser":
            item.add_marker(pytest.mark.once(on="sqlite"))
        if SHARED_BY_A_FILE & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
        has_database = {"db", "transactional_db"} & set(item.fixturenames)
        is_marked = any(map(item.get_closest_marker, ["django_db", "postgresql"]))
        if has_database or is_marked or folder == "live":
            item.add_marker("database")
            cases[test := item.nodeid.partition("[")[0]] += 1
            if cases[test] > QUICK_CASES:
                item.add_marker("slow")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("CI"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def fresh_rate_limits():
    """With the clock stopped, all tests would share one minute."""
    shared_counts.STRANGERS.clear()


@pytest.fixture
def clock():
    with time_machine.travel(datetime(2030, 3, 4, 9, tzinfo=UTC), tick=False) as traveller:
        yield traveller


@pytest.fixture
def partner():
    partner = Partner()
    yield partner
    partner.close()


@pytest.fixture
def staff(db):
    """Makes the user with a given role, named after it."""

    def make(role, name=None):
        user, _ = User.objects.get_or_create(username=name or role, is_staff=role != "integration")
        user.groups.add(Group.objects.get(name=role))
        return user

    return make


@pytest.fixture
def admin(db):
    return Actor(User.objects.create_superuser("admin"), "console")


@pytest.fixture
def ops(admin, staff):
    members, lead = [staff("operator"), staff("approver")], staff("operator", "lead")
    return teams.add_team(slug="ops", members=members, lead=lead, actor=admin)


@pytest.fixture
def connection(admin, partner):
    return connections.add_connection(
        name="partner", url=partner.url, allow_private=True, actor=admin
    )


@pytest.fixture
def alerts_sent(ops, admin, partner):
    """Routes alerts to the partner, and returns what a team has been sent."""
    for team in (ops, teams.administrators()):
        delivery.add_route(
            team=team, url=f"json://127.0.0.1:{partner.port}/alerts/{team}", actor=admin
        )
    return lambda team="ops": [request.json for request in partner.sent(f"/alerts/{team}")]


@pytest.fixture
def engine(clock, admin, ops, connection):
    """Every test that uses it ends by checking the promise."""
    yield Engine(clock, admin)
    assert watchdog.adrift() == []


@pytest.fixture
def talks(engine):
    steam = Steam()
    yield Talks(engine, steam)
    steam.close()


@pytest.fixture
def api_as(db):
    def client_for(user):
        client = APIClient()
        client.default_format = "json"
        _, token = users.create_token(user=user, actor=ENGINE)
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {token}")
        return client

    return client_for


@pytest.fixture
def api(engine, api_as):
    return api_as(engine.actor.user)


@pytest.fixture
def console(engine, client):
    client.force_login(engine.actor.user)
    return client


@pytest.fixture
def site(tmp_path, migrated):
    with Site(tmp_path, like=migrated) as site:
        yield site
