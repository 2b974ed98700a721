"""PostgreSQL and Valkey from conda-forge, installed into a cache folder on first use."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import site_cache_path, user_cache_path

from fcc_workers.settings import SettingError, uses_system_folders

POSTGRES_MAJOR = "18"
VALKEY = "valkey-server 9.*"


def bin_dir(postgres_major: str = POSTGRES_MAJOR) -> Path:
    """Return the folder of postgres, pg_dump and valkey-server, installing them first if need be."""
    cache = (site_cache_path if uses_system_folders() else user_cache_path)("fcc-workers")
    prefix = cache / f"servers-{postgres_major}"
    done = prefix / "installed"
    if not done.exists():
        umask = os.umask(0o022)  # Readable by all, because root's PostgreSQL runs as another user.
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(cache / "install.lock"):
                if not done.exists():
                    print(f"Installing PostgreSQL {postgres_major} and Valkey in {cache}", file=sys.stderr)
                    shutil.rmtree(prefix, ignore_errors=True)
                    asyncio.run(_install([f"postgresql {postgres_major}.*", VALKEY], prefix, cache))
                    done.touch()
        finally:
            os.umask(umask)
    return prefix / "bin"


async def _install(specs: list[str], prefix: Path, cache: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    try:
        gateway = Gateway(cache_dir=cache / "index")
        records = await solve(["conda-forge"], specs, gateway, virtual_packages=VirtualPackage.detect())
        await install(records, prefix, cache_dir=cache / "packages", show_progress=False)
    except Exception as error:  # rattler's errors share no base class
        cause = " ".join(str(error).split())
        raise SettingError(f"cannot install PostgreSQL and Valkey from conda-forge: {cause}") from error
