"""A real installation in other processes: web server, supervisor and django-q2 clusters."""

import os
import re
import secrets
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, suppress
from hashlib import sha512
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psycopg

ROOT = Path(__file__).resolve().parents[2]
# In one process, since each takes over a second to start.
SET_UP = """
from django.core.management import call_command
call_command("team", "add", "ops", "--member", "admin")
call_command("connection", "add", "partner", "--url", {url!r}, "--allow-private")
"""


def until(probe, seconds=60, pause=None):
    """Waits for other processes, whose clocks a test cannot move."""
    began = time.monotonic()
    while not (answer := probe()):
        waited = time.monotonic() - began
        assert waited < seconds, f"gave up waiting on line {probe.__code__.co_firstlineno}"
        # Asking often would slow what is awaited. A probe for a passing moment gives its own pause.
        time.sleep(pause or min(max(waited / 8, 0.05), 1))
    return answer


def family(pid):
    """A process that we started, and its descendants, eldest first."""
    listing = subprocess.check_output(["ps", "-eo", "pid=,ppid="], text=True)
    table = sorted(tuple(map(int, row.split())) for row in listing.splitlines())
    found = [pid]
    for parent in found:
        found += [child for child, its_parent in table if its_parent == parent]
    return found


def running(pids, but="Z"):
    """`but` has the states that do not count: Z is dead, and T is stopped."""
    listing = subprocess.check_output(["ps", "-eo", "pid=,stat="], text=True).splitlines()
    return {int(pid) for pid, state in map(str.split, listing) if state[0] not in but} & set(pids)


def signal_all(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class Site:
    def __init__(
        self,
        folder,
        *,
        command=(sys.executable, ROOT / "manage.py"),
        server=None,
        like=None,
        tablespace="DEFAULT",
        database=None,
        **environment,
    ):
        """Its database starts as a copy of that of the site `like`, which spares it migrating."""
        self._like, self._tablespace = like, tablespace
        self.folder, self.command, self.processes = Path(folder), command, []
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("OPSCONSOLE_", "DJANGO_", "DATABASE_URL"))
        }
        # Each further web process takes seconds to start.
        usual = {"OPSCONSOLE_HOME": f"{folder}/home", "WEB_CONCURRENCY": "1"}
        self.environment = inherited | usual | environment
        self._server = os.environ.get("TEST_DATABASE_URL") if server is None else server
        self.database = database or f"site_{uuid.uuid4().hex}"
        if self._server:
            url = urlsplit(self._server)._replace(path=f"/{self.database}").geturl()
            self.environment["DATABASE_URL"] = url

    def __enter__(self):
        if self._server:
            like = f"TEMPLATE {self._like.database if self._like else 'DEFAULT'}"
            where = f"TABLESPACE {self._tablespace}"
            self._administer(f"CREATE DATABASE {self.database} {like} {where}")
        elif self._like:
            home = Path(self.environment["OPSCONSOLE_HOME"])
            for folder in (home, home / "demo"):
                folder.mkdir(mode=0o700)
                shutil.copy(self._like.folder / "home/opsconsole.sqlite3", folder)
        return self

    def __exit__(self, *exception):
        self.kill()
        if self._server:
            self._administer(f"DROP DATABASE {self.database} WITH (FORCE)")

    def _administer(self, statement):
        with psycopg.connect(self._server, autocommit=True) as connection:
            connection.execute(statement)

    def manage(self, *arguments, check=True, seconds=120):
        done = subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=seconds,
        )
        assert not (check and done.returncode), done.stderr
        return done

    def spawn(self, *arguments):
        with (self.folder / "log").open("a") as log:
            command = [*self.command, *arguments]
            self.processes.append(
                subprocess.Popen(
                    command, env=self.environment, cwd=self.folder, stdout=log, stderr=log
                )
            )
        return self.processes[-1]

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def password(self):
        return re.search(r"with the password (\S+)", self.log)[1]

    def up(self, *arguments):
        (self.folder / "log").touch()
        starts = self.log.count("opsconsole is at")
        process = self.spawn("up", "--port", "0", *arguments)
        until(
            lambda: process.poll() is not None or self.log.count("opsconsole is at") > starts, 180
        )
        assert process.poll() is None, self.log
        self.url = re.findall(r"is at (\S+)/ ", self.log)[-1]
        headers = {"Authorization": f"Bearer {self._add_token(in_demo='--demo' in arguments)}"}
        self.http = httpx2.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
        until(self.workers, 180)
        return process

    def _add_token(self, *, in_demo):
        """In SQL, since `token create` would start a process for every test."""
        token = secrets.token_hex(32)
        insert = f"""
            INSERT INTO knox_authtoken (digest, token_key, user_id, created)
            SELECT '{sha512(token.encode()).hexdigest()}', '{token[:15]}', id, CURRENT_TIMESTAMP
            FROM core_user WHERE username = 'admin'
        """
        url = "" if in_demo else self.environment.get("DATABASE_URL")
        home = Path(self.environment["OPSCONSOLE_HOME"], "demo" if in_demo else "")
        database = psycopg.connect(url) if url else sqlite3.connect(home / "opsconsole.sqlite3", 60)
        with closing(database):
            database.execute(insert)
            database.commit()
        return token

    def set_up(self, partner):
        self.manage("shell", "-c", SET_UP.format(url=partner.url))

    def kill(self):
        while self.processes:
            process = self.processes.pop()
            if process.poll() is None:
                signal_all(family(process.pid), signal.SIGKILL)
                process.wait()

    def family(self):
        return [pid for process in self.processes for pid in family(process.pid)]

    def workers(self):
        return self.http.get("/readyz").json().get("workers", 0)

    def get(self, path):
        return self.http.get(f"/api/v1/{path}").raise_for_status().json()

    def post(self, path, **body):
        response = self.http.post(f"/api/v1/{path}", json=body)
        assert response.is_success, response.text
        return response.json()

    def start(self, workflow="flow", **input):
        return self.post("runs/", workflow=workflow, input=input)["id"]

    def reaches(self, run, status):
        try:
            return until(lambda: (found := self.get(f"runs/{run}/"))["status"] == status and found)
        except AssertionError as timeout:
            for evidence in (self.get(f"runs/{run}/why/"), self.get("incidents/"), self.log):
                timeout.add_note(str(evidence)[-3000:])
            raise
