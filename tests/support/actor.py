"""Whom tests and benchmarks act as, when they call the engine or a service directly."""

from fcc_models.actor import Actor, Role

TESTER = Actor("test", Role.ADMIN, "cli")
