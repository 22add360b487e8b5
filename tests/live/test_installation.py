import re
import stat
import subprocess
import sys
import zipfile

import pytest

from tests.support.site import ROOT, Site

SHOW_THE_INBOX = """
from django.core.management import call_command
from django.test import Client
from orchestration.core.models import User
call_command("pause", "--workflow", "triage", "--reason", "Stocktaking")
(client := Client(headers={"host": "127.0.0.1"})).force_login(User.objects.get(username="admin"))
print(client.get("/admin/core/incident/").text)
"""


@pytest.fixture
def site(tmp_path):
    """With no home and no tables."""
    with Site(tmp_path) as site:
        yield site


@pytest.mark.once(on="sqlite")
def test_the_wheel_serves_styled_pages_and_runs_workflows_away_from_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    command = (sys.executable, "-m", "opsconsole")
    with Site(tmp_path, command=command, PYTHONPATH=str(tmp_path / "installed")) as site:
        folder = site.manage(
            "shell", "--demo", "-c", "from django.conf import settings; print(settings.TEMPLATES)"
        )
        assert str(tmp_path / "installed/opsconsole/site_templates") in folder.stdout
        site.up("--demo")
        styles = re.findall(r'href="(/static/\S+\.css)"', site.http.get("/admin/login/").text)
        assert "/static/opsconsole/console.css" in styles
        assert {site.http.get(style).status_code for style in styles} == {200}
        site.reaches(2, "succeeded")
        shown = site.manage("shell", "--demo", "-c", SHOW_THE_INBOX).stdout
        assert shown.count("Stocktaking") == 1  # a template that extended itself would repeat it

    assert [path.name for path in (tmp_path / "home").iterdir()] == ["demo"]
    for name in ("keys.json", "opsconsole.sqlite3"):
        assert stat.S_IMODE((tmp_path / "home/demo" / name).stat().st_mode) == 0o600


@pytest.mark.once(on="sqlite")
def test_checking_a_file_makes_no_home(site):
    assert (
        "sound" in site.manage("workflow", "check", ROOT / "workflows/examples/triage.yaml").stdout
    )
    assert not (site.folder / "home").exists()


@pytest.mark.once(on="sqlite")
def test_a_wrong_set_up_gets_one_line(site):
    def complaint(*command):
        done = site.manage(*command, check=False)
        assert done.returncode == 1 and done.stderr.count("\n") == 1
        return done.stderr

    assert "Run the migrate command" in complaint("team", "list")
    site.environment["OPSCONSOLE_LEASE"] = "soon"
    assert "OPSCONSOLE_LEASE must be a whole number" in complaint("doctor")
