"""Second factors, resets and the users of single sign-on. A browser test speaks to a provider."""

import re

import pytest
from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from opsconsole import environment
from opsconsole.monitoring import access
from opsconsole.signin import sso_users
from orchestration.core.crypto import encryption
from orchestration.core.errors import Forbidden
from orchestration.core.models import Alert, AuditEntry, SecondFactorSecret, User
from orchestration.core.outbound import connections
from orchestration.core.people import users
from tests.support.commands import manage
from tests.support.definitions import approve
from tests.support.mail_server import MailServer
from tests.support.totp import code_for

PASSWORD = "a long pass phrase"
ENROL = "/admin/you/second-factor/add/"


@pytest.fixture
def ann(admin, clock):
    given = {"role_names": ["operator"], "password": PASSWORD, "email": "ann@example.com"}
    return users.add_user(name="ann", actor=admin, **given)


def log_in(name="ann", password=PASSWORD, code=None):
    client = Client()
    client.answer = client.post("/admin/login/", {"username": name, "password": password})
    if code:
        client.answer = client.post("/admin/login/code/", {"code": code})
    return client


def is_in(client):
    return client.get("/admin/").status_code == 200


def enrol(client):
    """The secret and the recovery codes."""
    secret = re.search("data-secret>(.*?)<", client.get(ENROL).text)[1]
    assert "Incorrect code" in client.post(ENROL, {"code": "1"}).text
    page = client.post(ENROL, {"code": code_for(secret)}, follow=True).text
    return secret, re.findall("data-recovery-code>(.*?)<", page)


def test_a_second_factor_is_asked_for_and_each_code_works_once(ann, settings):
    secret, recovery = enrol(log_in())
    waiting = log_in()
    assert waiting.answer.url == "/admin/login/code/" and not is_in(waiting)
    assert waiting.post("/admin/login/code/").status_code == 302
    assert secret not in str(list(SecondFactorSecret.objects.values()))

    keys = [Fernet.generate_key().decode(), *settings.OPSCONSOLE_ENCRYPTION_KEYS]
    encryption.reseal(keys)
    settings.OPSCONSOLE_ENCRYPTION_KEYS = keys[:1]
    for code in (code_for(secret), recovery[0]):
        assert [is_in(log_in(code=code)) for _ in range(2)] == [True, False]

    manage("signin", "remove-second-factor", "ann")
    assert is_in(log_in()) and not SecondFactorSecret.objects.exists()


def test_guessing_codes_is_stopped_and_so_is_guessing_passwords(ann):
    secret, _ = enrol(log_in())
    client = log_in()
    for guess in range(5):
        client.post("/admin/login/code/", {"code": f"{guess:06}"})
    assert "Too many" in client.post("/admin/login/code/", {"code": code_for(secret)}).text
    assert [log_in(password="guess").answer.status_code for _ in range(5)][-1] == 429
    assert log_in().answer.status_code == 429


def test_a_second_factor_is_changed_only_soon_after_logging_in(ann, clock):
    secret, _ = enrol(client := log_in())
    clock.shift(16 * 60)
    remove = "/admin/you/second-factor/remove/"
    for answer in (client.get("/admin/you/codes/"), client.post(remove)):
        assert answer.url.startswith("/admin/login/?next=")
    client.post(f"/admin/login/?next={remove}", {"username": "ann", "password": PASSWORD})
    assert client.post("/admin/login/code/", {"code": code_for(secret)}).url == remove
    client.post(remove)
    assert is_in(log_in())


def test_a_required_second_factor_comes_before_any_page(ann, settings):
    client = log_in()
    settings.OPSCONSOLE_REQUIRE_2FA = True
    for url in ("/admin/", "/admin/core/incident/", "/metrics", "/api/v1/schema/"):
        assert client.get(url).url == ENROL
    enrol(client)
    assert is_in(client)


@pytest.mark.parametrize(
    "path", ["accounts/signup/", "admin/mfa/authenticator/", "admin/sso/login/"]
)
def test_there_is_no_other_way_in(console, path):
    assert console.get(f"/{path}").status_code == 404


@pytest.fixture
def provider(settings, db):
    settings.OPSCONSOLE_OIDC_URL = "https://id.example.com"
    settings.OPSCONSOLE_OIDC_GROUPS = {
        "money": ["approver", "team:finance"],
        "it": ["administrator"],
        "staff": ["viewer"],
        "canteen": ["team:canteen"],
    }


def through_provider(subject, *groups, **claims):
    return sso_users.user_for({"sub": subject, "groups": list(groups), **claims})


def test_groups_give_roles_and_teams_at_each_login_and_work_is_handed_over(provider, engine):
    user = through_provider("7", "money", "staff", "unknown", preferred_username="fin")
    assert (user.username, users.roles_of(user)) == ("fin", ["approver", "viewer"])
    run = engine.run(a=approve(deciders="finance"))
    assert engine.incident(run).assignee == user
    manage("team", "add", "ops", "--member", "fin")

    again = through_provider("7", "staff", preferred_username="renamed")
    assert (again, users.roles_of(again)) == (user, ["viewer"])
    assert [each.slug for each in again.teams.all()] == ["ops"]
    assert engine.incident(run).assignee == engine.actor.user
    assert AuditEntry.objects.get(event="user.changed", after="viewer").channel == "sso"


def test_with_no_mapped_group_there_is_no_access_and_an_open_session_ends(provider, admin, client):
    with pytest.raises(Forbidden, match="None of your groups"):
        through_provider("8", "canteen")
    assert User.objects.count() == 1
    client.force_login(through_provider("7", "it"))
    with pytest.raises(Forbidden):
        through_provider("7")
    assert not is_in(client) and users.roles_of(User.objects.get(username="7")) == []


def test_a_matching_name_or_address_or_another_providers_subject_takes_nobody_over(
    provider, ann, settings
):
    same = {"preferred_username": "ANN", "email": ann.email, "email_verified": True}
    first = through_provider("7", "staff", **same)
    settings.OPSCONSOLE_OIDC_URL = "https://other.example.com"
    assert [first.username, through_provider("7", "staff", **same).username] == ["ANN-2", "ANN-3"]

    client = log_in()
    manage("signin", "link", "ann", "9")
    assert through_provider("9", "staff") == ann
    assert not is_in(client) and not is_in(log_in())
    manage("user", "offboard", "ann")
    with pytest.raises(Forbidden, match="deactivated"):
        through_provider("9", "it")


@pytest.mark.parametrize(
    ("name", "claims"),
    [
        ("groups", {"groups": "staff"}),
        ("realm_access.roles", {"realm_access": {"roles": [7, "staff"]}}),
        ("https://example.com/groups", {"https://example.com/groups": ["staff"]}),
    ],
)
def test_providers_name_the_claim_in_their_own_ways(settings, name, claims):
    settings.OPSCONSOLE_OIDC_CLAIM = name
    assert sso_users.groups_in(claims) == ["staff"]


@pytest.mark.parametrize("text", ["", "staff=viewer", "[]", '{"a": ["root"]}', '{"a": {"b": 1}}'])
def test_a_wrong_map_of_groups_is_named_at_the_start(monkeypatch, text):
    monkeypatch.setenv("OPSCONSOLE_OIDC_GROUPS", text)
    with pytest.raises(ImproperlyConfigured, match="OPSCONSOLE_OIDC_GROUPS"):
        environment.group_map(is_needed=True)


def test_required_single_sign_on_leaves_one_password_working(provider, ann, admin, settings):
    users.add_user(name="rescue", role_names=["administrator"], password=PASSWORD, actor=admin)
    earlier = log_in()
    settings.OPSCONSOLE_REQUIRE_SSO, settings.OPSCONSOLE_EMERGENCY_USER = True, "rescue"
    for password in (PASSWORD, "wrong"):
        assert "Passwords are switched off" in log_in(password=password).answer.text
    assert [is_in(each) for each in (earlier, log_in("rescue"))] == [False, True]
    settings.OPSCONSOLE_EMERGENCY_USER = "nobody"
    assert "cannot log in" in next(access.sign_in_problems())


@pytest.fixture
def mail(engine, settings):
    server = MailServer()
    connections.add_connection(name="mail", url=server.url, allow_private=True, actor=engine.actor)
    settings.OPSCONSOLE_MAIL_CONNECTION, settings.OPSCONSOLE_MAIL_FROM = "mail", "ops@example.com"
    yield server
    server.close()


def ask_for_reset(engine, email="ANN@example.com"):
    page = Client().post("/admin/login/reset/", {"email": email}, follow=True).text
    engine.work()
    return page


def test_a_forgotten_password_is_reset_once_by_mail_and_the_second_factor_stays(ann, engine, mail):
    secret, _ = enrol(log_in())
    for email in ("nobody@example.com", "ANN@example.com"):
        assert "a link is on its way" in ask_for_reset(engine, email)
    (message,) = mail.messages
    link = re.search(r"http://127.0.0.1:8000(/admin/login/reset/\S+)", message.get_content())[1]
    url = (client := Client()).get(link).url
    assert "too short" in client.post(url, {"new_password1": "a", "new_password2": "a"}).text
    client.post(url, dict.fromkeys(["new_password1", "new_password2"], "another pass phrase"))
    assert "has been used" in Client().get(link).text
    assert not is_in(client) and not is_in(log_in(password="another pass phrase"))
    assert is_in(log_in(password="another pass phrase", code=code_for(secret)))


def test_a_reset_is_limited_never_gives_a_single_sign_on_user_a_password_and_fails_aloud(
    provider, ann, engine, mail
):
    through_provider("7", "staff", email="sso@example.com")
    ask_for_reset(engine, "sso@example.com")
    assert mail.lines == []
    mail.script["RCPT"] = ["550 no such user"]
    assert "too often" in [ask_for_reset(engine) for _ in range(6)][-1]
    assert "no such user" in Alert.objects.get().body and len(mail.messages) == 4


def test_doctor_notes_what_is_left_open_without_calling_it_a_fault(engine, api):
    engine.publish(decide=approve())
    notes = [line for line in manage("doctor")[1].splitlines() if line.startswith("note")]
    assert ["flow (decide)" in notes[0], "tokens" in notes[1], "password alone" in notes[2]] == [
        True
    ] * 3
