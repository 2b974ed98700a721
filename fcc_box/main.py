"""`python3 fcc-box.pyz --url URL`"""

import argparse
import codecs
import logging
import os
import re
from contextlib import suppress

from fcc_box import VERSION, machine
from fcc_box.box import Box
from fcc_box.line import Line
from fcc_box.safety import Declined

NOBODY = 65534


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="fcc-box.pyz", description="Run a carrier's broadband tests. Its token is in FCC_BOX_TOKEN."
    )
    parser.add_argument("--url", required=True, help="where `fcc serve` is, such as https://fcc.example.net")
    parser.add_argument(
        "--interface",
        metavar="NAME",
        help="the one that faces the modem, if all the home's traffic passes it",
    )
    parser.add_argument(
        "--allow-private",
        action="store_true",
        help="allow private targets, and plain HTTP to a private --url",
    )
    parser.add_argument("--version", action="version", version=VERSION)
    options = parser.parse_args()
    token = os.environ.pop("FCC_BOX_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        parser.error("set FCC_BOX_TOKEN to the token that `fcc boxes add` gave")
    if options.interface and not machine.counters(options.interface):
        parser.error(f"--interface: this machine has none named {options.interface!r}")
    try:
        line = Line(options.url, token, options.allow_private)
    except Declined as refusal:
        parser.error(f"--url: {refusal}")
    if os.geteuid() == 0:
        _give_up_root()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    with suppress(KeyboardInterrupt):
        Box(line, options.interface, options.allow_private).run()


def _give_up_root() -> None:
    # Python loads an encoding on first use, perhaps from a file that only root can read.
    for encoding in ("ascii", "latin-1", "idna"):
        codecs.lookup(encoding)
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
