"""Times a plan of four independent 1 s calls. TEST_DATABASE_URL selects PostgreSQL."""

import statistics
import tempfile
import time
from datetime import datetime

from tests.support.partner import Partner, query_of
from tests.support.site import Site, until

PLANS = 9


def slow_forecast(request):
    time.sleep(1)
    return 200, {"daily": {"time": [query_of(request)["start_date"]], "temperature_2m_max": [9]}}


def main():
    partner, seconds = Partner(), []
    partner.script("/v1/search", (200, {"results": [{"latitude": 37.5, "longitude": 127}]}))
    partner.script("/v1/forecast", slow_forecast)
    with tempfile.TemporaryDirectory() as folder, Site(folder) as site:
        site.up()
        for name in ("open-meteo", "open-meteo-geocoding"):
            site.manage("connection", "add", name, "--url", partner.url, "--allow-private")
        for _ in range(PLANS):
            asked = site.post("plans/", question="Weather in Seoul, Busan, Daegu and Jeju")
            path = f"plans/{asked['id']}/"
            time.sleep(2)  # so that polling takes nothing from it
            plan = until(lambda path=path: (found := site.get(path))["finished_at"] and found)
            assert plan["status"] == "succeeded", plan
            began, ended = (
                datetime.fromisoformat(plan[key]) for key in ("asked_at", "finished_at")
            )
            seconds.append((ended - began).total_seconds())
    partner.close()
    print(f"{PLANS} plans: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
