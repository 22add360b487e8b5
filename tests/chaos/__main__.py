"""Tries the promise under faults, on a database of its own. docs/faults.md has the method."""

import argparse
import shutil
import signal
import sys
import tempfile

from tests.chaos.plan import DATABASES, Plan
from tests.chaos.report import failures, report
from tests.chaos.trial import run_trial

_OPTIONS = {
    "seed": (0, "chooses the partner's misdeeds and the order of the faults"),
    "runs": (1, "the least number of runs"),
    "faults": (1, "the least number of faults"),
    "lease": (2, "OPSCONSOLE_LEASE, in seconds"),
    "pace": (1, "runs started each second"),
    "misdeeds": (0, "the percentage of requests at which the partner misbehaves"),
    "minutes": (1, "then it is cut short, and judged as far as it got"),
}


def read_plan():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    for name, (_, meaning) in _OPTIONS.items():
        default = getattr(Plan, name)
        parser.add_argument(f"--{name}", type=int, default=default, help=f"{meaning} ({default})")
    parser.add_argument("--database", choices=DATABASES, default=Plan.database)
    given = vars(parser.parse_args())
    for name, (least, _) in _OPTIONS.items():
        if given[name] < least:
            parser.error(f"--{name} must be {least} or more")
    return Plan(**given)


def tell(fault, runs):
    held = f"{fault.held} jobs held, resumed after {fault.resumed_after:.1f} s"
    print(f"{runs:>6,} runs. {fault.kind}: {held}", flush=True)


def main():
    plan, folder = read_plan(), tempfile.mkdtemp(prefix="opsconsole-chaos-")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that nothing is left running
    print(f"The workers' log is {folder}/log. It is kept unless the trial passes.", flush=True)
    try:
        result = run_trial(plan, folder, tell)
    except KeyboardInterrupt:
        sys.exit("Stopped.")
    print(f"\n{report(result)}")
    if failures(result):
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
