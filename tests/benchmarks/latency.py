"""Times a run of five `set` steps on an idle installation. TEST_DATABASE_URL selects PostgreSQL."""

import random
import statistics
import tempfile
import time
from datetime import datetime

from tests.support.definitions import source
from tests.support.site import Site

RUNS = 40


def main():
    ways = zip("abcde", [*"bcde", "done"], strict=True)
    steps = {name: {"set": {name: 1}, "next": following} for name, following in ways}
    milliseconds = []
    with tempfile.TemporaryDirectory() as folder, Site(folder) as site:
        site.up()
        site.manage("team", "add", "ops", "--member", "admin")
        site.post("workflows/", source=source(**steps))
        for _ in range(RUNS):
            time.sleep(random.uniform(0.3, 0.6))  # so that starts do not fall in step with the poll
            run = site.reaches(site.start(), "succeeded")
            began, ended = (
                datetime.fromisoformat(run[key]) for key in ("started_at", "finished_at")
            )
            milliseconds.append((ended - began).total_seconds() * 1000)
    median, slowest = statistics.median(milliseconds), max(milliseconds)
    print(f"{RUNS} runs: median {median:.0f} ms, slowest {slowest:.0f} ms")


if __name__ == "__main__":
    main()
