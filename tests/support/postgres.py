"""A PostgreSQL server of our own, with fsync on, that can be restarted."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg


def _programs():
    on_path = shutil.which("initdb")
    debians = sorted(
        Path("/usr/lib/postgresql").glob("*/bin"), key=lambda each: float(each.parent.name)
    )
    if not (on_path or debians):
        raise SystemExit("This needs PostgreSQL's server programs: put initdb on the path.")
    return Path(on_path).resolve().parent if on_path else debians[-1]


class Postgres:
    TABLESPACE = "elsewhere"

    def __init__(self, tables_in=None):
        """With a folder, it has a tablespace there. Its log of writes stays where it is."""
        self._tables_in = tables_in

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp())
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://opsconsole@127.0.0.1:{self.port}/postgres"
        if os.geteuid() == 0:
            shutil.chown(self.folder, "postgres")
        self._run("initdb", "-U", "opsconsole", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()
        if self._tables_in:
            (location := self._tables_in / "tables").mkdir()
            shutil.chown(location, self.folder.owner())
            with psycopg.connect(self.url, autocommit=True) as connection:
                connection.execute(f"CREATE TABLESPACE {self.TABLESPACE} LOCATION '{location}'")
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    @property
    def pid(self):
        return int((self.folder / "db/postmaster.pid").read_text().split()[0])

    def start(self):
        settings = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1"
        self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", settings)

    def stop(self):
        """As a crash would."""
        self._run("pg_ctl", "stop", "-m", "immediate")

    def _run(self, program, *arguments):
        owner = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        command = [_programs() / program, "-D", self.folder / "db", *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=self.folder, user=owner)
