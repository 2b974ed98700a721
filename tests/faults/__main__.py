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

from tests.faults import hosts
from tests.faults.checks import judge
from tests.faults.mutations import MUTATIONS
from tests.faults.run import Plan, run


def main():
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="chooses the faults and the requests")
    parser.add_argument("--faults", type=int, default=200, help="the least to strike; each kind does once")
    parser.add_argument("--acs", choices=["webhook", "simulated"], default="webhook", help="as FCC_ACS")
    parser.add_argument("--without", choices=MUTATIONS, help="cut this from a copy of the source")
    parser.add_argument("--upgrade-from", type=Path, help="first run this checkout, which has its own .venv")
    parser.add_argument("--hosts", action="store_true", help="as root: on four hosts, with partitions")
    parser.add_argument("--burst", type=int, default=Plan.burst, help="about how many faults strike together")
    parser.add_argument(
        "--only", action="append", default=[], help="strike this kind of fault; may be repeated"
    )
    parser.add_argument("--keep", action="store_true", help="keep the logs and data of a run that passes")
    options = parser.parse_args()
    old = options.upgrade_from and options.upgrade_from.resolve()
    if old and not (old / ".venv/bin/fcc").exists():
        parser.error(f"there is no {old}/.venv/bin/fcc: run `uv sync` in that checkout")
    if old and options.hosts:
        parser.error("an upgrade runs on one machine: leave out --hosts")
    if options.hosts:
        hosts.leave_the_machines_network()

    for name in [name for name in os.environ if name.upper().startswith(("FCC_", "CELERY_"))]:
        del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each process compiles every library again.
    sys.stdout.reconfigure(line_buffering=True)
    folder, began = Path(tempfile.mkdtemp(prefix="fcc-faults-")), time.monotonic()
    print(f"Logs and data: {folder}")
    plan = Plan(
        options.seed,
        options.faults,
        options.acs,
        options.without,
        tuple(options.only),
        upgrade_from=old,
        hosts=options.hosts,
        burst=options.burst,
    )
    records = run(folder, plan)
    describe(records, time.monotonic() - began)
    print(table_row(plan, records), end="\n\n")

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
    print("\nStruck  Missed")
    for name in sorted(log.struck | log.missed):
        print(f"{log.struck[name]:6}  {log.missed[name]:6}  {name}")
    print(f"\nFaults       {log.struck.total()} of {len(log.struck)} kinds, in {seconds:.0f} s")
    print(f"At a commit  {tally(records.held)}")
    if log.recoveries:
        print(f"Recovery     median {median(log.recoveries):.1f} s, longest {max(log.recoveries):.1f} s")
    if log.resumptions:
        print(f"Measuring    median {median(log.resumptions):.1f} s, longest {max(log.resumptions):.1f} s")
    print(f"Requests     {tally(c.answers[0].get('error', 'ok') for c in records.requests if c.answers)}")
    print(f"Activations  {tally(activation.state for activation in records.activations)}")
    print(f"Commands     {tally(command.outcome or 'waiting' for command in records.commands)}")
    if records.ignored is not None:
        print(f"Repeats      {len(records.ignored)} commands reached the ACS again")
    print(f"Results      {tally(result.status for result in records.results)}")
    print(f"Events       {len({event['id'] for event in records.events})}, in {len(records.events)} arrivals")
    print(f"Filings      {len(records.filings.stored)} certified")
    print(f"Audit trail  {len(records.audit)} entries\n")


def table_row(plan, records):
    """The run's line for the table in docs/faults.md, under its heading."""
    acs = "webhook" if plan.acs == "webhook" else "prober"
    counts = {
        "Faults": records.log.struck.total(),
        "Of them at a commit": len(records.held),
        "Requests": len(records.requests),
        "Commands": len(records.commands),
        "Results": len(records.results),
        "Events": len({event["id"] for event in records.events}),
    }
    cells = {
        "Seed": str(plan.seed),
        "ACS": acs + (", upgraded" if plan.upgrade_from else ", four hosts" if plan.hosts else ""),
        **{heading: f"{count:,}" for heading, count in counts.items()},
        "Longest recovery": f"{max(records.log.recoveries, default=0):.1f} s",
    }
    return "\n".join(f"| {' | '.join(line)} |" for line in (cells, cells.values()))


main()
