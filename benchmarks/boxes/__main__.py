"""Test boxes and the test server, in network namespaces from which no packet can leave. Run it as root:

    uv run python -m benchmarks.boxes speed      # beside iperf3, on shaped lines; about 25 minutes
    uv run python -m benchmarks.boxes many       # 500 simulated boxes on one `fcc serve`; about 20 minutes
    uv run python -m benchmarks.boxes evening    # five homes for an hour, with a cut line and a killed box

It needs iproute2, nftables, iperf3 and ping, and for the evening caddy. It exits 1 if a promise was broken.
"""

import argparse
import sys

from benchmarks.boxes import evening, lab, many, speed


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(required=True)
    for module in (speed, many, evening):
        part = parts.add_parser(module.__name__.rpartition(".")[2], description=module.__doc__)
        part.set_defaults(run=module.run)
        module.add_options(part)
    options = parser.parse_args()
    lab.enter()
    broken = options.run(options)
    print(*(f"BROKEN: {line}" for line in broken), "" if broken else "Every promise was kept.", sep="\n")
    return not broken


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
