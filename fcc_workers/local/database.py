"""Keep PostgreSQL running for a backup or a restore, whether or not `fcc up` is."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fcc_workers import db
from fcc_workers.local import servers
from fcc_workers.local.up import sole_use
from fcc_workers.settings import data_dir, settings


@contextmanager
def running_database(*, create: bool) -> Iterator[None]:
    """Start the embedded server for the block, unless it runs already or the settings name another.

    With `create`, a data folder that has no server gets a new one.
    """
    folder = data_dir()
    embedded_url = servers.kept_url(folder, "postgres")
    if not (create or embedded_url):
        settings().require("database_url")
    with ExitStack() as stack:
        if settings().database_url in (None, embedded_url):
            embedded = servers.postgres(folder)
            if not embedded.answers():
                stack.enter_context(sole_use(folder))
                stack.enter_context(embedded)
            os.environ["FCC_DATABASE_URL"] = embedded.url
            settings.cache_clear()
        stack.callback(db.engine().dispose)
        yield
