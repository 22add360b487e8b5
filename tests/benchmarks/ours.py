"""An installation with the benchmarks' workflows, and its real clusters."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.timing import STEPS
from tests.support.definitions import post, source
from tests.support.site import ROOT, Site, until

_OPERATOR = """
from django.contrib.auth.models import Group
from orchestration.core.models import User
User.objects.create_superuser("admin")
user = User.objects.create(username="operator", is_staff=True)
user.groups.add(Group.objects.get(name="operator"))
"""


@contextmanager
def slow_partner():
    command = [sys.executable, "-m", "tests.benchmarks.slow_partner"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            yield f"http://127.0.0.1:{process.stdout.readline().strip()}"
        finally:
            process.kill()


def _five(step):
    names = [f"s{number}" for number in range(STEPS)]
    return {name: step | {"next": to} for name, to in zip(names, [*names[1:], "done"], strict=True)}


@contextmanager
def installation(server, partner):
    """On SQLite, if there is no server."""
    os.environ["TEST_DATABASE_URL"] = server or ""
    with tempfile.TemporaryDirectory() as folder, Site(folder) as site:
        site.manage("migrate")
        site.manage("shell", "-v0", "-c", _OPERATOR)
        site.manage("team", "add", "ops", "--member", "operator")
        site.manage("connection", "add", "partner", "--url", partner, "--allow-private")
        write = post("/write", {"number": "{{ input.number }}"}, idempotent=True)
        for name, step in (("steps", {"set": {"x": 1}}), ("http", write)):
            (file := Path(folder, "flow.json")).write_text(source(name, **_five(step)))
            site.manage("workflow", "publish", file)
        yield site


@contextmanager
def clusters(site, count=1):
    started = [site.spawn("worker") for _ in range(count)]
    alive = "from orchestration.core.queue.heartbeat import workers; print(len(workers().alive))"
    until(lambda: int(site.manage("shell", "-v0", "-c", alive).stdout) >= count)
    try:
        yield started
    finally:
        for process in started:
            process.terminate()
        for process in started:
            process.wait()


def run_module(site, module, *arguments):
    """One of ours, inside the installation. It prints JSON."""
    environment = site.environment | {"DJANGO_SETTINGS_MODULE": "opsconsole.settings"}
    command = [sys.executable, "-m", f"tests.benchmarks.{module}", *map(str, arguments)]
    return json.loads(subprocess.check_output(command, env=environment, cwd=ROOT))


def measure(site, work, cluster_count=1):
    with clusters(site, cluster_count):
        return run_module(site, "our_client", work)
