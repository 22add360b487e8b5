"""Follows the tutorial and then each how-to page, with a wheel installed away from the checkout.

A block whose title is a file's name is saved. An `sh` block is run, and left running if its title
names a terminal. A `text` block after it holds what it must print, in which … matches anything.
"""

import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.support.site import ROOT, Site, until

DOCS = ROOT / "docs"
BLOCK = re.compile(
    r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```\n(?:\n```text\n(.*?)^```)?', re.M | re.S
)
# A reader is slower than the worker, and a test is not. These only look, so they can be repeated.
LOOKS = re.compile(r"(opsconsole (why|workflow show) .*|curl -s \S+)\n")


def shows(expected, printed):
    parts = (" ".join(part.split()) for part in expected.split("…"))
    return re.search(".*".join(map(re.escape, parts)), " ".join(printed.split()))


def free_ports(*usual):
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in usual]
        return {port: str(each.getsockname()[1]) for port, each in zip(usual, servers, strict=True)}


class Reader:
    def __init__(self, site):
        self.site, self.ports = site, free_ports("8000", "8001")
        site.environment["OPSCONSOLE_URL"] = f"http://127.0.0.1:{self.ports['8000']}"
        (site.folder / "variables").touch()

    def follow(self, page):
        text = re.sub(r"\b800[01]\b", lambda port: self.ports[port[0]], page.read_text())
        for language, title, body, expected in BLOCK.findall(text):
            if language != "sh":
                assert "." in title, f"{page.name} has a block that is neither saved nor checked"
                (self.site.folder / title).write_text(body)
            elif title.endswith("terminal"):
                self.leave_running(body, expected)
            elif title != "Install":  # it would download every dependency; see `install`
                self.run(body, expected)

    def leave_running(self, command, expected):
        process = self.site.spawn(command)
        until(lambda: process.poll() is not None or shows(expected, self.site.log), 120)
        assert process.poll() is None, self.site.log

    def run(self, commands, expected):
        script = f"exec 2>&1\n. ./variables\n{commands}export -p > variables"

        def is_as_printed():
            done = self.site.manage(script, check=False)
            print(f"$ {commands}{done.stdout}")  # pytest shows it after a failure
            assert done.returncode == 0
            return shows(expected, done.stdout)

        assert until(is_as_printed, 20) if LOOKS.fullmatch(commands) else is_as_printed()


def install(folder):
    """Builds the wheel and installs it alone, to run on this environment's dependencies."""
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", folder, ROOT]
    subprocess.run([sys.executable, "-m", "pip", "install", *options], check=True)
    path = [folder / "bin", sys.prefix + "/bin", os.environ["PATH"]]
    return {"PATH": os.pathsep.join(map(str, path)), "PYTHONPATH": str(folder)}


@pytest.mark.once(on="sqlite")
@pytest.mark.timeout(900)  # it starts about thirty commands, one after another
def test_the_tutorial_and_the_how_to_pages_work_as_they_are_printed(tmp_path):
    listed = re.findall(r"\]\(([\w-]+\.md)\)", (DOCS / "how-to/index.md").read_text())
    assert {*listed, "index.md"} == {page.name for page in DOCS.glob("how-to/*.md")}
    installed = install(tmp_path / "installed")
    shell = ("bash", "-e", "-c")
    with Site(tmp_path, command=shell, server="", no_proxy="127.0.0.1", **installed) as site:
        reader = Reader(site)
        reader.follow(DOCS / "tutorial.md")
        for name in listed:
            reader.follow(DOCS / "how-to" / name)
        assert "Alert:" in site.log
