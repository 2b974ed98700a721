"""Who runs a command."""

import getpass
import os

from fcc_models.actor import Actor, Role


def system_user() -> Actor:
    """Whoever can run `fcc` holds the database's password, and so may do everything."""
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # A uid with no name, as in a container.
        name = f"uid {os.getuid()}"
    return Actor(name, Role.ADMIN, "cli")
