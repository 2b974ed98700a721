"""Print an error that the user can mend as one line."""

import sys

from fcc_models.notices import escaped
from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.cli.output import print_json
from fcc_workers.settings import SettingError


def print_error(error: Exception, as_json: bool) -> None:
    """Print the error as a refusal. An unexpected error is a bug, and is raised again for its trace."""
    refusal = _as_refusal(error)
    if as_json:
        print_json(refusal.as_json())
    else:
        print(f"fcc: {escaped(refusal.message)}", file=sys.stderr)


def _as_refusal(error: Exception) -> Refusal:
    try:
        with db.refuse_if_unavailable():  # `fcc up` and `fcc backup` reach the database without a service.
            raise error
    except Refusal as refusal:
        return refusal
    except SettingError as wrong:
        return Refusal("bad_setting", cause=wrong)
    except OSError as failed:
        return Refusal(
            "system_error", cause=f"{failed.filename}: {failed.strerror}" if failed.filename else failed
        )
