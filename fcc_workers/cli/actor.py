"""Who runs a command."""

import getpass

from fcc_models.actor import Actor, Role


def system_user() -> Actor:
    """Whoever can run `fcc` holds the database's password, and so may do everything."""
    return Actor(getpass.getuser(), Role.ADMIN, "cli")
