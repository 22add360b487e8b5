"""Real django-q2 clusters, in other processes."""

import signal

import pytest

from tests.support.definitions import lookup, post, source
from tests.support.partner import HANG
from tests.support.site import ROOT, family, running, signal_all, until

SET = {"set": {"a": 1}, "next": "done"}


@pytest.fixture
def short_lease(site):
    """Only for tests that wait one out: a slow disk can outlast it, and put a write in doubt."""
    site.environment["OPSCONSOLE_LEASE"] = "3"


def with_faults(site, faults):
    site.environment |= {
        "DJANGO_SETTINGS_MODULE": "tests.support.faulty_settings",
        "PYTHONPATH": str(ROOT),
        "TEST_FAULTS": faults,
    }


@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "control without the guard"])
def test_twenty_runs_sharing_a_key_on_two_clusters_send_once(site, partner, guarded):
    with_faults(site, "" if guarded else "no-ledger-guard")
    site.up()
    site.spawn("worker")
    site.set_up(partner)
    partner.script("/ship", HANG)
    site.post("workflows/", source=source(ship=post("/ship", key="one", timeout="2m")))
    until(lambda: site.workers() == 2)

    started = [site.start() for _ in range(20)]
    # The first send is held open until every rival has either been parked or has sent too.
    until(lambda: len(site.get("runs/?status=waiting")["results"]) + len(partner.requests) == 20)
    partner.release.set()
    for run in started:
        site.reaches(run, "succeeded")
    assert len(partner.requests) == (1 if guarded else 20)
    assert "Traceback" not in site.log


@pytest.mark.once(on="postgresql")
@pytest.mark.usefixtures("short_lease")
def test_a_power_cut_mid_write_is_verified_and_not_repeated(site, partner):
    site.up()
    site.set_up(partner)
    partner.script("/pay", HANG)
    partner.script("/list", (200, {"items": [1]}))
    site.post(
        "workflows/", source=source(pay=post("/pay", timeout="5s", verify=lookup(after="1s")))
    )
    run = site.start()
    until(lambda: partner.sent("/pay"))
    site.kill()
    site.up()
    site.reaches(run, "succeeded")
    assert [request.target for request in partner.requests] == ["/pay", "/list"]


@pytest.mark.usefixtures("short_lease")
def test_a_call_longer_than_the_lease_is_not_handed_to_a_second_worker(site, partner):
    site.up()
    site.set_up(partner)
    partner.script("/mail", HANG)
    site.post(
        "workflows/", source=source(mail=post("/mail", idempotent=True, retry={"delay": "1s"}))
    )
    site.post("workflows/", source=source("timer", nap={"wait": "5s", "next": "done"}))
    run = site.start()
    until(lambda: partner.requests)
    site.reaches(site.start("timer"), "succeeded")
    partner.release.set()
    site.reaches(run, "succeeded")
    assert len(partner.requests) == 1


@pytest.mark.once(on="postgresql")
@pytest.mark.usefixtures("short_lease")
def test_a_job_that_kills_its_worker_gets_an_incident_and_the_rest_go_on(site, partner):
    with_faults(site, "poison")
    site.up()
    site.set_up(partner)
    site.post("workflows/", source=source(first=SET))
    started = [site.start(poison=number == 2) for number in range(6)]
    poisoned = started.pop(2)
    site.reaches(poisoned, "blocked")
    for run in started:
        site.reaches(run, "succeeded")
    assert "died 3 times" in site.get(f"runs/{poisoned}/why/")["cause"]


@pytest.mark.once(on="sqlite")
@pytest.mark.usefixtures("short_lease")
def test_a_hung_cluster_is_restarted_and_ctrl_c_stops_everything(site, partner):
    up = site.up()
    site.set_up(partner)
    site.post("workflows/", source=source(first=SET))
    cluster = max((family(child) for child in family(up.pid)[1:]), key=len)
    signal_all(cluster, signal.SIGSTOP)
    site.reaches(site.start(), "succeeded")
    assert "is hung; restarting it" in site.log

    everything = family(up.pid)
    up.send_signal(signal.SIGINT)
    assert up.wait(60) == 0
    until(lambda: not running(everything))
    assert "No worker is running" in site.manage("doctor", check=False).stdout
    assert site.log.count("with the password") == 1


@pytest.mark.once(on="sqlite")
@pytest.mark.usefixtures("short_lease")
def test_work_goes_on_after_idle_workers_are_killed(site, partner):
    up = site.up()
    site.set_up(partner)
    site.post("workflows/", source=source(first=SET))
    # The cluster, its sentinel, and then the sentinel's workers, monitor and pusher.
    _, _, *children = max((family(child) for child in family(up.pid)[1:]), key=len)
    signal_all(children[:3], signal.SIGKILL)
    assert site.reaches(site.start(), "succeeded")
    assert "reincarnated worker" in site.log
