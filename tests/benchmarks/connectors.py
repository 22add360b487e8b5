"""Times large files, tables and OpenAPI files. Its arguments are OpenAPI files to import."""

import hashlib
import os
import re
import sys
import tempfile
import time
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from tests.support.definitions import call, output, request, source
from tests.support.partner import Partner
from tests.support.site import Site

MB = 1024 * 1024
ROWS = 100_000


def memory(site, measure):
    found = {}
    for pid in site.family():
        with suppress(OSError, TypeError):  # it has just ended
            status = Path(f"/proc/{pid}/status").read_text()
            found[pid] = int(re.search(rf"{measure}:\s+(\d+)", status)[1]) / 1024
    return found


def finish(site, name, **given):
    """Its output, and its seconds from start to end."""
    run = site.reaches(site.start(name, **given), "succeeded")
    began, ended = (datetime.fromisoformat(run[key]) for key in ("started_at", "finished_at"))
    return run["output"], (ended - began).total_seconds()


def pass_a_file(site, sender, receiver):
    content = os.urandom(100 * MB)
    sender.script("/file", (200, content, {"Content-Type": "application/pdf"}))
    put = call("http", connection="receiver", method="PUT", path="/", body="{{ steps.get.body }}")
    site.post("workflows/", source=source("pass", get=request("GET", "/file", "put"), put=put))
    before = memory(site, "VmRSS")
    _, seconds = finish(site, "pass")
    growth = max(most - before.get(pid, 0) for pid, most in memory(site, "VmHWM").items())
    assert hashlib.sha256(receiver.requests[-1].body).digest() == hashlib.sha256(content).digest()
    print(f"A 100 MB file passed in {seconds:.1f} s. No process grew by more than {growth:.0f} MB.")
    return growth < 50


def read_a_table(site):
    lines = (f'{n},{n % 997}.50,"Doe, J {n}",2027-03-01,EUR\r\n' for n in range(ROWS))
    content = "id,amount,name,day,currency\r\n" + "".join(lines)
    stored = site.http.post("/api/v1/files/", files={"file": ("a.csv", content.encode())}).json()
    read = call("table.read", "out", file="{{ input.file }}", columns=["id", "amount"])
    site.post(
        "workflows/", source=source("read", read=read, out=output("{{ steps.read.rows[-1] }}"))
    )
    last, seconds = finish(site, "read", file=stored)
    assert last["id"] == str(ROWS - 1)
    print(f"A run read two of the five columns of a {ROWS:,}-row CSV in {seconds:.1f} s.")
    return seconds < 5


def import_operations(site, path):
    began = time.monotonic()
    said = site.manage("connection", "import", "partner", path.resolve()).stdout
    seconds, count = time.monotonic() - began, re.search(r"Imported (\S+)", said)[1]
    print(f"{path.name}: {count} operations imported in {seconds:.1f} s, with the command's start.")
    return seconds < 5


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Site(folder) as site,
        closing(Partner()) as sender,
        closing(Partner()) as receiver,
    ):
        site.up()
        site.set_up(sender)
        site.manage("connection", "add", "receiver", "--url", receiver.url, "--allow-private")
        met = [pass_a_file(site, sender, receiver), read_a_table(site)]
        met += [import_operations(site, Path(name)) for name in sys.argv[1:]]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
