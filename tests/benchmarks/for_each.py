"""Times a `for_each` on a real cluster at two sizes. TEST_DATABASE_URL selects PostgreSQL."""

import tempfile
import time
from datetime import datetime

from tests.benchmarks.processes import megabytes
from tests.support.definitions import body, for_each, source
from tests.support.site import Site


def main():
    keep = {"set": {"sku": "{{ item.sku }}"}, "next": "out"}
    each = for_each(body(keep=keep, out={"end": "succeeded", "output": "{{ vars.sku }}"}))
    for count in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder, Site(folder) as site:
            process = site.up()
            site.manage("team", "add", "ops", "--member", "admin")
            site.post("workflows/", source=source(each=each))
            site.start(items=[{"sku": f"SKU-{n}", "note": "x" * 50} for n in range(count)])
            while not (done := site.get("runs/?status=succeeded")["results"]):
                time.sleep(0.5)
            began, ended = (
                datetime.fromisoformat(done[0][key]) for key in ("started_at", "finished_at")
            )
            seconds, memory = (ended - began).total_seconds(), megabytes(process.pid)
            print(
                f"{count:,} items: {seconds:.1f} s; the largest process peaked at {memory:.0f} MB"
            )


if __name__ == "__main__":
    main()
