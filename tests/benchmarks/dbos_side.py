"""The same work on DBOS: `worker` serves the queue, and anything else is timed as a client."""

import json
import os
import sys
import threading

import sqlalchemy
import urllib3
from dbos import DBOS, DBOSClient

from tests.benchmarks import timing

URL = os.environ["BENCH_DATABASE"].replace("postgresql://", "postgresql+psycopg://")
SETTINGS = json.loads(os.environ["BENCH_SETTINGS"])
VERSION = "bench"


def launch():
    """Returns the workflow that handles an order."""
    config = {"name": "bench", "system_database_url": URL, "sys_db_pool_size": SETTINGS["pool"]}
    DBOS(
        config=config
        | {"log_level": "ERROR", "application_version": VERSION, "executor_id": str(os.getpid())}
    )
    partner = urllib3.connection_from_url(
        os.environ["BENCH_PARTNER"], maxsize=SETTINGS["concurrency"]
    )

    @DBOS.step()
    def nothing():
        return 1

    @DBOS.step()
    def write(number, key):
        return partner.request(
            "POST", "/write", json={"number": number}, headers={"Idempotency-Key": key}
        ).json()

    @DBOS.workflow(name="steps")
    def steps(number):
        for _ in range(timing.STEPS):
            nothing()

    @DBOS.workflow(name="http")
    def http(number):
        for step in range(timing.STEPS):
            write(number, f"{DBOS.workflow_id}-{step}")

    @DBOS.step()
    def add_up(order):
        return sum(line["price"] * line["quantity"] for line in order["lines"])

    @DBOS.workflow(name="door")
    def handle_order(order):
        total = add_up(order)
        write(order["number"], f"{DBOS.workflow_id}-reserve")
        write(total, f"{DBOS.workflow_id}-charge")

    DBOS.launch()
    if "poll" in SETTINGS:
        DBOS.register_queue(
            "bench",
            worker_concurrency=SETTINGS["concurrency"],
            polling_interval_sec=SETTINGS["poll"],
            on_conflict="always_update",
        )
    print("ready", flush=True)
    return handle_order


def time_it():
    client, engine = DBOSClient(system_database_url=URL), sqlalchemy.create_engine(URL)
    watcher = engine.connect().execution_options(isolation_level="AUTOCOMMIT")

    def queue(work, count):
        options = {"queue_name": "bench", "workflow_name": work, "app_version": VERSION}
        with engine.begin() as transaction:
            for number in range(count):
                client.enqueue_in_transaction(transaction, options, number)

    def has(condition):
        return watcher.exec_driver_sql(
            f"SELECT 1 FROM dbos.workflow_status WHERE {condition} LIMIT 1"
        ).first()

    timing.report(queue, lambda: not has("status IN ('ENQUEUED', 'PENDING')"))
    assert not has("status <> 'SUCCESS'")


if __name__ == "__main__":
    if sys.argv[1] == "worker":
        launch()
        threading.Event().wait()
    time_it()
