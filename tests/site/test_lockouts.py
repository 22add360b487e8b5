from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.core.management import CommandError
from django.test import Client

from orchestration.core.api import access
from orchestration.core.models import AuditEntry, User
from tests.support.commands import answer, manage

RIGHT = "the right password"
HERE, THERE = "192.0.2.1", "192.0.2.2"


@pytest.fixture(autouse=True)
def people(db, clock):
    for name in ("first", "second"):
        User.objects.create_user(name, password=RIGHT, is_staff=True)


def log_in(name="first", password=RIGHT, address=HERE, **headers):
    form = {"username": name, "password": password}
    return Client(REMOTE_ADDR=address).post("/admin/login/", form, headers=headers)


def fail(times, **how):
    return [log_in(password="a wrong password", **how).status_code for _ in range(times)]


def test_five_failures_lock_that_user_at_that_address_alone():
    assert fail(5) == [200, 200, 200, 200, 429]
    locked = log_in()
    assert (locked.status_code, locked["Retry-After"]) == (429, "900")
    assert "15 minutes" in locked.text and "console.css" in locked.text
    assert "Content-Security-Policy" in locked.headers and "opsconsole" not in locked.cookies
    assert log_in(name=" first ", user_agent="another browser").status_code == 429
    assert log_in(address=THERE).status_code == log_in(name="second").status_code == 302


def test_the_lock_lifts_by_itself_and_trying_does_not_prolong_it(clock):
    fail(5)
    clock.shift(timedelta(minutes=14))
    assert fail(1) == [429]
    clock.shift(timedelta(minutes=1, seconds=1))
    assert log_in().status_code == 302


def test_a_login_starts_the_count_again():
    fail(4)
    log_in()
    assert fail(4) == [200] * 4


def test_an_unknown_name_is_treated_alike_and_nothing_typed_is_logged(caplog):
    assert fail(5, name="typed-by-mistake") == [200, 200, 200, 200, 429]
    assert HERE in caplog.text
    assert "typed-by-mistake" not in caplog.text and "a wrong password" not in caplog.text
    assert "a wrong password" not in AccessAttempt.objects.get().post_data


@pytest.mark.parametrize("name", ["", "n" * 5000])
def test_an_impossible_name_gets_the_form_again(name):
    assert fail(1, name=name) == [200]


def test_an_administrator_unlocks_and_that_is_audited(admin):
    fail(5)
    with pytest.raises(CommandError, match="needs an administrator"):
        manage("unlock", "first", "--by", "second")
    assert answer("unlock", "first", "--by", "admin") == {"user": "first", "unlocked": True}
    assert log_in().status_code == 302
    assert manage("unlock", "first") == (0, "first has no failed logins.\n")
    assert AuditEntry.objects.filter(event="user.unlocked").count() == 1


def test_a_header_moves_nobody_unless_there_is_a_proxy(settings):
    fail(5)
    assert log_in(x_forwarded_for=THERE).status_code == 429
    settings.OPSCONSOLE_PROXIES = 1
    assert log_in(address="127.0.0.1", x_forwarded_for=f"{THERE}, {HERE}").status_code == 429
    assert log_in(address="127.0.0.1", x_forwarded_for=THERE).status_code == 302


@pytest.mark.parametrize(
    ("proxies", "forwarded", "address"),
    [
        pytest.param(0, HERE, "127.0.0.1", id="no proxy"),
        pytest.param(1, f"{THERE},{HERE}", HERE, id="the caller sent one too"),
        pytest.param(2, f"{THERE}, {HERE}, 10.0.0.1", HERE, id="two proxies"),
        pytest.param(2, HERE, "127.0.0.1", id="too few"),
        pytest.param(1, "", "127.0.0.1", id="none"),
        pytest.param(1, "unknown", "127.0.0.1", id="not an address"),
        pytest.param(1, "2001:db8:1:2:3:4:5:6%eth0", "2001:db8:1:2::", id="IPv6, by network"),
        pytest.param(1, f"::ffff:{HERE}", HERE, id="IPv4 inside IPv6"),
    ],
)
def test_the_callers_address(rf, settings, proxies, forwarded, address):
    settings.OPSCONSOLE_PROXIES = proxies
    assert access.address_of(rf.get("/", headers={"X-Forwarded-For": forwarded})) == address
