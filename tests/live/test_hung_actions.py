"""An action of a user's own that hangs gets an incident, and stops nothing else."""

import psycopg
import pytest

from tests.support.definitions import post, source
from tests.support.partner import HANG
from tests.support.site import ROOT, Site, running, until


@pytest.fixture
def site(tmp_path, migrated, partner):
    more = {"OPSCONSOLE_APPS": "tests.hanging_app", "PYTHONPATH": str(ROOT)}
    with Site(tmp_path, like=migrated, OPSCONSOLE_LEASE="3", **more) as site:
        site.up()
        site.set_up(partner)
        site.post("workflows/", source=source(pay=post("/pay", timeout="2m")))
        yield site


def publish(site, action, timeout):
    given = {"how": "{{ input.how }}", "group": "{{ input.group }}"}
    step = {"call": action, "with": given, "timeout": timeout, "retry": {"attempts": 1}}
    site.post("workflows/", source=source("hang", hang=step | {"next": "done"}))


def subjects_in_the_inbox(site):
    return sorted(int(each["subject_id"]) for each in site.get("incidents/")["results"])


def test_one_in_a_transaction_is_rolled_back_at_its_timeout_and_no_answer_is_lost(site, partner):
    partner.script("/pay", HANG)
    neighbours = [site.start() for _ in range(6)]
    until(lambda: len(partner.sent("/pay")) == 6)
    publish(site, "hang.in_transaction", "6s")  # twice the lease, so those can run out on SQLite
    asleep = site.start("hang", how="sleep", group="a")
    assert "did not end within its timeout of 6" in site.reaches(asleep, "blocked")["last_error"]
    publish(site, "hang.in_transaction", "1s")
    querying = site.start("hang", how="query", group="b")
    site.reaches(querying, "blocked")

    partner.release.set()
    for run in [*neighbours, *(site.start("hang", how="not", group=name) for name in "ab")]:
        site.reaches(run, "succeeded")  # the names are unique, so neither group was kept
    assert (subjects_in_the_inbox(site), len(partner.sent("/pay"))) == ([asleep, querying], 6)


@pytest.mark.once(on="postgresql")
def test_one_that_freezes_its_process_is_ended_with_it(site):
    # A call in flight ends with the process, so the neighbour's must be one that is safe to resend.
    site.post("workflows/", source=source(pay=post("/pay", idempotent=True)))
    publish(site, "hang.in_transaction", "1s")
    frozen = site.start("hang", how="pattern", group="a")
    until(lambda: "in fullmatch" in site.log)  # the log says where it hung
    site.reaches(site.start(), "succeeded")
    until(lambda: subjects_in_the_inbox(site), 120)
    assert subjects_in_the_inbox(site) == [frozen]


@pytest.mark.once(on="postgresql")
def test_hung_threads_keep_few_sessions_and_their_process_is_replaced(site):
    def sessions():
        if not (url := site.environment.get("DATABASE_URL")):
            return 0
        with psycopg.connect(url) as watcher:
            query = "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database()"
            return watcher.execute(query).fetchone()[0]

    publish(site, "hang.in_thread", "1s")
    before, seen = site.family(), []
    site.post(
        "runs/batch/", runs=[{"workflow": "hang", "input": {"how": "sleep", "group": ""}}] * 40
    )
    site.reaches(site.start(), "succeeded")
    until(lambda: seen.append(sessions()) or len(subjects_in_the_inbox(site)) == 40, pause=0.5)
    until(lambda: running(before) != set(before))
    site.reaches(site.start(), "succeeded")
    assert "its process is replaced" in site.log
    # The action may have 20 calls in flight, and each of two drains can begin so many at once.
    assert max(seen) <= 40 + 20 and sessions() <= 20
