"""An installation with the benchmarks' workflows, and its real clusters."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import psycopg

from tests.benchmarks import door
from tests.benchmarks.timing import STEPS
from tests.support.definitions import body, child, for_each, get, post, source
from tests.support.site import ROOT, Site, until

_SET_UP = """
import json
from django.contrib.auth.models import Group
from orchestration.core.actors import Actor
from orchestration.core.models import User
from orchestration.core.outbound.connections import add_connection
from orchestration.core.people.teams import add_team
from workflows.services import publish
from workflows.triggers.services import renew_secret

given = json.loads(GIVEN)
admin = Actor(User.objects.create_superuser("admin"), "command")
user = User.objects.create(username="operator", is_staff=True)
user.groups.set(Group.objects.filter(name__in=["operator", "author"]))
add_team(slug="ops", members=[user], actor=admin)
for name in ("partner", "other"):
    add_connection(name=name, url=given["partner"], allow_private=True, actor=admin)
for source in given["sources"]:
    publish(source=source, actor=Actor.at_shell("operator"))
renew_secret(trigger_id="orders", secret=given["secret"], actor=admin)
"""


@contextmanager
def slow_partner():
    command = [sys.executable, "-m", "tests.benchmarks.slow_partner"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            yield f"http://127.0.0.1:{process.stdout.readline().strip()}"
        finally:
            process.kill()


def _chain(step, count=STEPS):
    names = [f"s{number}" for number in range(count)]
    return {name: step | {"next": to} for name, to in zip(names, [*names[1:], "done"], strict=True)}


def _through(connection, step):
    return step | {"with": step["with"] | {"connection": connection}}


def _workflows():
    write = post("/write", {"number": "{{ input.number }}"}, idempotent=True)
    total = "{{ sum([line.price * line.quantity for line in input.lines]) }}"
    charge = post("/write", {"total": "{{ vars.total }}"}, idempotent=True)
    hook = {"triggers": [{"webhook": "orders"}]}

    def keep(sku):
        out = {"end": "succeeded", "output": "{{ vars.sku }}"}
        return {"keep": {"set": {"sku": sku}, "next": "out"}, "out": out}

    return [
        source("steps", **_chain({"set": {"x": 1}})),
        source("http", **_chain(write)),
        source(
            "door",
            top=hook,
            add={"set": {"total": total}, "next": "reserve"},
            reserve=write | {"next": "charge"},
            charge=charge,
        ),
        source("item", **keep("{{ input.sku }}")),
        source("inline", each=for_each(body(**keep("{{ item.sku }}")))),
        source("in-children", each=for_each(body(run=child("item", {"sku": "{{ item.sku }}"})))),
        *(source(f"large-{count}", **_chain(get("/large"), count)) for count in (10, 40)),
        source("crawl", crawl=get("/crawl")),
        source("lone", write=_through("other", post("/write", idempotent=True))),
    ]


class BenchSite(Site):
    _watcher = None

    def ask(self, query, *values):
        """One value, straight from PostgreSQL."""
        url = self.environment["DATABASE_URL"]
        self._watcher = self._watcher or psycopg.connect(
            url, autocommit=True, prepare_threshold=None
        )
        return self._watcher.execute(query, values or None).fetchone()[0]

    def is_idle(self):
        unfinished = "SELECT MIN(id) FROM workflows_run WHERE status = %s"
        return not (self.ask(unfinished, "running") or self.ask(unfinished, "waiting"))


@contextmanager
def installation(server, partner):
    """On SQLite, if there is no server."""
    os.environ["TEST_DATABASE_URL"] = server or ""
    with tempfile.TemporaryDirectory() as folder, BenchSite(folder, WEB_CONCURRENCY="") as site:
        site.manage("migrate")
        given = json.dumps({"partner": partner, "sources": _workflows(), "secret": door.SECRET})
        site.manage("shell", "-v0", "-c", _SET_UP.replace("GIVEN", repr(given)))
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
