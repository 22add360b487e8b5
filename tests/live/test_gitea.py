"""A real Gitea on loopback delivers its own webhook."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from tests.support.definitions import source
from tests.support.site import until

PASSWORD = "only-for-this-test"
CONFIGURATION = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
"""


@pytest.fixture
def gitea():
    """Its REST API, signed in."""
    program = os.environ.get("GITEA") or shutil.which("gitea")
    if not program:
        pytest.skip("Put gitea on the path, or set GITEA.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "app.ini")
        settings.write_text(CONFIGURATION.format(port=port))
        options = {
            "cwd": folder,
            "env": {"HOME": folder, "PATH": f"{Path(program).parent}:{os.environ['PATH']}"},
        }
        if os.getuid() == 0:  # Gitea refuses to run as root
            options["user"] = options["env"]["USER"] = "nobody"
            for path in (folder, settings):
                shutil.chown(path, "nobody")
        command = [program, "--config", str(settings), "--work-path", folder]
        account = ["--username", "owner", "--password", PASSWORD, "--email", "owner@example.com"]
        for arguments in (["migrate"], ["admin", "user", "create", *account]):
            subprocess.run([*command, *arguments], check=True, **options)
        with (
            subprocess.Popen([*command, "web"], **options) as server,
            httpx2.Client(
                base_url=f"http://127.0.0.1:{port}/api/v1/",
                auth=("owner", PASSWORD),
                timeout=60,
                trust_env=False,
            ) as client,
        ):
            try:
                until(lambda: _answers(client))
                yield client
            finally:
                server.kill()


def _answers(client):
    with suppress(httpx2.TransportError):
        return client.get("version").is_success


def test_an_issue_in_gitea_starts_one_run(site, gitea):
    site.up()
    site.manage("team", "add", "ops", "--member", "admin")
    output = "{{ run.webhook.headers['x-gitea-event'] }}: {{ input.issue.title }}"
    trigger = {"webhook": "repo", "scheme": "github", "when": "input.action = 'opened'"}
    site.post(
        "workflows/",
        source=source(top={"triggers": [trigger]}, out={"end": "succeeded", "output": output}),
    )
    (hook,) = site.get("triggers/")["results"]
    secret = site.post(f"triggers/{hook['id']}/secret/")["webhook_secret"]

    gitea.post("user/repos", json={"name": "shop"}).raise_for_status()
    config = {"url": hook["url"], "content_type": "json", "secret": secret}
    wanted = {"type": "gitea", "active": True, "events": ["issues"], "config": config}
    gitea.post("repos/owner/shop/hooks", json=wanted).raise_for_status()
    gitea.post("repos/owner/shop/issues", json={"title": "Café is closed"}).raise_for_status()
    gitea.patch("repos/owner/shop/issues/1", json={"state": "closed"}).raise_for_status()

    def outcomes():
        return sorted(
            each["outcome"] for each in site.get(f"triggers/{hook['id']}/deliveries/")["results"]
        )

    until(lambda: outcomes() == ["ignored", "started"])
    (run,) = site.get("runs/")["results"]
    site.reaches(run["id"], "succeeded")
    assert site.get(f"runs/{run['id']}/")["output"] == "issues: Café is closed"
