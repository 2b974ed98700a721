"""Run campaigns on real processes under faults, then check every promise. Exits 0 only if all hold."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

from tests.faults.checks import judge
from tests.faults.mutations import MUTATIONS
from tests.faults.run import Plan, run


def main():
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="chooses the faults and the requests")
    parser.add_argument("--faults", type=int, default=200, help="the least to strike; each kind does once")
    parser.add_argument("--acs", choices=["webhook", "simulated"], default="webhook", help="as FCC_ACS")
    parser.add_argument("--without", choices=MUTATIONS, help="cut this from a copy of the source")
    parser.add_argument("--keep", action="store_true", help="keep the logs and data of a run that passes")
    options = parser.parse_args()

    for name in [name for name in os.environ if name.upper().startswith(("FCC_", "CELERY_"))]:
        del os.environ[name]
    sys.stdout.reconfigure(line_buffering=True)
    folder, began = Path(tempfile.mkdtemp(prefix="fcc-faults-")), time.monotonic()
    print(f"Logs and data: {folder}")
    records = run(folder, Plan(options.seed, options.faults, options.acs, options.without))
    describe(records, time.monotonic() - began)

    verdict = judge(records)
    for promise, breaches in verdict.items():
        print(f"BROKEN  {promise} ({len(breaches)})" if breaches else f"holds   {promise}")
        for breach in breaches[:5]:
            print(f"          {breach}")
    if any(verdict.values()):
        sys.exit(1)
    if not options.keep:
        shutil.rmtree(folder)


def describe(records, seconds):
    def tally(values):
        return ", ".join(f"{count} {value}" for value, count in Counter(values).most_common())

    log = records.log
    print(f"\nFaults       {log.struck.total()} of {len(log.struck)} kinds, in {seconds:.0f} s")
    print(f"At a commit  {tally(records.held)}")
    if log.recoveries:
        print(f"Recovery     median {median(log.recoveries):.1f} s, longest {max(log.recoveries):.1f} s")
    print(f"Requests     {tally(c.answers[0].get('error', 'ok') for c in records.requests if c.answers)}")
    print(f"Activations  {tally(activation.state for activation in records.activations)}")
    print(f"Commands     {tally(command.outcome or 'waiting' for command in records.commands)}")
    if records.ignored is not None:
        print(f"Repeats      {len(records.ignored)} commands reached the ACS again")
    print(f"Results      {tally(result.status for result in records.results)}\n")


main()
