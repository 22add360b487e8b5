"""The stopwatch that both engines are timed by, from outside their workers."""

import json
import random
import statistics
import sys
import time

RUNS, WARM_UP, STEPS, SINGLES = 1000, 200, 5, 30


def throughput(queue, is_idle, work, runs=RUNS):
    """Steps a second until the last run has ended. For `http`, queueing is off the clock."""
    began = time.perf_counter()
    queue(work, runs)
    if work == "http":
        began = time.perf_counter()
    while not is_idle():
        time.sleep(0.025)
    return runs * STEPS / (time.perf_counter() - began)


def latency(queue, is_idle):
    """Milliseconds, from before one run is queued until its end is seen."""
    times = []
    for _ in range(SINGLES):
        time.sleep(random.uniform(0.1, 0.3))  # so that starts do not fall in step with a poll
        began = time.perf_counter()
        queue("steps", 1)
        while not is_idle():
            time.sleep(0.002)
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


def report(queue, is_idle):
    """Measures what the command line names, after a warm-up, and prints the figure."""
    work, runs = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else RUNS
    throughput(queue, is_idle, "steps" if work == "latency" else work, WARM_UP)
    figure = (
        latency(queue, is_idle) if work == "latency" else throughput(queue, is_idle, work, runs)
    )
    print(json.dumps(figure))
