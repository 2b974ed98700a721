"""How states, events and stop reasons are written for people, in the terminal and on the pages."""

from fcc_models.machines.campaign import State


def in_words(name: str | None) -> str:
    """Write a name such as NOT_ACTIVE or ACS_ERROR as "Not active" or "ACS error"."""
    if name == State.SCHEDULED_FOR_REACTIVATION:
        return "Between windows"
    return (name or "").replace("_", " ").capitalize().replace("Acs", "ACS")
