"""Starts other people's real servers on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pymysql
import pytest

from tests.support.site import until

# Its own command binds every address, and it saves its data at a fixed path.
_LOCALSTRIPE = """
import sys
from aiohttp import web
from localstripe import resources, server
resources.Store.dump_to_disk = lambda self: None
web.run_app(server.app, host="127.0.0.1", port=int(sys.argv[1]))
"""


def program(name):
    found = os.environ.get(name.upper().replace("-", "_")) or shutil.which(
        name, path=f"{os.environ['PATH']}:/usr/sbin"
    )
    return found or pytest.skip(f"Put {name} on the path.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@contextmanager
def _running(command, port):
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen([*map(str, command)], stdout=log, stderr=log) as server,
    ):
        try:
            until(lambda: server.poll() is not None or _listens(port))
            log.seek(0)
            assert server.poll() is None, log.read()
            yield port
        finally:
            server.kill()


@contextmanager
def mailpit(folder, *options):
    """Its SMTP port, and the URL of its API."""
    smtp, web = free_port(), free_port()
    command = [program("mailpit"), "--smtp", f"127.0.0.1:{smtp}", "--listen", f"127.0.0.1:{web}"]
    command += ["--database", folder / "mail.db", "--disable-version-check", "--smtp-disable-rdns"]
    with _running([*command, *options], smtp):
        until(lambda: _listens(web))
        yield smtp, f"http://127.0.0.1:{web}/api/v1/"


@contextmanager
def tinyproxy(folder, *settings):
    """Its port. It logs to `folder`/proxy.log."""
    port = free_port()
    lines = [f"Port {port}", "Listen 127.0.0.1", f'LogFile "{folder}/proxy.log"', *settings]
    (folder / "proxy.conf").write_text("\n".join([*lines, ""]))
    with _running([program("tinyproxy"), "-d", "-c", folder / "proxy.conf"], port):
        yield port


def localstripe():
    port = free_port()
    return _running([sys.executable, "-c", _LOCALSTRIPE, port], port)


def oidc_provider(*options):
    port = free_port()
    command = [program("oidc-provider-mock"), "--host", "127.0.0.1", "--port", port]
    return _running([*command, *options], port)


@contextmanager
def mariadb():
    """Its port. It has the database `erp`, for the user `shop` with the password `only-a-test`."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M"]
        options += [f"--tmpdir={folder}"]  # a server deletes the temporary tables that it finds
        options += ["--user=root"] * (os.geteuid() == 0)
        install = [program("mariadb-install-db"), *options, "--skip-test-db"]
        subprocess.run(
            [*install, "--auth-root-authentication-method=normal"], check=True, capture_output=True
        )
        options += [
            "--bind-address=127.0.0.1",
            f"--port={port}",
            f"--socket={Path(folder, 'socket')}",
        ]
        with _running([program("mariadbd"), *options], port):
            with (
                pymysql.connect(host="127.0.0.1", port=port, user="root") as root,
                root.cursor() as cursor,
            ):
                cursor.execute("CREATE DATABASE erp CHARACTER SET utf8mb4")
                cursor.execute("GRANT ALL ON erp.* TO shop@localhost IDENTIFIED BY 'only-a-test'")
            yield port
