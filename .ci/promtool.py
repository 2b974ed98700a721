"""Installs Prometheus, and with it promtool, from conda-forge into the given folder."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix: str) -> None:
    records = await solve(["conda-forge"], ["prometheus >=2.34"], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


asyncio.run(main(sys.argv[1]))
