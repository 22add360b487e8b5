import codecs
import csv
import io

import pytest
from django.contrib.auth.models import Permission
from django.core.management import CommandError

from orchestration.core.models import AuditEntry, Subject, User
from orchestration.core.people import audit
from orchestration.core.privacy import exports
from orchestration.core.util import formats
from tests.support.commands import manage
from tests.support.definitions import approve, ask
from tests.support.stored import everything

AUDIT, INCIDENTS = "/admin/core/auditentry/", "/admin/core/incident/"


def rows(raw):
    assert raw.startswith(codecs.BOM_UTF8)
    return list(csv.DictReader(io.StringIO(raw.decode("utf-8-sig"), newline="")))


def downloaded(client, url):
    response = client.get(url)
    assert response.streaming and "attachment" in response["Content-Disposition"]
    return rows(response.getvalue())


@pytest.mark.parametrize(
    "lead",
    ["", " ", "  ", "\t", "\r", "\n", '"', "\u00a0", "\u3000", "\u200b", "\ufeff", "x;", "x\n"],
)
@pytest.mark.parametrize("sign", "=+-@\uff1d\uff0b\uff0d\uff20\ufe66\u2212")
def test_no_separator_finds_a_formula(lead, sign):
    text = b"".join(formats.stream(["a", "b"], [[1, f"{lead}{sign}SUM(A1)"]])).decode()
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator):
            for cell in row:
                assert not cell.startswith(("\t", "\r"))
                assert not cell.lstrip(' \t\r\n"\u00a0\u3000\u200b\ufeff').startswith(sign)


@pytest.mark.parametrize(
    "text", ["a = b", "Zoë, 東京", 'He said "no"', "one\ntwo; three", "", "12"]
)
def test_other_text_comes_back_as_it_was(text):
    assert rows(b"".join(formats.stream(["a"], [[text]]))) == [{"a": text}]


def test_the_audit_export_follows_the_pages_filters(engine, console, monkeypatch):
    monkeypatch.setattr(exports, "PAGE", 2)
    for number in range(5):
        audit.record("thing.did", subject=Subject("thing", number), actor=engine.actor, reason="=1")
    query = f"?q=thing.did&user__id__exact={engine.actor.user.pk}"
    assert f"{AUDIT}export/{query}".replace("&", "&amp;") in console.get(AUDIT + query).text

    before, found = everything(), downloaded(console, f"{AUDIT}export/{query}")
    assert [row["subject_id"] for row in found] == list("01234")
    assert found[0].items() >= {"at_utc": "2030-03-04 09:00:00", "reason": "'=1"}.items()
    assert len(downloaded(console, f"{AUDIT}export/")) == AuditEntry.objects.count()
    assert everything() == before
    assert "not valid" in console.get(f"{AUDIT}export/?at__gte=soon", follow=True).text


def test_the_incident_export_follows_the_pages_filters(engine, console):
    engine.resolve(engine.run(check=ask("Done")), "resume", "@note")
    engine.run(check=ask("-Blocked é"))
    engine.run(check=approve())

    def causes(query):
        return [row["cause"] for row in downloaded(console, f"{INCIDENTS}export/{query}")]

    assert f"{INCIDENTS}export/?kind=blocked" in console.get(f"{INCIDENTS}?kind=blocked").text
    assert causes("") == ["'-Blocked é", "Pay it?"] and causes("?view=mine") == []
    assert causes("?kind=approval") == causes("?q=pay") == ["Pay it?"]
    (done,) = downloaded(console, f"{INCIDENTS}export/?view=resolved")
    assert (done["note"], done["resolved_by"], done["owner"]) == ("'@note", "admin", "ops")


def test_an_export_needs_the_permission_of_its_page(db, client):
    assert client.get(f"{AUDIT}export/").status_code == 302
    limited = User.objects.create(username="limited", is_staff=True)
    limited.user_permissions.add(Permission.objects.get(codename="view_incident"))
    client.force_login(limited)
    assert client.get(f"{AUDIT}export/").status_code == 403
    assert downloaded(client, f"{INCIDENTS}export/") == []
    with pytest.raises(CommandError, match="may not do this"):
        manage("export", "audit", "--by", "limited")


def test_the_command_writes_a_period_to_a_new_file(engine, tmp_path):
    engine.run(check=ask("Old"))
    engine.later("1d")
    engine.run(check=ask("New"))
    file = tmp_path / "incidents.csv"
    manage("export", "incidents", "--period", "today", "--status", "open", "--output", file)
    assert [row["cause"] for row in rows(file.read_bytes())] == ["New"]
    assert len(rows(manage("export", "audit")[1].encode())) == AuditEntry.objects.count()
    for options, cause in (
        (["--output", file], "File exists"),
        (["--output", tmp_path / "none" / "a.csv"], "No such file"),
        (["--period", "soon"], "not a period"),
        (["--status", "open"], "only for incidents"),
    ):
        with pytest.raises(CommandError, match=cause):
            manage("export", "audit", *options)
    assert len(rows(file.read_bytes())) == 1
