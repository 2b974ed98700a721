"""Name the `FCC_*` variables that nothing reads, since each is a typo or a setting that is gone."""

import os
import sys
from difflib import get_close_matches
from functools import cache

from fcc_workers.settings import Settings

# Without their prefix, which would make any two names look alike. The last two are read outside `Settings`.
KNOWN = {*(name.upper() for name in Settings.model_fields), "DATA_DIR", "BOX_TOKEN"}


@cache  # Once is enough, also for `fcc up`, which is both a command and a Celery app.
def warn_of_unknown_settings() -> None:
    for variable in sorted(os.environ):
        prefix, _, name = variable.upper().partition("_")
        if prefix == "FCC" and name not in KNOWN:
            nearest = "".join(f" Did you mean FCC_{each}?" for each in get_close_matches(name, KNOWN, n=1))
            print(f"fcc: warning: {variable} is not a setting, and is ignored.{nearest}", file=sys.stderr)
