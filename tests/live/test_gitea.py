"""A real Gitea on loopback delivers its own webhook, and is answered through its API."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from tests.support.definitions import call, output, source
from tests.support.servers import free_port, program
from tests.support.site import until

PASSWORD = "only-for-this-test"
CONFIGURATION = """
[server]
HTTP_ADDR = 127.0.0.1
DOMAIN = 127.0.0.1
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
    binary, port = program("gitea"), free_port()
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "app.ini")
        settings.write_text(CONFIGURATION.format(port=port))
        options = {
            "cwd": folder,
            "env": {"HOME": folder, "PATH": f"{Path(binary).parent}:{os.environ['PATH']}"},
        }
        if os.getuid() == 0:  # Gitea refuses to run as root
            options["user"] = options["env"]["USER"] = "nobody"
            for path in (folder, settings):
                shutil.chown(path, "nobody")
        command = [binary, "--config", str(settings), "--work-path", folder]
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


def on_issue(operation, then, **more):
    where = {"owner": "owner", "repo": "{{ input.repository.name }}"}
    params = where | more.pop("params", {"index": "{{ input.issue.number }}"})
    return call("api", then, connection="gitea", operation=operation, params=params, **more)


@pytest.mark.once(on="sqlite")
def test_an_issue_in_gitea_is_answered_through_its_own_swagger_file(site, gitea, tmp_path):
    site.up()
    site.manage("team", "add", "ops", "--member", "admin")
    site.environment["SECRET"] = PASSWORD
    account = ["--auth", "basic", "--username", "owner", "--secret-env", "SECRET"]
    site.manage("connection", "add", "gitea", "--url", gitea.base_url, "--allow-private", *account)
    swagger = tmp_path / "swagger.json"
    swagger.write_bytes(gitea.get(gitea.base_url.join("/swagger.v1.json")).content)
    assert "issueCreateComment" in site.manage("connection", "import", "gitea", swagger).stdout

    said = "{{ run.webhook.headers['x-gitea-event'] }}: {{ input.issue.title }}"
    every = {"state": "all", "limit": 2}
    steps = {
        "list": on_issue("issueListIssues", "report", params=every, pages={"items": "result.body"}),
        "report": call("table.write", "attach", name="all.csv", rows="{{ steps.list.items }}"),
        "attach": on_issue(
            "issueCreateIssueAttachment", "comment", body={"attachment": "{{ steps.report }}"}
        ),
        "comment": on_issue("issueCreateComment", "out", body={"body": said}),
        "out": output({"pages": "{{ steps.list.pages }}", "file": "{{ steps.report }}"}),
    }
    trigger = {"webhook": "repo", "scheme": "github", "when": "input.action = 'opened'"}
    site.post("workflows/", source=source(top={"triggers": [trigger]}, **steps))
    (hook,) = site.get("triggers/")["results"]
    secret = site.post(f"triggers/{hook['id']}/secret/")["webhook_secret"]

    def post(path, **body):
        gitea.post(path, json=body).raise_for_status()

    post("user/repos", name="shop")
    for number in range(4):
        post("repos/owner/shop/issues", title=f"Earlier {number}")
    config = {"url": hook["url"], "content_type": "json", "secret": secret}
    post("repos/owner/shop/hooks", type="gitea", active=True, events=["issues"], config=config)
    post("repos/owner/shop/issues", title="Café is closed")
    gitea.patch("repos/owner/shop/issues/5", json={"state": "closed"}).raise_for_status()

    def outcomes():
        return {
            each["outcome"] for each in site.get(f"triggers/{hook['id']}/deliveries/")["results"]
        }

    until(lambda: outcomes() == {"ignored", "started"})
    (run,) = site.get("runs/")["results"]
    site.reaches(run["id"], "succeeded")
    made = site.get(f"runs/{run['id']}/")["output"]
    comments = gitea.get("repos/owner/shop/issues/5/comments").json()
    assert ([each["body"] for each in comments], made["pages"]) == (["issues: Café is closed"], 3)
    (asset,) = gitea.get("repos/owner/shop/issues/5/assets").json()
    assert (asset["name"], asset["size"]) == ("all.csv", made["file"]["size"])
