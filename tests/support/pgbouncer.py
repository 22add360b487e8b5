"""A PgBouncer of our own, in transaction mode and otherwise with its stock settings."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.site import until


class PgBouncer:
    def __init__(self, server):
        self._server = urlsplit(server)

    def __enter__(self):
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "This needs pgbouncer on the path."
        self._folder, server = Path(tempfile.mkdtemp()), self._server
        self._folder.chmod(0o755)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        (self._folder / "users").write_text(f'"{server.username}" "{server.password or ""}"\n')
        settings = [
            "[databases]",
            f"* = host={server.hostname} port={server.port or 5432}",
            "[pgbouncer]",
            "pool_mode = transaction",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self._port}",
            "unix_socket_dir =",
            "auth_type = trust",
            f"auth_file = {self._folder}/users",
        ]
        (self._folder / "settings.ini").write_text("\n".join(settings))
        self._process = subprocess.Popen(
            [program, self._folder / "settings.ini"],
            stderr=subprocess.DEVNULL,
            user="postgres" if os.geteuid() == 0 else None,  # it refuses to run as root
        )
        until(self._is_listening)
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def url_for(self, database_url):
        address = f"{self._server.username}@127.0.0.1:{self._port}"
        return urlsplit(database_url)._replace(netloc=address).geturl()
